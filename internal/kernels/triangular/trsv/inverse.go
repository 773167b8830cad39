package trsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// tolerance is the backward error, in units of ε, up to which a product with the inverse stands.
const tolerance = 4

// tryInverse has all warps multiply by the inverse of the diagonal tile, which is several
// times quicker than substitution. That can lose accuracy, so they publish x and end only
// if the residual of every row is small. Otherwise they leave the right-hand side in d.rhs.
//
// The check is off the chain. A block stores x in place before it, and the block
// below starts on that guess, and starts again if what is published differs.
func (d *diagonalTile) tryInverse(b builder.Value, near tile.Registers) {
	k, above, inverse := d.k, d.speculate(), d.invert()
	slot := d.mail.At(d.index.MulAdd(d.size, d.row())).When(d.leads().And(d.rows.Gt(d.size)))
	inPlace := d.ownElement()
	var triangle tile.Registers
	loadTriangle := func() { triangle = d.warp.Load(d.below.Tile(d.band, 0, bandLines, d.size), d.productFragment()) }
	if !d.t.IsComplex() { // after the far tiles it lengthens the chain, but complex ones leave too few registers to hold it
		loadTriangle()
	}
	factor, term := d.factor(d.row()), d.subtractFarTiles(b)
	if d.t.IsComplex() {
		loadTriangle()
	}
	k.Loop(func() {
		guess := above.await()
		rhs := d.subtractNearTile(near, term, d.segment(above.above))

		k.Comment("Multiply by the inverse.")
		y := sumRow(multiply(inverse, d.rhs)...)
		x := y.Mul(factor)
		inPlace.Store(0, d.conj.Apply(x))

		confirmed := above.confirms(guess)
		k.If(k.BarrierCount(d.isAccurate(triangle, y, rhs).And(confirmed())).Eq(d.threads()), func() {
			mailbox.PublishVec(slot, x) // y and its factor are finite, so x is sendable
			d.emptyMailbox()
			k.Return()
		})
		k.BreakIf(k.BarrierCount(confirmed()).Eq(d.threads()))
		inPlace.Store(0, d.conj.Apply(b)) // or the wrong guess would be handed down the whole chain
		above.guessing.Set(0)
	})
}

// isAccurate returns whether the residual of the thread's row is small, given that
// row of the solution and of the right-hand side. One that is not finite is not.
func (d *diagonalTile) isAccurate(triangle tile.Registers, y, rhs builder.Value) builder.Pred {
	d.k.Comment("Check the residual. A partial sum is at most its terms' part of |A||x|.")
	solution := d.declareVector("solution")
	solution.At(d.row(), 0).When(d.leads()).Store(0, y)
	d.k.Barrier()
	sums, small := multiply(triangle, solution), tolerance*d.t.Epsilon()
	allowed := y.Mul(small / lanesPerRow).Abs1()
	for _, sum := range sums {
		for _, part := range sum.Parts() {
			allowed = part.Abs().MulAdd(small, allowed)
		}
	}
	return sumRow(sums...).Add(rhs.Sub(y)).Abs1().Sub(sumRow(allowed)).Le(0).And(d.scaled)
}

// invert returns the warp's band of the inverse X of the unit triangle I - E. It solves X = I + X·E
// on the tensor cores, in double precision, by 8×8 squares from the diagonal to the left.
func (d *diagonalTile) invert() tile.Registers {
	k, inverses := d.k, d.invertSquares()
	k.Comment("Invert the diagonal tile.")
	band := d.warp.Zeros(d.t.Double(), tile.MMAFragment(bandLines, d.size))
	band.Each(func(row, col builder.Value, x builder.Var) {
		x.Set(d.band.MulAdd(bandLines, row).Eq(col).Select(k.Const(band.Type(), 1), 0))
	})
	square := func(j int) tile.Registers { return band.Tile(0, j, bandLines, bandLines) }
	for j := d.warps - 1; j >= 0; j-- {
		k.If(d.band.Ge(j), func() {
			solved := d.warp.Zeros(band.Type(), square(j).Fragment())
			solved.MulAdd(square(j), inverses.Tile(0, j, bandLines, bandLines))
			square(j).Set(solved)
			for left := j - 1; left >= 0; left-- {
				square(left).MulAdd(solved, d.below.Tile(j, left, bandLines, bandLines))
			}
		})
	}
	inverse := d.warp.Zeros(d.t, d.productFragment())
	inverse.Set(band.Convert(d.t))
	return inverse
}

// invertSquares returns the inverses of the 8×8 squares on the diagonal, side by side. A thread takes a column.
func (d *diagonalTile) invertSquares() tile.Shared {
	k, id := d.k, d.k.ThreadID()
	k.Comment("Invert the squares on the diagonal.")
	inverses := tile.DeclareShared(k, "inverses", d.t, tile.ColMajor(bandLines, d.size))
	k.If(id.Lt(d.size), func() {
		corner, column := d.below.At(id.And(-bandLines), id.And(-bandLines)), make([]builder.Value, bandLines)
		for i := range column {
			identity := id.And(bandLines-1).Eq(i).Select(k.Const(d.t, 1), 0)
			column[i] = addProducts(identity, kernels.LoadRun(corner.At(i*d.pitch), i), column)
		}
		for i := 0; i < bandLines; i += kernels.VectorLength(d.t) {
			inverses.At(0, id).StoreVec(i, column[i:][:kernels.VectorLength(d.t)]...)
		}
	})
	k.Barrier()
	return inverses
}
