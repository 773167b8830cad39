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
type axis struct{ extent, global, shared builder.Value }

// axes returns the dimensions from the shortest stride in global memory to the longest.
func (s staged) axes() (inner, middle, outer axis) {
	newAxis := func(extent builder.Value, global, shared builder.Operand) axis {
		return axis{extent, extent.Gt(1).Select(s.k.Const(ptx.S64, global), 0), s.k.Const(ptx.S32, shared)}
	}
	sorted := func(a, b axis) (axis, axis) {
		keep := a.global.Abs().Le(b.global.Abs())
		either := func(a, b axis) axis {
			return axis{keep.Select(a.extent, b.extent), keep.Select(a.global, b.global), keep.Select(a.shared, b.shared)}
		}
		return either(a, b), either(b, a)
	}
	inner, middle = sorted(newAxis(s.cols, s.global.ColStride, s.shared.ColStride), newAxis(s.rows, s.global.RowStride, s.shared.RowStride))
	middle, outer = sorted(middle, newAxis(s.members, s.global.BatchStride, s.shared.BatchStride))
	inner, middle = sorted(inner, middle)
	return inner, middle, outer
}

// each visits the thread's elements, a few together. The block covers as many whole planes of the
// two inner axes at a time as it can, so a thread keeps its place in the plane and only adds strides.
func (s staged) each(visit func([]place)) {
	const together = 4
	k := s.k
	inner, middle, outer := s.axes()
	plane := inner.extent.Mul(middle.extent)
	planes, _ := smallDivMod(k.BlockSize(), plane)
	planes = planes.Max(1)
	k.For(k.ThreadID(), planes.Mul(plane), k.BlockSize(), func(e builder.Value) {
		line, x := smallDivMod(e, inner.extent)
		z, y := smallDivMod(line, middle.extent)
		global := k.PtrVar(s.global.First.Offset(x, inner.global).Offset(y, middle.global).Offset(z, outer.global))
		shared := k.PtrVar(s.shared.First.Offset(x, inner.shared).Offset(y, middle.shared).Offset(z, outer.shared))
		globalStep, sharedStep := planes.Convert(ptx.S64).Mul(outer.global), planes.Mul(outer.shared)
		k.For(z, outer.extent, planes.Mul(together), func(z builder.Value) {
			visit(kernels.Unroll(together, func(i int) place {
				defer global.Advance(globalStep)
				defer shared.Advance(sharedStep)
				return place{global.Get(), shared.Get(), z.Lt(outer.extent.Sub(planes.Mul(i)))}
			}))
		})
	})
}
