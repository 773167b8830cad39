package fused

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// spread deals out the rows of a matrix, or its columns, to some lanes in turn. Unlike a tile.Spread, it takes any size.
type spread struct {
	size, lanes int
	first       builder.Value // the lane's first index, or the zero Value for 0
}

// whole gives every lane all of so many indices.
func whole(size int) spread { return spread{size: size, lanes: 1} }

// count returns how many indices a lane has.
func (s spread) count() int { return kernels.CeilDiv(s.size, s.lanes) }

// isRagged reports whether the ith index of some lanes is past the end.
func (s spread) isRagged(i int) bool { return (i+1)*s.lanes > s.size }

func (s spread) isConstant() bool { return s.first == builder.Value{} }

// index returns the lane's ith index.
func (s spread) index(k *builder.Kernel, i int) builder.Value {
	if s.isConstant() {
		return k.Const(ptx.S32, i*s.lanes)
	}
	return s.first.Add(i * s.lanes)
}

// clamped is index, but repeats the last in place of those past the end. Loads then need no guard, and idle lanes get harmless numbers.
func (s spread) clamped(k *builder.Kernel, i int) builder.Value {
	if s.isRagged(i) {
		return s.index(k, i).Min(s.size - 1)
	}
	return s.index(k, i)
}

// orZero returns x, which has the lane's ith index, or 0 if that is past the end.
func (s spread) orZero(k *builder.Kernel, i int, x builder.Value) builder.Value {
	if s.isRagged(i) {
		return s.index(k, i).Lt(s.size).Select(x, 0)
	}
	return x
}

// layout is a matrix on a grid of lanes, which repeats over it. If the group has more lanes than
// the grid, the rest hold copies. These lanes hold a 3×6 matrix on a grid of 2×4:
//
//	0 1 2 3 0 1
//	4 5 6 7 4 5
//	0 1 2 3 0 1
type layout struct{ rows, cols spread }

// count returns how many elements a lane has.
func (l layout) count() int { return l.rows.count() * l.cols.count() }

// elements are a lane's share of a matrix in some layout, by rows.
type elements = [][]builder.Value

func tabulate[T any](l layout, f func(i, j int) T) [][]T {
	return kernels.Unroll(l.rows.count(), func(i int) []T {
		return kernels.Unroll(l.cols.count(), func(j int) T { return f(i, j) })
	})
}

// standard returns the layout in which a product takes the fewest registers: each lane has few elements, in few rows and columns.
// It has only the sizes, and [writer.bind] gives it the lane's place.
func (p *Plan) standard(rows, cols int) (best layout) {
	cost := func(l layout) int { return (l.count()+l.rows.count()+l.cols.count())<<20 + l.count() }
	for _, down := range kernels.Doublings(1, p.lanes) {
		if l := onGrid(rows, cols, down, p.lanes/down); down == 1 || cost(l) < cost(best) {
			best = l
		}
	}
	return best
}

func onGrid(rows, cols, down, across int) layout {
	return layout{spread{size: rows, lanes: down}, spread{size: cols, lanes: across}}
}

// share returns the count of a node whose work is to hold some matrices in the standard layout.
func share(views ...View) func(*Plan) int {
	return func(p *Plan) (count int) {
		for _, v := range views {
			count += p.standard(v.Rows, v.Cols).count()
		}
		return count
	}
}

// bind places the lane in l's grid.
func (w *writer) bind(l layout) layout {
	row, col := kernels.Coordinates(w.group.Rank(), l.cols.lanes)
	if l.rows.lanes > 1 {
		l.rows.first = row.And(l.rows.lanes - 1)
	}
	if l.cols.lanes > 1 {
		l.cols.first = col
	}
	return l
}

// layoutOf returns the lane's place in the standard layout of v's shape.
func (w *writer) layoutOf(v View) layout { return w.bind(w.standard(v.Rows, v.Cols)) }

// home is a matrix in shared memory. Strides count elements.
type home struct {
	first                builder.Ptr
	rowStride, colStride int
}

func (h home) offset(at position) int { return at.row*h.rowStride + at.col*h.colStride }

// seenAs returns where the elements of v lie, given the home of its value.
func (h home) seenAs(v View) home {
	return home{h.first.At(h.offset(v.first)), h.offset(v.down), h.offset(v.across)}
}

// places returns a function that points at the lane's elements. It adds only constants to a few addresses.
func (h home) places(k *builder.Kernel, l layout) func(i, j int) builder.Ptr {
	// The first address serves all of a lane's indices but a ragged one, which has the second.
	starts := func(p builder.Ptr, s spread, stride int) [2]builder.Ptr {
		if s.isConstant() {
			return [2]builder.Ptr{p, p}
		}
		return [2]builder.Ptr{p.Offset(s.first, stride), p.Offset(s.clamped(k, s.count()-1), stride)}
	}
	choose := func(s spread, i int) (start, past int) {
		if s.isRagged(i) {
			return 1, 0
		}
		return 0, i * s.lanes
	}
	rows := starts(h.first, l.rows, h.rowStride)
	corners := [2][2]builder.Ptr{starts(rows[0], l.cols, h.colStride), starts(rows[1], l.cols, h.colStride)}
	return func(i, j int) builder.Ptr {
		r, row := choose(l.rows, i)
		c, col := choose(l.cols, j)
		return corners[r][c].At(h.offset(position{row, col}))
	}
}
