package mailbox

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Sendable gives a NaN a payload that an empty slot does not have. Sums, products
// and quotients of such floats are sendable too.
func Sendable(v builder.Value) builder.Value { return v.IsNaN().Select(math.NaN(), v) }

// PublishVec is [Publish] for the slots from first on, in one access. Floats must be [Sendable] already.
func PublishVec(first builder.Ptr, values ...builder.Value) { relaxed(first).StoreVec(0, values...) }

// AwaitAsWarp is [AwaitAll] for vectors of the given length, with the values in one list.
// The lanes leave it together, so warp operations after it need not check for divergence.
func AwaitAsWarp(k *builder.Kernel, length int, vectors ...builder.Ptr) []builder.Value {
	return Request(k, length, vectors...)()
}

// Request is [AwaitAsWarp] in two halves, so that other work can hide the trip
// to the L2 cache. It reads the vectors once, and await does the rest.
func Request(k *builder.Kernel, length int, vectors ...builder.Ptr) (await func() []builder.Value) {
	t := vectors[0].Elem()
	slots := kernels.Unroll(len(vectors)*length, func(int) builder.Var { return k.Var(signedOf(t), 0) })
	read := func() {
		for i, first := range vectors {
			for j, bits := range relaxed(first).As(signedOf(t)).LoadVec(0, length) {
				slots[i*length+j].Set(bits)
			}
		}
	}
	read()
	return func() []builder.Value {
		polls := k.Var(ptx.S32, 0)
		k.While(func() builder.Pred {
			bits := kernels.Unroll(len(slots), func(i int) builder.Value { return slots[i].Get() })
			return k.Any(highestMark(t, bits).Eq(uint32(math.MaxUint32)))
		}, func() {
			read()
			polls.Set(polls.Get().Add(1))
			k.TrapIf(polls.Get().Eq(patience))
		})
		return kernels.Unroll(len(slots), func(i int) builder.Value { return slots[i].Get().Bitcast(t) })
	}
}

// LastToLeave returns true in the last of that many blocks to call it, which may
// then empty what all of them have published. It counts in a 32-bit slot, which
// it leaves empty, and holds barriers.
func LastToLeave(k *builder.Kernel, slot builder.Ptr, blocks builder.Value) builder.Pred {
	counter, first := slot.As(ptx.S32), k.ThreadID().Eq(0)
	k.Barrier()
	left := counter.Ordered(ptx.AcquireRelease, ptx.GPU).When(first).AtomicAdd(0, 1).Add(2) // an empty slot holds -1
	last := first.And(left.Eq(blocks))
	Empty(counter.When(last))
	return k.BarrierCount(last).Gt(0)
}
