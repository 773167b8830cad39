package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// runRounds works on one member until a whole sweep has found no cosine above the tolerance, or the sweeps
// run out, and returns whether it was the former. The panel pairs of a round have no column in
// common, and are dealt out to the member's blocks, which meet after each round.
//
// lastChange, in global memory, is the count of rounds up to the last that found one. A block that
// runs ahead may raise it while another reads it, but only when the rounds go on for both.
func (b *block) runRounds(sweeps builder.Value, lastChange builder.Ptr) builder.Pred {
	k, rounds := b.k, b.roundsInSweep()
	count, unchanged, round := k.Var(ptx.S32, 0), k.Var(ptx.S32, 0), k.Var(ptx.S32, 0)
	firstPair, pairsAtOnce := b.rank.Div(b.splits), b.blocks.Div(b.splits)
	k.While(func() builder.Pred { return k.All(unchanged.Get().Lt(rounds).And(count.Get().Lt(sweeps.Mul(rounds)))) }, func() {
		count.Set(count.Get().Add(1))
		k.For(firstPair, b.panels.Shr(1), pairsAtOnce, func(index builder.Value) {
			p := b.panelPairOf(round.Get(), index)
			gram := b.formGram(p, count.Get())
			oblique, rough := b.testCosines(gram)
			lastChange.When(k.Any(oblique).And(k.Lane().Eq(0))).Store(0, count)
			k.ContinueIf(k.All(k.BarrierCount(rough).Eq(0)))

			tiles := b.startTiles(p, tile.RightFactor(b.class, b.t, b.width, b.width), b.up) // to arrive during the inner sweep
			b.innerSweep()
			b.sortColumns()
			b.update(p, tiles)
		})
		round.Set(kernels.Wrap(round.Get().Add(1), rounds))
		b.memberBarrier()
		// unchanged is an upper bound on the rounds since the last that found one. It is made exact only when it would end the loop.
		unchanged.Set(unchanged.Get().Add(1))
		k.If(unchanged.Get().Ge(rounds), func() { unchanged.Set(count.Get().Sub(lastChange.Load(0))) })
	})
	return unchanged.Get().Ge(rounds)
}

// panelPair is the numbers of two panels, the lower first.
type panelPair [2]builder.Value

// roundsInSweep returns the number of panels if that is odd, and otherwise one less.
func (b *block) roundsInSweep() builder.Value { return b.panels.Sub(1).Or(1) }

// panelPairOf returns a pair of the round-robin ordering. The numbers of its panels add up to the round's,
// modulo the rounds in a sweep. The panel left over meets the last, or sits out if the number of panels is odd.
func (b *block) panelPairOf(round, index builder.Value) panelPair {
	last, index := b.roundsInSweep(), index.Add(b.panels.And(1))
	middle := round.And(1).MulAdd(last, round).Shr(1)
	one, other := kernels.Wrap(middle.Add(index), last), index.Eq(0).Select(last, kernels.Wrap(middle.Add(last).Sub(index), last))
	return panelPair{one.Min(other), one.Max(other)}
}

// memberBarrier waits for all the member's blocks, and orders their accesses to global memory.
// The wait ends because the launch is cooperative, so that they all run, and all take the same rounds.
func (b *block) memberBarrier() {
	k := b.k
	b.all.Sync()
	k.If(b.blocks.Gt(1), func() {
		b.expected.Set(b.blocks.Add(b.expected))
		b.arrivals.Ordered(ptx.Release, ptx.GPU).When(k.ThreadID().Eq(0)).AtomicAdd(0, 1)
		// Another warp polls, so that it need not wait for the addition.
		b.inWarps(1, 1, func() { mailbox.AwaitCountAsWarp(k, b.arrivals, b.expected.Get()) })
	})
	b.all.Sync()
}

// inWarps runs body in count warps from the first on.
func (b *block) inWarps(first, count int, body func()) {
	b.k.If(b.k.All(b.k.Warp().Ge(first).And(b.k.Warp().Lt(first+count))), body)
}
