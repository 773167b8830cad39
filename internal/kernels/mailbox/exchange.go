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

// Reader is [Await] in two halves, so that other work can hide the trip to the
// L2 cache, and for vectors of slots that need not be adjacent. A whole warp uses it together.
type Reader struct {
	k      *builder.Kernel
	t      ptx.Type
	length int
	bits   []builder.Var
}

// NewReader returns a reader for the given number of vectors of that length.
func NewReader(k *builder.Kernel, t ptx.Type, vectors, length int) Reader {
	return Reader{k, t, length, kernels.Unroll(vectors*length, func(int) builder.Var { return k.Var(signedOf(t), 0) })}
}

// Start reads the vectors once, whether they are published or not.
func (r Reader) Start(vectors ...builder.Ptr) {
	for i, first := range vectors {
		for j, bits := range relaxed(first).As(signedOf(r.t)).LoadVec(0, r.length) {
			r.bits[i*r.length+j].Set(bits)
		}
	}
}

// Finish returns the values of the vectors that Start was last given. While the
// warp lacks one, it calls pause, which may be nil, and reads them again.
func (r Reader) Finish(pause func(), vectors ...builder.Ptr) []builder.Value {
	k := r.k
	polls := k.Var(ptx.S32, 0)
	k.While(func() builder.Pred {
		bits := kernels.Unroll(len(r.bits), func(i int) builder.Value { return r.bits[i].Get() })
		return k.Any(highestMark(r.t, bits).Eq(uint32(math.MaxUint32)))
	}, func() {
		if pause != nil {
			pause()
		}
		r.Start(vectors...)
		polls.Set(polls.Get().Add(1))
		k.TrapIf(polls.Get().Eq(patience))
	})
	return kernels.Unroll(len(r.bits), func(i int) builder.Value { return r.bits[i].Get().Bitcast(r.t) })
}

// AwaitAsWarp is [AwaitAll] for vectors, with the values in one list. The lanes
// leave it together, so warp operations after it need not check for divergence.
func AwaitAsWarp(k *builder.Kernel, length int, vectors ...builder.Ptr) []builder.Value {
	r := NewReader(k, vectors[0].Elem(), len(vectors), length)
	r.Start(vectors...)
	return r.Finish(nil, vectors...)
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
