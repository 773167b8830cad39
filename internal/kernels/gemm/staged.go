package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// staged is a block's part of an operand of [Tiny], and its copy in shared memory.
// The copy is row-major, and its strides are odd to avoid bank conflicts.
type staged struct {
	k                   *builder.Kernel
	global, shared      tile.View
	members, rows, cols builder.Value
	memberLen           builder.Value
}

// stagedLen returns how many elements of shared memory a member takes.
func stagedLen(rows, cols int) int { return rows*(cols|1) | 1 }

// stage lays out a copy at the given place. A factor that serves all members is kept once.
func stage(k *builder.Kernel, global tile.View, at builder.Ptr, members, rows, cols builder.Value) staged {
	single, memberLen := k.Const(ptx.S64, global.BatchStride).Eq(0), rows.Mul(cols.Or(1)).Or(1)
	shared := tile.View{First: at, BatchStride: single.Select(0, memberLen), RowStride: cols.Or(1), ColStride: 1}
	return staged{k, global, shared, single.Select(1, members), rows, cols, memberLen}
}

// end returns the place after the copy.
func (s staged) end() builder.Ptr { return s.shared.First.Offset(s.members, s.memberLen) }

// lines returns where rows of a member start in the copy. The last row stands in for those past it.
func (s staged) lines(member builder.Value, rows []builder.Value) []builder.Ptr {
	return kernels.Unroll(len(rows), func(i int) builder.Ptr { return s.shared.Member(member).At(rows[i].Min(s.rows.Sub(1)), 0) })
}

func (s staged) load(class ptx.Class) {
	s.each(func(places []place) {
		if !class.HasAsyncCopy() {
			move(places, func(p place) (from, to builder.Ptr) { return p.global, p.shared })
			return
		}
		for _, p := range places {
			s.k.CopyAsync(p.shared.When(p.inside), p.global, 1, 1)
		}
	})
}

func (s staged) store() {
	s.each(func(places []place) { move(places, func(p place) (from, to builder.Ptr) { return p.shared, p.global }) })
}

// move copies elements through registers. It loads all before it stores any, so that they wait together.
func move(places []place, ends func(place) (from, to builder.Ptr)) {
	values := kernels.Unroll(len(places), func(i int) builder.Value {
		from, _ := ends(places[i])
		return from.When(places[i].inside).Load(0)
	})
	for i, p := range places {
		_, to := ends(p)
		to.When(p.inside).Store(0, values[i])
	}
}

// axis is one dimension of a staged operand, with its strides.
type axis struct{ extent, global, shared builder.Var }

// axes returns the dimensions from the shortest stride in global memory to the longest. Those of extent 1 come first.
func (s staged) axes() (inner, middle, outer axis) {
	k := s.k
	newAxis := func(extent builder.Value, global, shared builder.Operand) axis {
		return axis{k.Var(ptx.S32, extent), k.Var(ptx.S64, extent.Gt(1).Select(global, 0)), k.Var(ptx.S32, shared)}
	}
	inner = newAxis(s.cols, s.global.ColStride, s.shared.ColStride)
	middle = newAxis(s.rows, s.global.RowStride, s.shared.RowStride)
	outer = newAxis(s.members, s.global.BatchStride, s.shared.BatchStride)
	isSorted := inner.global.Get().Ge(0).And(inner.global.Get().Le(middle.global)).And(middle.global.Get().Le(outer.global))
	k.If(isSorted.Not(), func() {
		for _, pair := range [][2]axis{{inner, middle}, {middle, outer}, {inner, middle}} {
			a, b := pair[0], pair[1]
			keep := a.global.Get().Abs().Le(b.global.Get().Abs())
			for _, field := range [][]builder.Var{{a.extent, b.extent}, {a.global, b.global}, {a.shared, b.shared}} {
				kernels.Set(field, []builder.Value{keep.Select(field[0], field[1]), keep.Select(field[1], field[0])})
			}
		}
	})
	return inner, middle, outer
}

// each visits the thread's elements, a few together. The block covers as many whole planes of the
// two inner axes at a time as it can, so a thread keeps its place in the plane and only adds strides.
func (s staged) each(visit func([]place)) {
	const together = 4
	k := s.k
	inner, middle, outer := s.axes()
	plane := inner.extent.Get().Mul(middle.extent)
	planes, _ := smallDivMod(k.BlockSize(), plane)
	planes = planes.Max(1)
	k.For(k.ThreadID(), planes.Mul(plane), k.BlockSize(), func(e builder.Value) {
		line, x := smallDivMod(e, inner.extent.Get())
		z, y := smallDivMod(line, middle.extent.Get())
		wide := func(i builder.Value) builder.Value { return i.Bitcast(ptx.U32).Convert(ptx.S64) }
		global := k.PtrVar(s.global.First.At(wide(x).MulAdd(inner.global, wide(y).MulAdd(middle.global, wide(z).Mul(outer.global)))))
		shared := k.PtrVar(s.shared.First.At(x.MulAdd(inner.shared, y.MulAdd(middle.shared, z.Mul(outer.shared)))))
		globalStep, sharedStep := wide(planes).Mul(outer.global), planes.Mul(outer.shared)
		k.For(z, outer.extent, planes.Mul(together), func(z builder.Value) {
			visit(kernels.Unroll(together, func(i int) place {
				defer global.Advance(globalStep)
				defer shared.Advance(sharedStep)
				return place{global.Get(), shared.Get(), z.Lt(outer.extent.Get().Sub(planes.Mul(i)))}
			}))
		})
	})
}
