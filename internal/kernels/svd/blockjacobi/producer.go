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

	lookAheadAt []builder.Value // offsets in a buffer
	leftoverAt  builder.Value
}

func (b *block) producerPositions(p pass) (pair builder.Value, own, from []builder.Value) {
	pair = b.k.Lane().And(p.pairs() - 1)
	own = p.positionsOf(pair)
	return pair, own, each(own, p.previous)
}

func (b *block) producerAddresses(p pass) (lookAhead, leftover addresses) {
	_, own, from := b.producerPositions(p)
	rows, cols := p.withOpposite(from[0]), p.withOpposite(from[1])
	return pack(p.offsets(rows, cols), b.startOffsets(p, rows, cols)),
		pack(p.nextOffsets(own[:1], own[1:]), b.startOffsets(p, own[:1], own[1:]))
}

func (b *block) newProducer(p pass) producer {
	r := producer{block: b, ordering: p.ordering, last: [2]roughRotation{b.identity(), b.identity()}}
	r.pair, r.own, r.from = b.producerPositions(p)
	r.lookAhead, r.lookAheadAt = b.startEntries(p, p.withOpposite(r.from[0]), p.withOpposite(r.from[1]), p.lookAhead), kernels.Unroll(4, p.lookAhead.step)
	r.leftover, r.leftoverAt = b.startEntries(p, r.own[:1], r.own[1:], p.leftover)[0], p.leftover.step(0)
	r.norms = kernels.Vars(b.k, each(r.from, func(at builder.Value) builder.Value { return b.startNorm(p, at) }))
	b.all.Warp().Sync() // the second pass's first step overwrites the norms that it starts from
	return r
}

func (r producer) write(to buffer) {
	e := kernels.Get(r.lookAhead)
	xy := r.rotated(0, r.rotated(1, e[0], e[1]), r.rotated(1, e[2], e[3]))
	cos, sin, after := r.choose(jacobi.Gram{XX: r.norms[0].Get(), YY: r.norms[1].Get(), XY: xy})
	repeatable(to.entries).Store(r.leftoverAt, r.leftover)
	repeatable(to.rough).StoreVec(r.pair.Mul(2), cos, sin)
	repeatable(to.norms).Store(r.own[0], after.XX)
	repeatable(to.norms).Store(r.own[1], after.YY)
	r.leftover.Set(0)
}

func (r producer) read(from buffer) {
	for i, at := range r.from {
		r.norms[i].Set(from.norms.Load(at))
		r.last[i].load(from, r.ordering.pairAt(at))
	}
	kernels.Set(r.lookAhead, each(r.lookAheadAt, func(at builder.Value) builder.Value { return from.entries.Load(at) }))
}

// rotated applies its last rotation to the pair's ith column: x is its entry, and opposite that of the column it was paired with.
func (r producer) rotated(i int, x, opposite builder.Value) builder.Value {
	cos, sin := r.last[i].cos.Get(), r.last[i].sin.Get()
	return r.ordering.side(r.from[i]).Eq(0).Select(sin.Neg(), sin).MulAdd(opposite, cos.Mul(x))
}

// choose returns the rough rotation that makes two columns orthogonal, and their new squared norms. Once a
// panel pair needs any rotation, it gets them down to the rounding errors, far below the tolerance.
func (b *block) choose(g jacobi.Gram) (cos, sin builder.Value, after jacobi.Gram) {
	// Up to signs, the point (x, y) is (YY - XX, 2·XY) times a unit, and its angle is twice the rotation's.
	// Any unit near the inverse of the larger squared norm keeps x² and y² in range.
	unit := ieee.FromTopWord(b.k, b.t, ieee.TopWord(g.XX).Max(ieee.TopWord(g.YY)).Neg().Add(2*ieee.TopWordOf(b.t, 1)))
	difference := g.YY.Sub(g.XX)
	x, y := difference.Abs().Mul(unit), unit.Add(unit).CopySign(difference).Mul(g.XY)
	inverse := y.MulAdd(y, x.Mul(x)).ApproxRsqrt()
	cosSquared, sinCos := x.Mul(0.5).MulAdd(inverse, 0.5), y.Mul(0.5).Mul(inverse)
	secant := cosSquared.ApproxRsqrt()

	// The norms change by tan·xy, whose error is small against xy. So those of a cluster stay apart.
	sin, moved, needed := sinCos.Mul(secant), g.XY.Mul(secant), g.Oblique(b.floor, 2*b.t.Epsilon())
	after = jacobi.Gram{XX: needed.Select(sin.MulSub(moved, g.XX), g.XX), YY: needed.Select(sin.MulAdd(moved, g.YY), g.YY)}
	return needed.Select(cosSquared.Mul(secant), 1), needed.Select(sin, 0), after
}

// roughRotation has a cosine and a sine of some 20 bits, which is enough for G.
type roughRotation struct{ cos, sin builder.Var }

func (b *block) identity() roughRotation { return roughRotation{b.k.Var(b.t, 1), b.k.Var(b.t, 0)} }

func (r roughRotation) load(from buffer, pair builder.Value) {
	kernels.Set([]builder.Var{r.cos, r.sin}, from.rough.LoadVec(pair.Mul(2), 2))
}

func (r roughRotation) apply(x, y builder.Value) (_, _ builder.Value) {
	return r.sin.Get().MulSub(y, r.cos.Get().Mul(x)), r.sin.Get().MulAdd(x, r.cos.Get().Mul(y))
}

// exact returns a rotation by about the same angle that is orthogonal to full precision.
func (r roughRotation) exact() jacobi.Rotation {
	halfTan := r.sin.Get().Mul(r.cos.Get().Add(1).ApproxRecip())
	return jacobi.Rotation{Sin: halfTan.Add(halfTan).Mul(ieee.Recip(halfTan.MulAdd(halfTan, 1))), HalfTan: halfTan}
}
