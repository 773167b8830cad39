package elementwise

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A gather or scatter walks the matrix whose rows the indices choose with a row
// stride of 0, and adds the chosen row's offset itself.

func declareLimit(k *builder.Kernel) value {
	return k.Param("limit", ptx.U32, "number of rows that an index may choose from")
}

func declarePitch(k *builder.Kernel) value {
	return k.Param("pitch", ptx.S64, "elements from one of those rows to the next")
}

func writeGather(k *builder.Kernel, t ptx.Type) {
	l := newLoop(k, "Sets each element of dst to the one that lies index rows on in src, if index is in range.")
	limit, pitch := declareLimit(k), declarePitch(k)
	index, src, dst := l.matrix("index", ptx.S32, "rows of src"), l.matrix("src", t, "the input"), l.matrix("dst", t, "the output")
	l.run(func(e element) func() {
		row := e.in(index).Load(0)
		valid := kernels.InRange(row, limit)
		x, to := e.in(src).Offset(row, pitch).When(valid).Load(0), e.in(dst).When(valid)
		return func() { to.Store(0, x) }
	})
}

func writeScatter(k *builder.Kernel, t ptx.Type) {
	l := newLoop(k, "Stores each element of src index rows on in dst, if index is in range and owner[index] is 1 + the offset called position.")
	limit, pitch := declareLimit(k), declarePitch(k)
	position, index := l.coordinate("position"), l.matrix("index", ptx.S32, "rows of dst")
	owner := l.matrix("owner", ptx.S32, "from elementwise_check_claim, so that each row has one writer")
	dst, src := l.matrix("dst", t, "the output"), l.matrix("src", t, "the input")
	l.run(func(e element) func() {
		row, x := e.in(index).Load(0), e.in(src).Load(0)
		writer := e.in(owner).When(kernels.InRange(row, limit)).Load(row)
		to := e.in(dst).Offset(row, pitch).When(writer.Eq(e.number(position).Convert(ptx.S32).Add(1)))
		return func() { to.Store(0, x) }
	})
}

// CheckIndex reports the first index that is out of range. With Claim it also
// finds the last position that names each row. Its operands, after the scalar
// limit, are the coordinate position, info, owner if it claims, and index.
type CheckIndex struct{ Claim bool }

// Name implements [kernels.Variant].
func (CheckIndex) Name() string { return "elementwise-check" }

// Write implements [kernels.Variant].
func (v CheckIndex) Write(k *builder.Kernel, _ ptx.Class) {
	l := newLoop(k, "Checks indices, each of which is at the offset called position in its vector.")
	limit := declareLimit(k)
	position, info := l.coordinate("position"), l.matrix("info", ptx.S32, "0 on entry; receives 1 + the first position that is out of range")
	var owner *operand
	if v.Claim {
		owner = l.matrix("owner", ptx.S32, "0 on entry; owner[row] receives 1 + the last position that names the row")
	}
	index := l.matrix("index", ptx.S32, "the indices")
	l.run(func(e element) func() {
		row := e.in(index).Load(0)
		return func() {
			valid, ordinal := kernels.InRange(row, limit), e.number(position).Convert(ptx.S32).Add(1)
			if v.Claim {
				e.in(owner).When(valid).AtomicMax(row, ordinal)
			}
			k.If(e.active.And(valid.Not()), func() { kernels.ReportFailure(e.in(info), ordinal) })
		}
	})
}
