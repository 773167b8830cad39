package blockjacobi

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// With blocks to spare, the Gram product is split-K: several blocks share the rows of a panel pair,
// and each has just one panel pair in a round. Each publishes its partial sums in global memory,
// and polls those of all. It publishes before it polls, so none can wait for ever, and the
// barrier that ends the round keeps it from overwriting sums that another has yet to read.
//
// Package mailbox tells that a value has arrived by its slot not being empty. Such slots would
// have to be emptied between rounds, at the price of another barrier. Instead the lowest bit
// of each sum is the parity of its round, which tells it from the last round's. G can spare that bit.
// The parts of a complex entry are two sums.

func (b *block) ownSums() int { return b.width * b.width / b.threads * b.t.Size() / b.t.Real().Size() }

// slots returns the vectors that hold the thread's sums in a split. A thread has the same entries of G in every split.
func (b *block) slots(split builder.Value) []builder.Ptr {
	vector := kernels.VectorLength(b.t.Real())
	first := b.partial.As(ieee.BitsType(b.t.Real())).Ordered(ptx.Relaxed, ptx.GPU).Offset(split, b.ownSums()*b.threads).Offset(b.k.ThreadID(), vector)
	return kernels.Unroll(b.ownSums()/vector, func(i int) builder.Ptr { return first.At(i * vector * b.threads) })
}

func (b *block) publish(roundCount builder.Value, sum func(i int) builder.Value) {
	vector, bits := kernels.VectorLength(b.t.Real()), ieee.BitsType(b.t.Real())
	for i, to := range b.slots(b.split) {
		to.StoreVec(0, kernels.Unroll(vector, func(e int) builder.Value {
			return sum(i*vector + e).Convert(b.t.Real()).Bitcast(bits).And(-2).Or(roundCount.And(1).Convert(bits))
		})...)
	}
}

// resetPartial publishes for a round 0, so that round 1 takes nothing older for its own.
func (b *block) resetPartial() {
	b.k.If(b.splits.Gt(1), func() {
		b.publish(b.k.Const(ptx.S32, 0), func(int) builder.Value { return b.k.Const(b.t.Real(), 0) })
		b.memberBarrier()
	})
}

// addSplits replaces the partial sums by their totals, which every split adds in the same order.
func (b *block) addSplits(g tile.Registers, roundCount builder.Value) {
	const mostSums = 64 // that a thread polls at once
	k, entries := b.k, slices.Concat(g.Vars()...)
	var sums []builder.Value
	for _, entry := range entries {
		sums = append(sums, entry.Get().Parts()...)
	}
	together := min(mostSplits, mostSums/len(sums))
	b.publish(roundCount, func(i int) builder.Value { return sums[i] })
	totals := kernels.Filled(k, b.t.Real(), len(sums), 0)
	k.For(0, b.splits, together, func(first builder.Value) {
		for i, v := range b.await(roundCount, first, together) {
			totals[i%len(sums)].Set(v.Add(totals[i%len(sums)]))
		}
	})
	parts := len(sums) / len(entries)
	for i, entry := range entries {
		entry.Set(builder.FromParts(kernels.Get(totals[i*parts : (i+1)*parts])...).Convert(g.Type()))
	}
}

// await polls the thread's sums from count splits until the whole warp has its own. Splits past the last give zeros.
func (b *block) await(roundCount, first builder.Value, count int) []builder.Value {
	k := b.k
	received := kernels.Filled(k, ieee.BitsType(b.t.Real()), count*b.ownSums(), 0)
	k.Loop(func() {
		var all []builder.Value
		stale := k.Const(ptx.S32, 0)
		for s := range count {
			exists, differs := first.Add(s).Lt(b.splits), k.Const(ptx.S32, 0)
			for _, from := range b.slots(first.Add(s)) {
				for _, v := range from.When(exists).LoadVec(0, kernels.VectorLength(b.t.Real())) {
					all, differs = append(all, v), v.Convert(ptx.S32).Xor(roundCount).Or(differs)
				}
			}
			stale = exists.Select(differs, 0).Or(stale)
		}
		kernels.Set(received, all)
		k.BreakIf(k.All(stale.And(1).Eq(0)))
	})
	return kernels.Unroll(len(received), func(i int) builder.Value { return received[i].Get().And(-2).Bitcast(b.t.Real()) })
}
