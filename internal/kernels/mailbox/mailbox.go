// Package mailbox passes values between the blocks of one kernel.
//
// A slot is all ones until its value is published, and readers poll the value
// itself: that takes one trip to the L2 cache, where a flag and then the value
// take three. The memory is the stream's (launch.Mailbox), so the kernel must
// empty every slot again once nobody can read it any more.
//
// Blocks start in no promised order. One may wait only for a block that is
// known to run: one with a lower [Ticket], or any in a cooperative launch.
package mailbox

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// patience is how often a slot is polled before the kernel traps, so that a
// mistake cannot hang the card. It comes to a minute or more.
const patience = 1 << 28

func signedOf(t ptx.Type) ptx.Type {
	if t.Size() == 4 {
		return ptx.S32
	}
	return ptx.S64
}

func relaxed(slot builder.Ptr) builder.Ptr { return slot.Ordered(ptx.Relaxed, ptx.GPU) }

// Ticket returns how many blocks of the grid started before this one. It counts
// in a 32-bit slot, which it leaves empty, and holds a barrier.
func Ticket(k *builder.Kernel, slot builder.Ptr) builder.Value {
	counter, drawn := slot.As(ptx.S32), k.Shared("ticket", ptx.S32, 1)
	k.If(k.ThreadID().Eq(0), func() {
		ticket := counter.AtomicAdd(0, 1).Add(1) // an empty slot holds -1
		drawn.Store(0, ticket)
		Empty(counter.When(ticket.Eq(k.GridSize(builder.X).Sub(1))))
	})
	k.Barrier()
	return drawn.Load(0)
}

// Publish puts v into a slot. Any float may be sent, but no integer -1.
func Publish(slot builder.Ptr, v builder.Value) {
	if v.Type().IsFloat() {
		v = Sendable(v)
	}
	relaxed(slot).Store(0, v)
}

// Empty makes a slot ready for the next kernel.
func Empty(slot builder.Ptr) { relaxed(slot).As(signedOf(slot.Elem())).Store(0, -1) }

// Await waits until the n slots from first on are published, and returns their
// values. With n > 1 it reads vectors, so first must be aligned for them.
// Threads that first's When excludes get zeros at once.
func Await(k *builder.Kernel, first builder.Ptr, n int) []builder.Value {
	return AwaitAll(k, n, first)[0]
}

// AwaitAll is [Await] for several runs of n slots of one type, which it polls together.
func AwaitAll(k *builder.Kernel, n int, firsts ...builder.Ptr) [][]builder.Value {
	t := firsts[0].Elem()
	width := min(n, kernels.VectorLength(t))
	received := kernels.Unroll(n*len(firsts), func(int) builder.Var { return k.Var(signedOf(t), 0) })
	polls := k.Var(ptx.S32, 0)
	k.Loop(func() {
		var bits []builder.Value
		for _, first := range firsts {
			for i := 0; i < n; i += width {
				bits = append(bits, relaxed(first).As(signedOf(t)).LoadVec(i, width)...)
			}
		}
		for i, b := range bits {
			received[i].Set(b)
		}
		k.BreakIf(highestMark(t, bits).Ne(uint32(math.MaxUint32)))
		polls.Set(polls.Get().Add(1))
		k.TrapIf(polls.Get().Eq(patience))
	})
	values := kernels.Unroll(len(received), func(i int) builder.Value { return received[i].Get().Bitcast(t) })
	return slices.Collect(slices.Chunk(values, n))
}

// highestMark returns a U32 that is all ones just if one of the slots, which
// hold the bits of a t, is empty. A tree of maxima is quicker than a chain of comparisons.
func highestMark(t ptx.Type, slots []builder.Value) builder.Value {
	if half := len(slots) / 2; half > 0 {
		return highestMark(t, slots[:half]).Max(highestMark(t, slots[half:]))
	}
	if t.Size() == 4 {
		return slots[0].Bitcast(ptx.U32)
	}
	low, high := slots[0].Split()
	if t.IsFloat() {
		return high // no published float has those bits
	}
	return low.And(high)
}
