package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/ptx/builder"
)

// producer is a lane of the warp that chooses the rotations. Lane i has pair i, and lanes past
// the last pair repeat the others. The warp also keeps G's diagonal.
//
// Every step waits for it, so it looks ahead of the Gram consumers. Its two columns come from two other pairs
// of the step before. It reads the submatrix of those, and applies their rotations to get the one entry that it needs.
type producer struct {
	*block
	ordering  ordering
	pair      builder.Value
	own, from []builder.Value // the pair's positions, and where their columns were in the step before

	lookAhead []builder.Var    // the submatrix of the pairs that they come from, with their own entry first
	last      [2]roughRotation // of those pairs
	norms     []builder.Var
	leftover  builder.Var // the entry between the columns that this pair had before: 0, once they have been rotated

	lookAheadAt []place
	leftoverAt  place
}

func (b *block) producerPositions(p pass) (pair builder.Value, own, from []builder.Value) {
	pair = b.k.Lane().And(p.pairs() - 1)
	own = p.positionsOf(pair)
	return pair, own, each(own, p.previous)
}

func (b *block) producerAddresses(p pass) (lookAhead, leftover addresses) {
	_, own, from := b.producerPositions(p)
	rows, cols := p.withOpposite(from[0]), p.withOpposite(from[1])
	return pack(b.offsets(p.ordering, rows, cols), b.startOffsets(p, rows, cols)),
		pack(b.nextOffsets(p.ordering, own[:1], own[1:]), b.startOffsets(p, own[:1], own[1:]))
}

func (b *block) newProducer(p pass) producer {
	r := producer{block: b, ordering: p.ordering, last: [2]roughRotation{b.identity(), b.identity()}}
	r.pair, r.own, r.from = b.producerPositions(p)
	r.lookAhead, r.lookAheadAt = b.startEntries(p, p.withOpposite(r.from[0]), p.withOpposite(r.from[1]), p.lookAhead), b.stepPlaces(p.lookAhead)
	r.leftover, r.leftoverAt = b.startEntries(p, r.own[:1], r.own[1:], p.leftover)[0], b.stepPlaces(p.leftover)[0]
	r.norms = kernels.Vars(b.k, each(r.from, func(at builder.Value) builder.Value { return b.startNorm(p, at) }))
	b.all.Warp().Sync() // the second pass's first step overwrites the norms that it starts from
	return r
}

func (r producer) write(to buffer) {
	e := kernels.Get(r.lookAhead)
	xy := r.rotated(0, r.rotated(1, e[0], e[1]), r.rotated(1, e[2], e[3]))
	cos, sin, after := r.choose(jacobi.Gram{XX: r.norms[0].Get(), YY: r.norms[1].Get(), XY: xy})
	r.leftoverAt.store(repeatable(to.entries), r.leftover.Get())
	storeRotation(to.rough, r.pair, cos, sin)
	repeatable(to.norms).Store(r.own[0], after.XX)
	repeatable(to.norms).Store(r.own[1], after.YY)
	r.leftover.Set(0)
}

func (r producer) read(from buffer) {
	for i, at := range r.from {
		r.norms[i].Set(from.norms.Load(at))
		r.last[i].load(from, r.ordering.pairAt(at))
	}
	for i, at := range r.lookAheadAt {
		r.lookAhead[i].Set(at.load(from.entries))
	}
}

// rotated applies its last rotation to the pair's ith column: x is its entry, and opposite that of the column it was paired with.
// The first column stands for a row of G, and takes the conjugate.
func (r producer) rotated(i int, x, opposite builder.Value) builder.Value {
	cos, sin := r.last[i].cos.Get(), r.last[i].sin.Get()
	if i == 0 {
		sin = sin.Conj()
	}
	// The factor is -conj(sin) in a pair's lower position, and sin in the upper.
	factor := sin.Parts()
	factor[0] = r.ordering.side(r.from[i]).Eq(0).Select(factor[0].Neg(), factor[0])
	return builder.FromParts(factor...).MulAdd(opposite, cos.Mul(x))
}

// choose returns the rough rotation that makes two columns orthogonal, and their new squared norms. Once a
// panel pair needs any rotation, it gets them down to the rounding errors, far below the tolerance.
func (b *block) choose(g jacobi.Gram) (cos, sin builder.Value, after jacobi.Gram) {
	// Up to signs, the point (x, y) is (YY - XX, 2·XY) times a unit, and its angle is twice the rotation's.
	// Any unit near the inverse of the larger squared norm keeps x² and y² in range.
	unit := ieee.FromTopWord(b.k, b.t.Real(), ieee.TopWord(g.XX).Max(ieee.TopWord(g.YY)).Neg().Add(2*ieee.TopWordOf(b.t, 1)))
	difference := g.YY.Sub(g.XX)
	x, y := difference.Abs().Mul(unit), unit.Add(unit).CopySign(difference).Mul(g.XY)
	inverse := jacobi.AddRealDot(y, y, x.Mul(x)).ApproxRsqrt()
	cosSquared, sinCos := x.Mul(0.5).MulAdd(inverse, 0.5), y.Mul(0.5).Mul(inverse)
	secant := cosSquared.ApproxRsqrt()

	// The norms change by tan·xy, whose error is small against xy. So those of a cluster stay apart.
	sin, moved, needed := sinCos.Mul(secant), g.XY.Mul(secant), g.Oblique(b.floor, b.k.Const(b.t.Real(), 2*b.t.Epsilon()))
	after = jacobi.Gram{XX: needed.Select(jacobi.AddRealDot(sin.Neg(), moved, g.XX), g.XX), YY: needed.Select(jacobi.AddRealDot(sin, moved, g.YY), g.YY)}
	return needed.Select(cosSquared.Mul(secant), 1), needed.Select(sin, 0), after
}

// roughRotation has a real cosine and a sine of some 20 bits, which is enough for G.
type roughRotation struct{ cos, sin builder.Var }

func (b *block) identity() roughRotation {
	return roughRotation{b.k.Var(b.t.Real(), 1), b.k.Var(b.t, 0)}
}

func (r roughRotation) load(from buffer, pair builder.Value) {
	loaded := kernels.LoadRun(from.rough.At(pair.Mul(2)), 2)
	r.cos.Set(loaded[0].Real())
	r.sin.Set(loaded[1])
}

// ofColumns rotates two entries in a row of G, as [jacobi.Rotation] does, and ofRows two in a column.
func (r roughRotation) ofColumns(x, y builder.Value) (_, _ builder.Value) {
	return rotate(r.cos.Get(), r.sin.Get(), x, y)
}

func (r roughRotation) ofRows(x, y builder.Value) (_, _ builder.Value) {
	return rotate(r.cos.Get(), r.sin.Get().Conj(), x, y)
}

func rotate(cos, sin, x, y builder.Value) (_, _ builder.Value) {
	return sin.Conj().MulSub(y, cos.Mul(x)), sin.MulAdd(x, cos.Mul(y))
}

// exact returns a rotation by about the same angle that is orthogonal to full precision.
func (r roughRotation) exact() jacobi.Rotation {
	halfTan := r.sin.Get().Mul(r.cos.Get().Add(1).ApproxRecip())
	return jacobi.Rotation{Sin: halfTan.Add(halfTan).Mul(ieee.Recip(jacobi.AddRealDot(halfTan, halfTan, 1))), HalfTan: halfTan}
}
