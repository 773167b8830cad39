package trsv

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	group  = 4 // columns that one round of shuffles advances the substitution
	unroll = 2 // rounds in a turn of its loop, so that their coefficients need not change registers
)

// diagonalTile is a block's diagonal tile in shared memory, ready to be solved.
//
// To keep division off the chain, each column is multiplied beforehand by the
// reciprocal of its diagonal element: that leaves a unit triangle whose
// solution, times the same reciprocals, is x. Where that would overflow or
// underflow the tile stays as it is, and the solve divides.
type diagonalTile struct {
	*chain
	below  builder.Ptr // the negated elements below the diagonal, row-major, and zeros
	stride int         // padded, so that lanes reading a vector each of their rows do not conflict

	pivots, reciprocals builder.Ptr // of the diagonal
	scaled              builder.Pred
}

func (c *chain) prepareDiagonal() *diagonalTile {
	c.k.Comment("Load the diagonal tile. Past the system's end it is the identity.")
	d := &diagonalTile{chain: c, stride: tileSize + kernels.VectorLength(c.t)}
	d.below = c.k.Shared("below", c.t, (tileSize+group)*(d.stride+1)) // the last round loads past the end
	source := c.a.From(0, c.index.Mul(tileSize))
	row, col := c.corner()
	rowsHere, depth, places := c.rows.Sub(row), row.Sub(col), c.places()
	elements := make([]builder.Value, len(places))
	c.eachPlace(source.At(row, col), func(i int, p place, at builder.Ptr) {
		elements[i] = at.When(rowsHere.Gt(p.row).And(depth.Gt(p.col - p.row))).Load(0)
	})
	if !c.unit {
		elements = d.scale(source, elements)
	}
	target := d.below.At(row.MulAdd(d.stride, col))
	for i, p := range places {
		target.Store(p.row*d.stride+p.col, elements[i].Neg())
	}
	c.k.Barrier()
	return d
}

// scale returns the thread's elements scaled by their columns' reciprocals if
// that loses nothing anywhere in the tile, and else unchanged.
func (d *diagonalTile) scale(source tile.View, elements []builder.Value) []builder.Value {
	d.k.Comment("Scale the columns by the diagonal, unless that leaves the range of normal numbers.")
	d.pivots = d.k.Shared("pivots", d.t, tileSize)
	d.reciprocals = d.k.Shared("reciprocals", d.t, tileSize)

	j := d.k.ThreadID()
	pivot := source.At(j, j).When(j.Lt(d.rows.Min(tileSize))).LoadOr(0, 1)
	reciprocal := pivot.Recip()
	d.pivots.When(j.Lt(tileSize)).Store(j, pivot)
	d.reciprocals.When(j.Lt(tileSize)).Store(j, reciprocal)
	d.k.Barrier()

	_, col := d.corner()
	exact, places := ieee.IsNormal(reciprocal), d.places()
	scaled := kernels.Unroll(len(elements), func(i int) builder.Value {
		product := elements[i].Mul(d.reciprocals.At(col).Load(places[i].col))
		exact = exact.And(ieee.IsNormal(product).Or(elements[i].Eq(0)))
		return product
	})
	d.scaled = d.k.BarrierCount(exact).Eq(threads)
	return kernels.Unroll(len(elements), func(i int) builder.Value { return d.scaled.Select(scaled[i], elements[i]) })
}

// factor returns what turns a row of the solution of the tile, as it is stored, into x.
func (d *diagonalTile) factor(row builder.Value) builder.Value {
	if d.unit {
		return d.k.Const(d.t, 1)
	}
	return d.reciprocals.When(d.scaled).LoadOr(row, 1)
}

// solve turns what is left of b into x, both held by one warp a lane two rows.
// It is plain substitution, so it is backward stable whatever the tile's condition.
func (d *diagonalTile) solve(b []builder.Value) []builder.Value {
	rest, factors := kernels.Vars(d.k, b), d.byRow(d.factor)
	d.substitute(rest)

	// Finished rows went on to take 0·y, so one y that is not finite spoils them all.
	sound := rest[0].Get().Abs().Add(rest[1].Get().Abs()).Lt(math.Inf(1))
	if !d.unit {
		sound = sound.And(d.scaled)
	}
	d.k.If(d.k.Any(sound.Not()), func() {
		kernels.Set(rest, b)
		d.substituteCarefully(rest)
	})
	return kernels.Unroll(halves, func(h int) builder.Value { return rest[h].Get().Mul(factors[h]) })
}

// substitute solves the unit triangle. A shuffle takes several times as long as
// a multiply-add, so it shuffles four rows at once, and every lane solves their
// 4×4 triangle for itself. Each round loads the next one's coefficients.
func (d *diagonalTile) substitute(rest []builder.Var) {
	d.k.Comment("Substitute, four columns a round.")
	for half := range halves {
		open, start := rest[half:], half*builder.WarpSize
		carried := kernels.Vars(d.k, d.coefficients(start, d.k.Const(ptx.S32, 0), 0))
		d.k.For(0, builder.WarpSize, unroll*group, func(col builder.Value) {
			now := kernels.Get(carried)
			for ahead := 0; ahead < unroll*group; ahead += group {
				y := kernels.Unroll(group, func(j int) builder.Value { return open[0].Get().Shuffle(col.Add(ahead+j), builder.WarpSize) })
				next := d.coefficients(start, col, ahead+group)
				for i := 1; i < group; i++ {
					y[i], now = addProducts(y[i], now[:i], y), now[i:]
				}
				for _, r := range open {
					r.Set(addProducts(r.Get(), now[:group], y))
					now = now[group:]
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
	triangle := d.below.At(col.Mul(d.stride + 1)).At((start + ahead) * (d.stride + 1))
	for i := 1; i < group; i++ {
		all = append(all, kernels.LoadRun(triangle.At(i*d.stride), i)...)
	}
	own := d.below.At(d.lane.MulAdd(d.stride, col)).At(start + ahead)
	for row := start; row < tileSize; row += builder.WarpSize {
		all = append(all, kernels.LoadRun(own.At(row*d.stride), group)...)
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
	d.k.For(0, tileSize, 1, func(j builder.Value) {
		y := j.Lt(builder.WarpSize).Select(rest[0], rest[1]).Shuffle(j, builder.WarpSize)
		if !d.unit {
			y = y.Div(d.pivots.When(d.scaled.Not()).LoadOr(j, 1))
		}
		for h, r := range rest {
			row := d.lane.Add(h * builder.WarpSize)
			updated := d.below.Load(row.MulAdd(d.stride, j)).MulAdd(y, r)
			r.Set(row.Gt(j).Select(updated, row.Eq(j).Select(y, r)))
		}
	})
}
