package trsv

import (
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx/builder"
)

// tolerance is the backward error, in units of ε, up to which a product with the inverse stands.
const tolerance = 4

// tryShortcut has all warps multiply by the inverse of the diagonal tile, which is several
// times quicker than substitution. That can lose accuracy, so they publish x and end only
// if the residual of every row is small. Otherwise they leave the right-hand side in d.rhs.
//
// The check is off the chain. A block stores x in place before it, and the block
// below starts on that guess, and starts again if what is published differs.
func (d *diagonalTile) tryShortcut(b builder.Value, near share) {
	k, above := d.k, d.watchAbove()
	inverse, triangle, factor := d.invert(), d.loadTriangle(), d.factor(d.row())
	term := d.subtractFarTiles(b)
	inPlace := d.ownElement()
	slot := d.mail.At(d.index.MulAdd(tileSize, d.row())).When(d.leads().And(d.rows.Gt(tileSize)))
	k.Loop(func() {
		guess := above.await()
		rhs := d.subtractNearTile(near, term, above.part)

		k.Comment("Multiply by the inverse.")
		y := sumRow(d.multiply(inverse, d.rhs)...)
		x := y.Mul(factor)
		inPlace.Store(0, x)

		confirmed := above.confirms(guess)
		k.If(k.BarrierCount(d.isAccurate(triangle, y, rhs).And(confirmed())).Eq(threads), func() {
			mailbox.PublishVec(slot, x)
			d.emptyMailbox()
			k.Return()
		})
		k.BreakIf(k.BarrierCount(confirmed()).Eq(threads))
		inPlace.Store(0, b) // or the wrong guess would be handed down the whole chain
		above.stopGuessing()
	})
}

func (d *diagonalTile) loadTriangle() (triangle share) {
	own := d.below.At(d.row().MulAdd(d.stride, d.column()))
	for square := range triangle {
		triangle[square] = [pair]builder.Value(own.LoadVec(square*strip, pair))
	}
	return triangle
}

// isAccurate returns whether the residual of the thread's row is small, given that
// row of the solution and of the right-hand side. One that is not finite is not.
func (d *diagonalTile) isAccurate(triangle share, y, rhs builder.Value) builder.Pred {
	d.k.Comment("Check the residual. A partial sum is at most its terms' part of |A||x|.")
	solution := d.k.Shared("solution", d.t, tileSize)
	solution.When(d.leads()).Store(d.row(), y)
	d.k.Barrier()
	sums, small := d.multiply(triangle, solution), tolerance*d.t.Epsilon()
	allowed := y.Abs().Mul(small / lanesPerRow)
	for _, sum := range sums {
		allowed = sum.Abs().MulAdd(small, allowed)
	}
	accurate := sumRow(sums...).Add(rhs.Sub(y)).Abs().Sub(sumRow(allowed)).Le(0)
	if d.unit {
		return accurate
	}
	return accurate.And(d.scaled)
}
