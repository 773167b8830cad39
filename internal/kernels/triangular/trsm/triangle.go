package trsm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// layOutTriangles copies half a column of the 8×8 triangles on a's diagonal, in float64.
// Minus the reciprocal of its pivot takes the pivot's place and scales the rest, which
// leaves no division and few products on the chain of dependent operations. Each triangle is
// transposed in 2×2 blocks, so that what the lanes read at one time is adjacent.
//
// It returns whether that lost nothing to overflow or underflow, as is always so for float32.
func (s solver) layOutTriangles(triangles builder.Ptr, a tile.View, order, halfColumn builder.Value, unit builder.Pred) builder.Pred {
	s.k.Comment("Lay out the 8x8 triangles on the diagonal. Past the system's end they are the identity.")
	col, half := halfColumn.Shr(1), halfColumn.And(1).Mul(pieceRows/2)
	top := col.And(-pieceRows).Add(half)
	source, diagonal, rows := a.From(top, col), col.Sub(top), order.Sub(top)
	target := triangles.At(col.And(-2).MulAdd(pieceRows, half.Add(col.And(1))))

	pivot := source.At(diagonal, 0).When(col.Lt(order).And(unit.Not())).LoadOr(0, 1)
	elements := kernels.Unroll(pieceRows/2, func(i int) builder.Value {
		return source.At(i, 0).When(diagonal.Lt(i).And(rows.Gt(i))).Load(0)
	})
	factor := pivot.Convert(ptx.F64).Recip().Neg()
	inRange := ieee.IsNormal(factor)
	for i, element := range elements {
		scaled := element.Convert(ptx.F64).Mul(factor)
		target.Store(i%2*pieceRows+i/2*2, diagonal.Eq(i).Select(factor, scaled))
		if s.t.IsDouble() {
			inRange = inRange.And(ieee.IsNormal(scaled).Or(element.Eq(0)))
		}
	}
	return inRange.Or(unit)
}

// triangle is what a lane needs of an 8×8 triangle: the 2×2 blocks in its own two rows.
type triangle struct {
	factors [2]builder.Value
	own     builder.Value                       // below the diagonal in the lane's block on it
	blocks  [pieceRows/2 - 1][2][]builder.Value // from the left, by rows
}

// readTriangle reads the triangle that starts at the given row.
func (s solver) readTriangle(triangles builder.Ptr, top builder.Value) (t triangle) {
	blocks := triangles.At(top.MulAdd(pieceRows, s.q.Mul(2)))
	own := blocks.At(s.q.Mul(2 * pieceRows))
	second := own.LoadVec(pieceRows, 2)
	t.own, t.factors = second[0], [2]builder.Value{own.Load(0), second[1]}
	for j := range t.blocks {
		for i := range t.blocks[j] {
			t.blocks[j][i] = blocks.LoadVec((2*j+i)*pieceRows, 2)
		}
	}
	return t
}

// solvePiece turns sums into X. In round r, the lanes with q = r have their two rows complete, and pass them on.
func (s solver) solvePiece(t triangle, sum piece) (x piece) {
	s.k.Comment("Substitute eight rows.")
	for round := range pieceRows / 2 {
		complete := sum
		for e := 0; e < len(x); e += 2 {
			complete[e+1] = t.own.MulAdd(sum[e], sum[e+1])
		}
		if round == 0 {
			x = complete
		}
		for e := range x {
			x[e] = s.q.Eq(round).Select(complete[e], x[e])
		}
		for e := 0; e < len(x) && round < len(t.blocks); e += 2 {
			upper, lower := complete[e].Shuffle(round, 4), complete[e+1].Shuffle(round, 4)
			for i, l := range t.blocks[round] {
				sum[e+i] = l[1].MulAdd(lower, l[0].MulAdd(upper, sum[e+i]))
			}
		}
	}
	for e := range x {
		x[e] = x[e].MulAdd(t.factors[e%2], 0) // adding 0 keeps a zero of B from turning negative
	}
	return x
}

// divideDown solves for alpha times the column x in place, slowly, but with no reciprocal.
func (s solver) divideDown(a, x tile.View, order builder.Value, alpha builder.Operand) {
	s.k.For(0, order, 1, func(i builder.Value) {
		rest := s.k.Var(s.t, x.At(i, 0).Load(0).Mul(alpha))
		s.k.For(0, i, 1, func(j builder.Value) {
			rest.Set(a.At(i, j).Load(0).Neg().MulAdd(x.At(j, 0).Load(0), rest))
		})
		x.At(i, 0).Store(0, rest.Get().Div(a.At(i, i).Load(0)))
	})
}
