package mailbox

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// AwaitAll polls runs of n slots of one type together until all are published, and returns
// their values. With n > 1 it reads vectors, so each first must be aligned for them.
// Threads that a first's When excludes get zeros.
//
// It is a warp operation. Lanes that left the loop one by one would not be sure
// to meet again, and the shuffles after it would take a much slower path.
func AwaitAll(k *builder.Kernel, n int, firsts ...builder.Ptr) [][]builder.Value {
	t := firsts[0].Elem()
	width := min(n, kernels.VectorLength(t))
	received := kernels.Filled(k, bitsType(t), n*len(firsts)*t.Parts(), 0)
	k.Loop(func() {
		var bits []builder.Value
		for _, first := range firsts {
			for i := 0; i < n; i += width {
				bits = append(bits, loadBits(first.At(i), width)...)
			}
		}
		kernels.Set(received, bits)
		k.BreakIf(k.All(highestMark(t, bits).Ne(uint32(math.MaxUint32))))
	})
	return slices.Collect(slices.Chunk(fromBits(t, kernels.Get(received)), n))
}

// AwaitAsWarp is [AwaitAll] for vectors of the given length, with the values in one list.
func AwaitAsWarp(k *builder.Kernel, length int, vectors ...builder.Ptr) []builder.Value {
	return Request(k, length, vectors...)()
}

// Request is [AwaitAsWarp] in two halves, so that other work can hide the trip
// to the L2 cache. It reads the vectors once, and await does the rest.
func Request(k *builder.Kernel, length int, vectors ...builder.Ptr) (await func() []builder.Value) {
	t := vectors[0].Elem()
	slots := kernels.Filled(k, bitsType(t), len(vectors)*length*t.Parts(), 0)
	read := func() {
		for i, first := range vectors {
			kernels.Set(slots[i*length*t.Parts():], loadBits(first, length))
		}
	}
	read()
	return func() []builder.Value {
		k.While(func() builder.Pred {
			return k.Any(highestMark(t, kernels.Get(slots)).Eq(uint32(math.MaxUint32)))
		}, read)
		return fromBits(t, kernels.Get(slots))
	}
}

// highestMark returns a U32 that is all ones just if one of the slots, which
// hold the bits of a t or of its parts, is empty. A tree of maxima is quicker than a chain of comparisons.
func highestMark(t ptx.Type, slots []builder.Value) builder.Value {
	if half := len(slots) / 2; half > 0 {
		return highestMark(t, slots[:half]).Max(highestMark(t, slots[half:]))
	}
	if t.Real().Size() == 4 {
		return slots[0].Bitcast(ptx.U32)
	}
	low, high := slots[0].Split()
	if t.Real().IsFloat() {
		return high // no published float has those bits
	}
	return low.And(high)
}
