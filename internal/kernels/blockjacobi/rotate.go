package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/jacobi"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A sweep over the Gram matrix has a step for each mask from width-1 down to 1,
// in which column i meets column i xor mask. The steps for 2·turn+1 and 2·turn stay
// within quads of four columns, two pairs of neighbours. So a thread that holds
// the 4×4 entries of two quads takes both steps in one trip to shared memory.
const quad = 4

// step is the two rotations of a quad that make up its part of one step.
type step [2]plane

// plane is two of a quad's columns.
type plane struct{ x, y int }

var (
	twoSteps = []step{{{0, 3}, {1, 2}}, {{0, 2}, {1, 3}}}
	lastStep = []step{{{0, 1}, {2, 3}}} // mask 1, within the quads of any turn
)

// rotate sweeps over the Gram matrix, and leaves the product of the rotations.
//
// A turn has two phases with a barrier after each. The first warp chooses the
// angles, while the upper warps apply those of the turn before to the product;
// then all apply them to both sides of the Gram matrix.
func (b *block) rotate() {
	k := b.k
	k.Comment("Sweep over the Gram matrix.")
	k.For(k.ThreadID(), b.width*b.width, b.threads, func(i builder.Value) {
		row, col := kernels.Coordinates(i, b.width)
		b.rotations.At(row, col).Store(0, row.Eq(col).Select(k.Const(b.ring.Elem(), 1), 0))
	})
	upper := k.All(k.ThreadID().Ge(b.threads / 2))
	take := func(current, previous turn, hasPrevious builder.Pred) {
		k.If(k.ThreadID().Lt(b.width/quad), current.choose)
		k.If(upper.And(hasPrevious), previous.applyToProduct)
		k.Barrier()
		current.applyToGram()
		k.Barrier()
	}
	k.For(b.width/2-1, 0, -1, func(number builder.Value) {
		take(b.turn(number, twoSteps), b.turn(number.Add(1), twoSteps), number.Lt(b.width/2-1))
	})
	last := b.turn(k.Const(ptx.S32, 2), lastStep)
	take(last, b.turn(k.Const(ptx.S32, 1), twoSteps), upper)
	k.If(upper, last.applyToProduct)
}

// turn is some steps within the quads whose pairs of neighbours differ in the bits of number.
type turn struct {
	*block
	number builder.Value
	steps  []step
}

func (b *block) turn(number builder.Value, steps []step) turn { return turn{b, number, steps} }

// halves returns the first columns of the two halves of a quad.
func (t turn) halves(index builder.Value) [2]builder.Value {
	below := t.k.Const(ptx.S32, 1<<30-1).Shr(t.number.LeadingZeros().Sub(1)) // the bits below the number's highest
	first := index.Add(index.And(below.Not()))
	// Which half comes first is free, and chosen so that neighbouring quads use different banks.
	banks := 128 / (2 * t.ring.Elem().Size())
	first = t.number.Lt(banks).And(first.And(banks).Ne(0)).Select(first.Xor(t.number), first)
	return [2]builder.Value{first.Mul(2), first.Xor(t.number).Mul(2)}
}

// slot returns where a rotation of a quad is kept. Successive turns alternate between two sets.
func (t turn) slot(index builder.Value, step, plane int) builder.Ptr {
	return t.angles.Offset(t.number.And(1), 2*t.width).Offset(index, 2).At((2*step + plane) * t.width / 2)
}

// choose finds the rotations of the thread's quad. Once a pair of panels needs
// any, it gets them down to the rounding errors, far below the tolerance.
func (t turn) choose() {
	index := t.k.ThreadID()
	halves := t.halves(index)
	e := t.patch(t.gram, halves, 2, halves[:]...).load()
	for s, planes := range t.steps {
		for i, p := range planes {
			g := jacobi.Gram{XX: e[p.x][p.x], YY: e[p.y][p.y], XY: e[p.x][p.y]}
			r := roughRotation(g, g.Oblique(t.floor, 2*kernels.Epsilon(g.XX.Type())))
			t.slot(index, s, i).StoreVec(0, r.Sin, r.HalfTan)
			e.rotateRows(p, r)
			e.rotateCols(p, r)
		}
	}
}

// roughRotation returns, where it is needed, a rotation that is orthogonal to full
// precision but whose angle has only some 20 bits. The whole block waits for it,
// and the sweeps converge all but as fast.
func roughRotation(g jacobi.Gram, needed builder.Pred) jacobi.Rotation {
	// The angle of (x, y) is twice the rotation's. Adding its length to x halves that.
	unit, difference := g.XX.Add(g.YY).ApproxRecip(), g.YY.Sub(g.XX)
	x, y := difference.Abs().Mul(unit), difference.Lt(0).Select(g.XY.Mul(-2), g.XY.Mul(2)).Mul(unit)
	squared := x.MulAdd(x, y.Mul(y))
	inverse := squared.ApproxRsqrt()
	x = squared.MulAdd(inverse, x)
	squared = squared.Add(squared).Mul(inverse).Mul(x)
	x = squared.MulAdd(squared.ApproxRsqrt(), x)

	halfTan, sin := y.Mul(ieee.Recip(x)), x.Add(x).Mul(y).Mul(ieee.Recip(x.MulAdd(x, y.Mul(y))))
	return jacobi.Rotation{Sin: needed.Select(sin, 0), HalfTan: needed.Select(halfTan, 0)}
}

// eachRotation visits the rotations of a quad in order.
func (t turn) eachRotation(index builder.Value, visit func(plane, jacobi.Rotation)) {
	for s, planes := range t.steps {
		for i, p := range planes {
			stored := t.slot(index, s, i).LoadVec(0, 2)
			visit(p, jacobi.Rotation{Sin: stored[0], HalfTan: stored[1]})
		}
	}
}

func (t turn) applyToGram() {
	rowQuad, colQuad := kernels.Coordinates(t.k.ThreadID(), t.width/quad)
	cols := t.halves(colQuad)
	p := t.patch(t.gram, t.halves(rowQuad), 2, cols[:]...)
	e := p.load()
	t.eachRotation(rowQuad, e.rotateRows)
	t.eachRotation(colQuad, e.rotateCols)
	p.store(e)
}

// applyToProduct is for the upper half of the threads, which take eight columns each.
func (t turn) applyToProduct() {
	const each = 8
	vector, lanes := kernels.VectorLength(t.ring.Elem()), t.width/each
	index, lane := kernels.Coordinates(t.k.ThreadID().Sub(t.threads/2), lanes)
	cols := kernels.Unroll(each/vector, func(j int) builder.Value { return lane.Add(j * lanes).Mul(vector) })
	p := t.patch(t.rotations, t.halves(index), vector, cols...)
	e := p.load()
	t.eachRotation(index, e.rotateRows)
	p.store(e)
}
