package trsm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const minSmall = 4

// maxSmall returns the largest order that [Small] solves. Complex triangles of order 32 would not fit in shared memory.
func maxSmall(t ptx.Type) int { return builder.WarpSize / t.Parts() }

// Small solves systems of order at most Size. A group of Size lanes takes Size
// columns of one member: a lane holds its column in registers, and the group
// keeps the triangle in shared memory. No group waits for another.
type Small struct {
	DType ptx.Type
	Diag  kernels.Diag
	Size  int
}

// Name implements [kernels.Variant].
func (Small) Name() string { return "trsm-small" }

// Write implements [kernels.Variant].
func (v Small) Write(k *builder.Kernel, _ ptx.Class) {
	doc := summary + fmt.Sprintf("\nn is at most %d.", v.Size)
	if v.Diag == kernels.Unit {
		doc += " The diagonal is taken to be ones, and is not read."
	}
	v.write(k, doc, declareSystem(k, v.DType), nil)
}

// write solves in place, or if there are checks as [CheckedSmall] does.
func (v Small) write(k *builder.Kernel, doc string, sys system, checks *checks) {
	k.Doc(doc, fmt.Sprintf("ceil(batch * ceil(cols / %d) / %d) x 1 x 1 blocks", v.Size, threads/v.Size))
	k.RequireThreads(threads)

	k.Comment("Load a column a lane. An idle lane has no rows.")
	shift, lane := kernels.CeilLog2(v.Size), k.ThreadID().And(v.Size-1)
	group, strips := k.GlobalID64().Shr(shift), sys.cols.Sub(1).Shr(shift).Add(1).Convert(ptx.S64)
	member, strip := kernels.DivMod(group, strips)
	col := strip.Convert(ptx.S32).MulAdd(v.Size, lane)
	order := member.Lt(sys.batch.Convert(ptx.S64)).Select(sys.n, 0)
	rows, b := col.Lt(sys.cols).Select(order, 0), sys.b.Member(member).From(0, col)
	x := kernels.Unroll(v.Size, func(i int) builder.Value { return b.At(i, 0).When(rows.Gt(i)).Load(0) })

	unit := k.Const(ptx.S32, map[kernels.Diag]int{kernels.Unit: 1}[v.Diag]).Ne(0)
	if checks != nil {
		unit, b = checks.unit, checks.x.Member(member).From(0, col)
	}
	column, line, pivot := v.stageTriangle(k, sys.a.Member(member), sys.conj, unit, order, lane)
	if checks != nil {
		checks.ReportElements(member, line)
		checks.ReportPivot(member, lane, sys.n, pivot.Load(0))
	}
	k.ReturnIf(rows.Eq(0))

	k.Comment("Substitute.")
	for i := range x {
		x[i] = x[i].Mul(sys.alpha)
	}
	for j := range x {
		below := column(j)
		if v.Diag == kernels.NonUnit {
			x[j] = divide(x[j], below[0])
		}
		b.At(j, 0).When(rows.Gt(j)).Store(0, x[j])
		for i := j + 1; i < v.Size; i++ {
			x[i] = below[i-j].MulSub(x[j], x[i])
		}
	}
}

// stageTriangle copies a into shared memory, with the identity past its order.
// It returns a function that reads column j from the diagonal down, and the
// lane's share of the triangle: the line that it has copied, and an element of the diagonal.
func (v Small) stageTriangle(k *builder.Kernel, a tile.View, conj kernels.Conjugation, unit builder.Pred, order, lane builder.Value) (column func(j int) []builder.Value, line []builder.Value, pivot builder.Ptr) {
	k.Comment("Copy the triangle by columns into shared memory, the lanes side by side in global memory.")
	width, alongRows := kernels.VectorLength(v.DType), a.AlongRows(k)
	stride := v.Size + width
	area := v.Size*stride + width // the padding puts neighbouring groups in other banks
	triangle := k.Shared("triangles", v.DType, threads/v.Size*area).At(k.ThreadID().Div(v.Size).Mul(area))

	row, col := alongRows.Select(0, lane), alongRows.Select(lane, 0)
	source, step := a.At(row, col), alongRows.Select(a.RowStride, a.ColStride)
	target, targetStep := triangle.At(col.MulAdd(stride, row)), alongRows.Select(1, stride)
	skip := unit.Select(k.Const(ptx.S32, 1), 0) // of the diagonal
	// The lane's part of the triangle is [first, first+count) of its line.
	first := alongRows.Select(lane.Add(skip), 0)
	count := lane.Lt(order).Select(alongRows.Select(order, lane.Add(1).Sub(skip)).Sub(first), 0).Bitcast(ptx.U32)
	elements := kernels.Unroll(v.Size, func(i int) builder.Value {
		return source.Offset(i, step).When(kernels.InRange(first.Neg().Add(i), count)).Load(0)
	})
	for i, element := range elements {
		target.Offset(i, targetStep).Store(0, conj.Apply(element))
	}
	pivot = triangle.At(lane.Mul(stride + 1))
	if v.Diag == kernels.NonUnit {
		pivot.When(lane.Ge(order).Or(unit)).Store(0, 1)
	}
	k.SyncWarp()

	return func(j int) []builder.Value {
		top := j - j%width
		return kernels.LoadRun(triangle.At(j*stride+top), v.Size-top)[j-top:]
	}, elements, pivot
}

// divide returns x/d. It keeps zeros, of which an inverse's right-hand sides are
// full, off the slow path of the hardware's division.
func divide(x, d builder.Value) builder.Value {
	if x.Type().IsComplex() {
		return x.Div(d)
	}
	zero := x.Eq(0)
	quotient := zero.Select(d.Eq(0).Or(d.IsNaN()).Select(x, 1), x).Div(d)
	return zero.And(quotient.IsNaN().Not()).Select(x, quotient)
}
