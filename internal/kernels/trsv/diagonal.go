package trsv

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
)

// group is how many columns one round of shuffles advances the substitution.
var group = knob("GROUP", 4)

// diagonalTile is a block's diagonal tile in shared memory, ready to be solved.
//
// The solve is plain substitution, so it is backward stable whatever the
// tile's condition. To keep division off the chain, each column is multiplied
// beforehand by the reciprocal of its diagonal element: that leaves a unit
// triangle whose solution, times the same reciprocals, is x. Where that would
// overflow or underflow the tile stays as it is, and the solve divides.
type diagonalTile struct {
	*chain
	below  builder.Ptr // the negated elements below the diagonal, row-major, and zeros
	stride int         // padded, so that lanes reading a vector each of their rows do not conflict
	solved builder.Ptr

	pivots  builder.Ptr // the diagonal
	factors []builder.Value
	scaled  builder.Pred
}

func (c *chain) prepareDiagonal() *diagonalTile {
	c.Comment("Load the diagonal tile. Past the system's end it is the identity.")
	d := &diagonalTile{chain: c, stride: tile + kernels.VectorLength(c.t), solved: c.Shared("solved", c.t, tile)}
	d.below = c.Shared("below", c.t, tile*d.stride)
	source := c.a.From(0, c.index.Mul(tile))
	row, col := c.corner()
	own, rowsHere, depth, places := source.From(row, col), c.rows.Sub(row), row.Sub(col), c.places()
	elements := kernels.Unroll(len(places), func(i int) builder.Value {
		p := places[i]
		return own.At(p.row, p.col).When(rowsHere.Gt(p.row).And(depth.Gt(p.col - p.row))).Load(0)
	})
	if !c.unit {
		elements = d.scale(source, elements)
	}
	target := d.below.At(row.MulAdd(d.stride, col))
	for i, p := range places {
		target.Store(p.row*d.stride+p.col, elements[i].Neg())
	}
	return d
}

// scale returns the thread's elements scaled by their columns' reciprocals if
// that loses nothing anywhere in the tile, and else unchanged.
func (d *diagonalTile) scale(source kernels.View, elements []builder.Value) []builder.Value {
	d.Comment("Scale the columns by the diagonal, unless that leaves the range of normal numbers.")
	d.pivots = d.Shared("pivots", d.t, tile)
	reciprocals := d.Shared("reciprocals", d.t, tile)
	isNormal := func(v builder.Value) builder.Pred {
		return v.Abs().Ge(kernels.SmallestNormal(d.t)).And(v.Abs().Lt(math.Inf(1)))
	}

	j := d.ThreadID()
	pivot := source.At(j, j).When(j.Lt(d.rows.Min(tile))).LoadOr(0, 1)
	reciprocal := pivot.Recip()
	d.pivots.When(j.Lt(tile)).Store(j, pivot)
	reciprocals.When(j.Lt(tile)).Store(j, reciprocal)
	d.Barrier()

	_, col := d.corner()
	exact, places := isNormal(reciprocal), d.places()
	scaled := kernels.Unroll(len(elements), func(i int) builder.Value {
		product := elements[i].Mul(reciprocals.At(col).Load(places[i].col))
		exact = exact.And(isNormal(product).Or(elements[i].Eq(0)))
		return product
	})
	d.scaled = d.BarrierCount(exact).Eq(threads)
	d.factors = d.byRow(func(row builder.Value) builder.Value { return d.scaled.Select(reciprocals.Load(row), 1) })
	return kernels.Unroll(len(elements), func(i int) builder.Value { return d.scaled.Select(scaled[i], elements[i]) })
}

// solve turns what is left of b into x, both held by one warp a lane two rows.
func (d *diagonalTile) solve(rest []builder.Value) []builder.Value {
	if d.unit {
		d.substitute(rest)
	} else {
		d.IfElse(d.scaled, func() { d.substitute(rest) }, func() { d.substituteDividing(rest) })
	}
	d.SyncWarp()
	x := d.byRow(func(row builder.Value) builder.Value { return d.solved.Load(row) })
	for h := range d.factors {
		x[h] = x[h].Mul(d.factors[h])
	}
	return x
}

// substitute solves the unit triangle. A shuffle takes several times as long as
// a multiply-add, so it shuffles four rows at once, and every lane solves their
// 4×4 triangle for itself.
func (d *diagonalTile) substitute(b []builder.Value) {
	d.Comment("Substitute, four columns a round.")
	rest, own, leader := append([]builder.Value(nil), b...), d.below.At(d.lane.Mul(d.stride)), d.solved.When(d.lane.Eq(0))
	for first := 0; first < tile; first += group {
		half := first / builder.WarpSize
		y := kernels.Unroll(group, func(j int) builder.Value { return rest[half].Shuffle((first+j)%builder.WarpSize, builder.WarpSize) })
		for i := 1; i < group; i++ {
			y[i] = addProducts(y[i], loadRow(d.below.At((first+i)*d.stride+first), i), y)
		}
		for h := (first + group) / builder.WarpSize; h < halves; h++ {
			rest[h] = addProducts(rest[h], loadRow(own.At(h*builder.WarpSize*d.stride+first), group), y)
		}
		// Finished rows of rest go on to take 0·y, which is NaN if y is not finite.
		for j, width := 0, min(group, kernels.VectorLength(d.t)); j < group; j += width {
			leader.StoreVec(first+j, y[j:j+width]...)
		}
	}
}

// loadRow loads n elements from an aligned address with the widest accesses.
func loadRow(p builder.Ptr, n int) (row []builder.Value) {
	for len(row) < n {
		width := min(n-len(row), kernels.VectorLength(p.Elem()))
		if width == 3 {
			width = 4
		}
		row = append(row, p.LoadVec(len(row), width)...)
	}
	return row[:n]
}

func addProducts(sum builder.Value, coefficients, y []builder.Value) builder.Value {
	for j, coefficient := range coefficients {
		sum = coefficient.MulAdd(y[j], sum)
	}
	return sum
}

func (d *diagonalTile) substituteDividing(b []builder.Value) {
	d.Comment("The tile could not be scaled: divide at each step.")
	rest := kernels.Unroll(halves, func(h int) builder.Var { return d.Var(d.t, b[h]) })
	d.For(0, tile, 1, func(j builder.Value) {
		x := j.Lt(builder.WarpSize).Select(rest[0], rest[1]).Shuffle(j, builder.WarpSize).Div(d.pivots.Load(j))
		d.solved.When(d.lane.Eq(0)).Store(j, x)
		for h, r := range rest {
			r.Set(d.below.At(d.lane.MulAdd(d.stride, j)).Load(h*builder.WarpSize*d.stride).MulAdd(x, r))
		}
	})
}
