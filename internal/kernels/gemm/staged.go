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
	triangle            triangle // outside which nothing is loaded or stored
}

// stagedLen returns how many elements of shared memory a member takes.
func stagedLen(rows, cols int) int { return rows*(cols|1) | 1 }

// stage lays out a copy at the given place. A factor that serves all members is kept once.
func stage(k *builder.Kernel, global tile.View, at builder.Ptr, members, rows, cols builder.Value) staged {
	single, memberLen := k.Const(ptx.S64, global.BatchStride).Eq(0), rows.Mul(cols.Or(1)).Or(1)
	shared := tile.View{First: at, BatchStride: single.Select(0, memberLen), RowStride: cols.Or(1), ColStride: 1}
	return staged{k, global, shared, single.Select(1, members), rows, cols, memberLen, triangle{}}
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

// fillUnread writes the zeros beyond a square's triangle, and the ones of a unit diagonal.
func (s staged) fillUnread() {
	k, area := s.k, s.rows.Mul(s.cols)
	k.For(k.ThreadID(), s.members.Mul(area), k.BlockSize(), func(e builder.Value) {
		line, col := kernels.SmallDivMod(e, s.cols)
		member, row := kernels.SmallDivMod(line, s.rows)
		s.shared.Member(member).At(row, col).When(s.triangle.has(col.Sub(row)).Not()).Store(0, row.Eq(col).Select(k.Const(s.shared.First.Elem(), 1), 0))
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

// axis is one dimension of a staged operand, with its strides. A triangle's also says how a step along it changes the diagonal.
type axis struct{ extent, global, shared, diagonal builder.Var }

// axes returns the dimensions from the shortest stride in global memory to the longest. Those of extent 1 come first.
func (s staged) axes() (inner, middle, outer axis) {
	k := s.k
	newAxis := func(extent builder.Value, global, shared builder.Operand, diagonal int) axis {
		a := axis{extent: k.Var(ptx.S32, extent), global: k.Var(ptx.S64, extent.Gt(1).Select(global, 0)), shared: k.Var(ptx.S32, shared)}
		if s.triangle.declared {
			a.diagonal = k.Var(ptx.S32, diagonal)
		}
		return a
	}
	inner = newAxis(s.cols, s.global.ColStride, s.shared.ColStride, 1)
	middle = newAxis(s.rows, s.global.RowStride, s.shared.RowStride, -1)
	outer = newAxis(s.members, s.global.BatchStride, s.shared.BatchStride, 0)
	isSorted := inner.global.Get().Ge(0).And(inner.global.Get().Le(middle.global)).And(middle.global.Get().Le(outer.global))
	k.If(isSorted.Not(), func() {
		for _, pair := range [][2]axis{{inner, middle}, {middle, outer}, {inner, middle}} {
			a, b := pair[0], pair[1]
			keep := a.global.Get().Abs().Le(b.global.Get().Abs())
			fields := [][]builder.Var{{a.extent, b.extent}, {a.global, b.global}, {a.shared, b.shared}}
			if s.triangle.declared {
				fields = append(fields, []builder.Var{a.diagonal, b.diagonal})
			}
			for _, field := range fields {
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
	planes, _ := kernels.SmallDivMod(k.BlockSize(), plane)
	planes = planes.Max(1)
	k.For(k.ThreadID(), planes.Mul(plane), k.BlockSize(), func(e builder.Value) {
		line, x := kernels.SmallDivMod(e, inner.extent.Get())
		z, y := kernels.SmallDivMod(line, middle.extent.Get())
		wide := func(i builder.Value) builder.Value { return i.Bitcast(ptx.U32).Convert(ptx.S64) }
		global := k.PtrVar(s.global.First.At(wide(x).MulAdd(inner.global, wide(y).MulAdd(middle.global, wide(z).Mul(outer.global)))))
		shared := k.PtrVar(s.shared.First.At(x.MulAdd(inner.shared, y.MulAdd(middle.shared, z.Mul(outer.shared)))))
		globalStep, sharedStep := wide(planes).Mul(outer.global), planes.Mul(outer.shared)
		k.For(z, outer.extent, planes.Mul(together), func(z builder.Value) {
			visit(kernels.Unroll(together, func(i int) place {
				defer global.Advance(globalStep)
				defer shared.Advance(sharedStep)
				p := place{global: global.Get(), shared: shared.Get(), inside: z.Lt(outer.extent.Get().Sub(planes.Mul(i)))}
				if s.triangle.declared {
					p.inside = p.inside.And(s.triangle.has(planes.MulAdd(i, z).MulAdd(outer.diagonal, x.MulAdd(inner.diagonal, y.Mul(middle.diagonal)))))
				}
				return p
			}))
		})
	})
}
