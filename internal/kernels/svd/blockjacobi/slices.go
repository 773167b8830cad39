package blockjacobi

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// The slices of a pair poll each other's sums, as in a mailbox. Nothing orders the
// emptying of a slot before the next poll, so instead the lowest bit of a sum
// tells odd rounds from even ones. The sums only choose angles, and can spare it.

// sent returns the places of the thread's sums in a slice. The same thread owns the same elements in all of them.
func (b *block) sent(slice builder.Value) []builder.Ptr {
	vector := kernels.VectorLength(b.t)
	first := b.partial.As(ieee.BitsType(b.t)).Ordered(ptx.Relaxed, ptx.GPU).Offset(slice, b.width*b.width).Offset(b.k.ThreadID(), vector)
	return kernels.Unroll(b.width*b.width/b.threads/vector, func(i int) builder.Ptr { return first.At(i * vector * b.threads) })
}

// send publishes the thread's sums in a round.
func (b *block) send(round builder.Value, sum func(i int) builder.Value) {
	vector, bits := kernels.VectorLength(b.t), ieee.BitsType(b.t)
	for i, to := range b.sent(b.slice) {
		to.StoreVec(0, kernels.Unroll(vector, func(e int) builder.Value {
			return sum(i*vector + e).Convert(b.t).Bitcast(bits).And(-2).Or(round.And(1).Convert(bits))
		})...)
	}
}

// clearSlices leaves sums of a round 0, which the first round will not take for its own.
func (b *block) clearSlices() {
	b.k.If(b.slices.Gt(1), func() {
		b.send(b.k.Const(ptx.S32, 0), func(int) builder.Value { return b.k.Const(b.t, 0) })
		b.meet()
	})
}

// addSlices replaces the sums by their totals over the pair's slices. Rounds count from 1.
func (b *block) addSlices(product tile.Registers, round builder.Value) {
	const mostSums = 64 // that a thread polls at once
	k, sums := b.k, slices.Concat(product.Vars()...)
	together := min(mostSlices, mostSums/len(sums))
	b.send(round, func(i int) builder.Value { return sums[i].Get() })
	totals := kernels.Filled(k, b.t, len(sums), 0)
	k.For(0, b.slices, together, func(first builder.Value) {
		for i, v := range b.receive(round, first, together) {
			totals[i%len(sums)].Set(v.Add(totals[i%len(sums)]))
		}
	})
	for i, sum := range sums {
		sum.Set(totals[i].Get().Convert(sum.Get().Type()))
	}
}

// receive waits for the thread's sums from count slices. Those past the last give zeros.
func (b *block) receive(round, first builder.Value, count int) []builder.Value {
	k, bits := b.k, ieee.BitsType(b.t)
	received := kernels.Filled(k, bits, count*b.width*b.width/b.threads, 0)
	k.Loop(func() {
		var all []builder.Value
		stale := k.Const(ptx.S32, 0)
		for s := range count {
			exists, differs := first.Add(s).Lt(b.slices), k.Const(ptx.S32, 0)
			for _, from := range b.sent(first.Add(s)) {
				for _, v := range from.When(exists).LoadVec(0, kernels.VectorLength(b.t)) {
					all, differs = append(all, v), v.Convert(ptx.S32).Xor(round).Or(differs)
				}
			}
			stale = exists.Select(differs, 0).Or(stale)
		}
		kernels.Set(received, all)
		k.BreakIf(k.All(stale.And(1).Eq(0)))
	})
	return kernels.Unroll(len(received), func(i int) builder.Value { return received[i].Get().And(-2).Bitcast(b.t) })
}
