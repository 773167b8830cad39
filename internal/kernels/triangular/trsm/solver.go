package trsm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// A micro-tile is what a warp solves by one substitution: 8 rows of its 16 columns of B.
const microRows, warpCols = 8, 16

// solver has what the warps of [Chain] and [Medium] do alike.
//
// A warp solves a micro-tile with the 8×8 triangle beside it on A's diagonal. The triangle's columns
// are multiplied beforehand by the reciprocals of their pivots. That leaves a unit triangle, whose
// solution times the same reciprocals is X, so no division lies between one row and the next.
//
// A conjugated system is solved as A·conj(X) = conj(alpha·B), so X and B are conjugated on their way to and from memory.
type solver struct {
	k           *builder.Kernel
	warp        tile.Group
	t, sumType  ptx.Type // of A and B, and of the arithmetic
	tensorCores bool
	rowLanes    int // without those, how many lanes share a column: fewer take fewer rounds of shuffles, and more take fewer loads
	conj        kernels.Conjugation
	triangles   builder.Ptr // in shared memory, each by columns, with the reciprocals in place of the pivots
}

// newSolver makes room for the triangles of so many rows.
func newSolver(k *builder.Kernel, class ptx.Class, sys system, rows int) solver {
	s := solver{k: k, warp: tile.Lanes(k, class, builder.WarpSize), t: sys.alpha.Type(), tensorCores: class.HasFloat64MMA(), rowLanes: 4, conj: sys.conj}
	if s.sumType = s.t; s.tensorCores {
		s.sumType = s.t.Double()
	}
	s.triangles = k.Shared("triangles", s.sumType, rows*microRows)
	return s
}

// fragment returns how a warp holds so many rows of its columns. For tensor cores
// it is transposed, so that solved rows are the right factor of a product as they lie.
func (s solver) fragment(rows int) tile.Fragment {
	if s.tensorCores {
		return tile.MMAFragment(warpCols, rows).T()
	}
	return tile.Blocked(tile.Spread{Size: rows, Lanes: s.rowLanes, Run: microRows / s.rowLanes}, s.columns())
}

func (s solver) columns() tile.Spread {
	return tile.Spread{Size: warpCols, Lanes: builder.WarpSize / s.rowLanes, Run: warpCols * s.rowLanes / builder.WarpSize}
}

func microTile(r tile.Registers, i int) tile.Registers { return r.Tile(i, 0, microRows, warpCols) }

// scaleTriangles has each thread copy half a column of the triangles, as the identity past A's last row.
// It returns whether that lost nothing to overflow or underflow, as is always so in a wider type.
func (s solver) scaleTriangles(a tile.View, order, halfColumn builder.Value, unit builder.Pred) builder.Pred {
	s.k.Comment("Scale the 8x8 triangles on the diagonal.")
	const half = microRows / 2
	col := halfColumn.Shr(1)
	top := col.And(-microRows).Add(halfColumn.And(1).Mul(half))
	source, diagonal, rows := a.From(top, col), col.Sub(top), order.Sub(top)

	elements := kernels.Unroll(half, func(i int) builder.Value { return source.At(i, 0).When(diagonal.Lt(i).And(rows.Gt(i))).Load(0) })
	pivot := source.At(diagonal, 0).When(col.Lt(order).And(unit.Not())).LoadOr(0, 1)
	reciprocal := pivot.Convert(s.sumType).Recip()
	inRange := ieee.IsNormal(reciprocal)
	for i, element := range elements {
		scaled := element.Convert(s.sumType).Mul(reciprocal)
		s.triangles.At(halfColumn.Mul(half)).Store(i, diagonal.Eq(i).Select(reciprocal, scaled))
		inRange = inRange.And(ieee.IsNormal(scaled).Or(element.Eq(0)))
	}
	return inRange.Or(unit)
}

// widens reports whether the arithmetic has the range to scale any triangle.
func (s solver) widens() bool { return s.sumType != s.t }

// triangle is a lane's rows of a scaled triangle, and their reciprocals.
type triangle struct{ unit, reciprocals tile.Registers }

// loadTriangle loads the triangle that starts at the given row, for a micro-tile like x.
func (s solver) loadTriangle(x tile.Registers, top builder.Value) triangle {
	first, diagonal := s.triangles.At(top.Mul(microRows)), tile.RowMajor(microRows, 1).Padded(microRows)
	return triangle{x.OwnRows(tile.ColMajor(microRows, microRows).In(s.k, first)), x.OwnRows(diagonal.In(s.k, first))}
}

// solve turns a micro-tile of right-hand sides into X.
func (t triangle) solve(x tile.Registers) {
	x.SolveUnitLower(t.unit)
	x.Set(x.Zip(t.reciprocals, func(y, reciprocal builder.Value) builder.Value { return y.Mul(reciprocal) }))
}

// solveColumn solves for alpha times the column x in place. It is slow, but takes no reciprocal.
func (s solver) solveColumn(a, x tile.View, order builder.Value, alpha builder.Operand) {
	s.k.For(0, order, 1, func(i builder.Value) {
		rest := s.k.Var(s.t, x.At(i, 0).Load(0).Mul(alpha))
		s.k.For(0, i, 1, func(j builder.Value) { rest.Set(s.conj.Apply(a.At(i, j).Load(0)).MulSub(x.At(j, 0).Load(0), rest)) })
		x.At(i, 0).Store(0, rest.Get().Div(s.conj.Apply(a.At(i, i).Load(0))))
	})
}
