package cholesky

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Grid is a square of lanes that hold matrices in a cyclic layout. Matrices are cut into blocks as large as
// the grid, and a lane has the same element of each. With a side of 2, these lanes hold a triangle of order 6:
//
//	0 .
//	2 3
//	0 1  0 .
//	2 3  2 3
//	0 1  0 1  0 .
//	2 3  2 3  2 3
//
// Every lane stays busy as the rest of a triangle shrinks, and neighbouring lanes have neighbouring
// elements whether memory goes by rows or by columns. With a side of 1 a thread has it all.
type Grid struct {
	tile.Group
	Side     int
	Row, Col builder.Value // of the lane
	k        *builder.Kernel
}

// NewGrid divides each warp into grids with a side of 1, 2 or 4.
func NewGrid(k *builder.Kernel, class ptx.Class, side int) Grid {
	g := Grid{Group: tile.Lanes(k, class, side*side), Side: side, k: k}
	g.Row, g.Col = kernels.Coordinates(g.Rank(), side)
	return g
}

// from returns v as the lane in the given row and column has it.
func (g Grid) from(v, row, col builder.Value) builder.Value {
	return g.Broadcast(v, row.MulAdd(g.Side, col))
}

// Triangle is the lower triangle of a matrix in the registers of a [Grid]. Its methods touch no memory,
// and all lanes of a warp must call them. The steps within a block are a device loop, which keeps the code short.
type Triangle struct {
	Grid

	// Blocks[i][j] is the lane's element of block (i, j), for j ≤ i. What lies above the diagonal,
	// or in the imaginary parts on it, takes part like the rest, but reaches no other element.
	Blocks [][]builder.Var

	// First is the row and column where the matrix starts, the same in the whole warp. A smaller matrix lies
	// in the bottom right corner, so that the steps that it skips are the long ones. What lies before it has no effect.
	First builder.Value
}

// start returns the first column of block b that is in the matrix, which is Side or more if there is none.
func (t Triangle) start(b int) builder.Value { return t.First.Sub(b * t.Side).Max(0) }

// Factor replaces A by the L for which A = L·Lᴴ, and returns how many pivots are positive
// and finite. The columns from the first other one on receive NaN.
func (t Triangle) Factor() (positive builder.Value) {
	a, count := t.Blocks, t.k.Var(ptx.S32, 0)
	t.k.Comment("Factor, a column a step.")
	for b := range a {
		t.k.For(t.start(b), t.Side, 1, func(step builder.Value) {
			root, overRoot := pivotRoot(t.from(a[b][b].Get().Real(), step, step))
			count.Set(root.Gt(0).Select(count.Get().Add(1), count))

			owns, column := t.Col.Eq(step), make([]builder.Value, len(a))
			scale := owns.Select(overRoot, 1)
			for i := b; i < len(a); i++ {
				a[i][b].Set(scale.Mul(a[i][b]))
				column[i] = t.from(a[i][b].Get(), t.Row, step)
			}
			for j := len(a) - 1; j >= b; j-- {
				row := t.from(a[j][b].Get(), t.Col, step).Conj()
				for i := j; i < len(a); i++ {
					subtract(a[i][j], column[i], row, j == b, t.Col.Gt(step))
				}
			}
			a[b][b].Set(owns.And(t.Row.Eq(step)).Select(root, a[b][b]))
		})
	}
	return count.Get()
}

// subtract takes x·y from v. In the block of the current step some lanes' elements are finished, and only the pending ones change.
func subtract(v builder.Var, x, y builder.Value, isCurrent bool, pending builder.Pred) {
	rest := x.MulSub(y, v)
	if isCurrent {
		rest = pending.Select(rest, v)
	}
	v.Set(rest)
}

// Forward replaces B by the X for which L·X = B. B has Side columns, and x[i] is the lane's element of its block i.
func (t Triangle) Forward(x []builder.Var) {
	t.k.Comment("Substitute forward.")
	t.substitute(x, false, func(i, b int, step builder.Value) builder.Value { return t.from(t.Blocks[i][b].Get(), t.Row, step) })
}

// Backward is [Triangle.Forward] for Lᴴ·X = B.
func (t Triangle) Backward(x []builder.Var) {
	t.k.Comment("Substitute backward.")
	t.substitute(x, true, func(i, b int, step builder.Value) builder.Value {
		return t.from(t.Blocks[b][i].Get(), step, t.Row).Conj()
	})
}

// substitute solves with the triangle whose element gives the lane's row of block (i, b) in the column of a step.
func (t Triangle) substitute(x []builder.Var, backward bool, element func(i, b int, step builder.Value) builder.Value) {
	s := kernels.Substitution{
		Kernel: t.k, Side: t.Side, Row: t.Row, Backward: backward, X: slices.Collect(slices.Chunk(x, 1)),
		FromRow: func(v, row builder.Value) builder.Value { return t.from(v, row, t.Col) },
	}
	for _, b := range s.Blocks() {
		t.k.If(t.start(b).Lt(t.Side), func() {
			overDiagonal := ieee.Recip(t.from(t.Blocks[b][b].Get().Real(), t.Row, t.Row))
			divide := func(v builder.Value) builder.Value { return overDiagonal.Mul(v) }
			s.Solve(b, t.start(b), t.Side, divide, func(step builder.Value) func(int) builder.Value {
				return func(i int) builder.Value { return element(i, b, step) }
			})
		})
	}
}
