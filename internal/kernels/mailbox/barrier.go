package mailbox

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// BarrierBytes is the room of a [Barrier] in the mailbox.
const BarrierBytes = 256

// Barrier is where some blocks of a cooperative launch meet, any number of times. It orders their accesses to
// global memory. Every thread of those blocks, which have two warps or more, must make each call.
type Barrier struct {
	k        *builder.Kernel
	arrivals builder.Ptr
	blocks   builder.Value
	expected builder.Var
}

// NewBarrier returns the barrier of that many blocks, which counts in the [BarrierBytes] from slots on.
func NewBarrier(k *builder.Kernel, slots builder.Ptr, blocks builder.Value) Barrier {
	return Barrier{k, slots.As(ptx.S32), blocks, k.Var(ptx.S32, -1)} // an empty slot holds -1
}

// Arrive releases the block's writes. Work that needs nothing from other blocks may come between it and [Barrier.Wait].
func (b Barrier) Arrive() {
	b.k.Barrier()
	b.expected.Set(b.blocks.Add(b.expected))
	b.arrivals.Ordered(ptx.Release, ptx.GPU).When(b.k.ThreadID().Eq(0)).AtomicAdd(0, 1)
}

// Wait waits until all the blocks have arrived. The warp that polls is not the one that counts, so it need not wait for the addition.
func (b Barrier) Wait() {
	b.k.If(b.k.All(b.k.Warp().Eq(1)), func() { AwaitCountAsWarp(b.k, b.arrivals, b.expected.Get()) })
	b.k.Barrier()
}

// Close leaves the slots empty once all the blocks have called it, and returns true in the last of them.
func (b Barrier) Close() builder.Pred {
	last := LastToLeave(b.k, b.arrivals.At(1), b.blocks)
	Empty(b.arrivals.When(last.And(b.k.ThreadID().Eq(0))))
	return last
}
