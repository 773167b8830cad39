package trsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	roundCols = 4 // columns that one round of shuffles advances the substitution
	unroll    = 2 // rounds in a turn of its loop, so that their coefficients need not change registers
)

// diagonalTile is a block's diagonal tile in shared memory, ready to be solved.
//
// To keep division off the chain, each column is multiplied beforehand by the
// reciprocal of its diagonal element: that leaves a unit triangle whose
// solution, times the same reciprocals, is x. Where that would overflow or
// underflow the tile stays as it is, and the solve divides.
type diagonalTile struct {
	*chain
	below tile.Shared // the negated elements below the diagonal, and zeros
	pitch int         // of its rows: padded, so that lanes reading a vector each of their rows do not conflict

	pivots, reciprocals tile.Shared // of the diagonal, unless that is unit
	scaled              builder.Pred
}

func (c *chain) prepareDiagonal() *diagonalTile {
	c.k.Comment("Load the diagonal tile. Past the system's end it is the identity.")
	d := &diagonalTile{chain: c, pitch: c.size + kernels.VectorLength(c.t), scaled: c.k.Const(ptx.S32, 1).Ne(0)}
	memory := c.k.Shared("below", c.t, (c.size+roundCols)*(d.pitch+1)) // the last round loads past the end
	d.below = tile.RowMajor(c.size, c.size).Padded(d.pitch-c.size).In(c.k, memory)
	source := c.a.From(0, c.index.Mul(c.size))
	band, place := c.loadBand(source.Lower(-1)), d.below.Tile(c.band, 0, bandLines, c.size)
	if !c.alongRows {
		place = d.below.Tile(0, c.band, c.size, bandLines)
	}
	if !c.unit {
		band = d.scale(source, band)
	}
	band.Map(builder.Value.Neg).Store(place)
	c.k.Barrier()
	return d
}

// scale returns the band with its columns scaled by their pivots' reciprocals if
// that loses nothing anywhere in the tile, and else unchanged.
func (d *diagonalTile) scale(source tile.View, band tile.Registers) tile.Registers {
	d.k.Comment("Scale the columns by the diagonal, unless that leaves the range of normal numbers.")
	d.pivots, d.reciprocals = d.declareVector("pivots"), d.declareVector("reciprocals")
	j := d.k.ThreadID()
	pivot := source.At(j, j).When(j.Lt(d.rows.Min(d.size))).LoadOr(0, 1)
	reciprocal := pivot.Recip()
	d.pivots.At(j, 0).When(j.Lt(d.size)).Store(0, pivot)
	d.reciprocals.At(j, 0).When(j.Lt(d.size)).Store(0, reciprocal)
	d.k.Barrier()

	exact := ieee.IsNormal(reciprocal)
	scaled := band.Zip(band.T().OwnRows(d.besideBand(d.reciprocals)).T(), func(element, reciprocal builder.Value) builder.Value {
		product := element.Mul(reciprocal)
		exact = exact.And(ieee.IsNormal(product).Or(element.Eq(0)))
		return product
	})
	d.scaled = d.k.BarrierCount(exact).Eq(d.threads())
	return scaled.Zip(band, func(product, element builder.Value) builder.Value { return d.scaled.Select(product, element) })
}

// factor returns what turns a row of the solution of the tile, as it is stored, into x.
func (d *diagonalTile) factor(row builder.Value) builder.Value {
	if d.unit {
		return d.k.Const(d.t.Real(), 1)
	}
	return d.reciprocals.At(row, 0).When(d.scaled).LoadOr(0, 1)
}

// solve turns what is left of b into x, both held by one warp as [chain.byRow] has them.
// It is plain substitution, so it is backward stable whatever the tile's condition.
func (d *diagonalTile) solve(b []builder.Value) []builder.Value {
	rest, factors := kernels.Vars(d.k, b), d.byRow(d.factor)
	d.substitute(rest)
	// Finished rows went on to take 0·y, so one y that is not finite spoils them all.
	d.k.If(d.k.Any(ieee.AllFinite(kernels.Get(rest)).And(d.scaled).Not()), func() {
		kernels.Set(rest, b)
		d.substituteCarefully(rest)
	})
	return kernels.Unroll(d.perLane, func(i int) builder.Value { return rest[i].Get().Mul(factors[i]) })
}

// substitute solves the unit triangle. A shuffle takes several times as long as
// a multiply-add, so it shuffles four rows at once, and every lane solves their
// 4×4 triangle for itself. Each round loads the next one's coefficients.
func (d *diagonalTile) substitute(rest []builder.Var) {
	d.k.Comment("Substitute, four columns a round.")
	for i := range d.perLane {
		open, start := rest[i:], i*builder.WarpSize
		carried := kernels.Vars(d.k, d.coefficients(start, d.k.Const(ptx.S32, 0), 0))
		d.k.For(0, builder.WarpSize, unroll*roundCols, func(col builder.Value) {
			now := kernels.Get(carried)
			for ahead := 0; ahead < unroll*roundCols; ahead += roundCols {
				y := kernels.Unroll(roundCols, func(j int) builder.Value { return open[0].Get().Shuffle(col.Add(ahead+j), builder.WarpSize) })
				next := d.coefficients(start, col, ahead+roundCols)
				for j := 1; j < roundCols; j++ {
					y[j], now = addProducts(y[j], now[:j], y), now[j:]
				}
				for _, r := range open {
					r.Set(addProducts(r.Get(), now[:roundCols], y))
					now = now[roundCols:]
				}
				now = next
			}
			kernels.Set(carried, now)
		})
	}
}

// coefficients loads what the round at column start+col+ahead needs: its
// triangle by rows, and then its columns of the lane's rows from start on.
func (d *diagonalTile) coefficients(start int, col builder.Value, ahead int) (all []builder.Value) {
	triangle := d.below.At(col, col).At((start + ahead) * (d.pitch + 1))
	for i := 1; i < roundCols; i++ {
		all = append(all, kernels.LoadRun(triangle.At(i*d.pitch), i)...)
	}
	own := d.below.At(d.k.Lane(), col).At(start + ahead)
	for row := start; row < d.size; row += builder.WarpSize {
		all = append(all, kernels.LoadRun(own.At(row*d.pitch), roundCols)...)
	}
	return all
}

func addProducts(sum builder.Value, coefficients, y []builder.Value) builder.Value {
	for j, coefficient := range coefficients {
		sum = coefficient.MulAdd(y[j], sum)
	}
	return sum
}

// substituteCarefully takes a column at a time, leaves finished rows alone, and divides if the tile is not scaled.
func (d *diagonalTile) substituteCarefully(rest []builder.Var) {
	d.k.Comment("The tile could not be scaled, or x is not finite: start again, a column at a time.")
	d.k.For(0, d.size, 1, func(j builder.Value) {
		y := j.Lt(builder.WarpSize).Select(rest[0], rest[len(rest)-1]).Shuffle(j, builder.WarpSize)
		if !d.unit {
			y = y.Div(d.pivots.At(j, 0).When(d.scaled.Not()).LoadOr(0, 1))
		}
		for h, r := range rest {
			row := d.k.Lane().Add(h * builder.WarpSize)
			updated := d.below.At(row, j).Load(0).MulAdd(y, r)
			r.Set(row.Gt(j).Select(updated, row.Eq(j).Select(y, r)))
		}
	})
}
