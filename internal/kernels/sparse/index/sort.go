package index

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// One pass of a radix sort is CountDigits, a prefix sum of the counts, and
// SortByDigit. A block owns a tile of the keys and each warp a contiguous part of
// it, which it goes through in order: so equal digits keep their order.

const (
	// DigitBits is how many bits of the keys one pass sorts by.
	DigitBits = 8
	// Digits is the number of counts for each block. A thread looks after one.
	Digits = 1 << DigitBits

	keysPerLane = 8
	sortTile    = keysPerLane * Threads
)

// SortCounts returns how many counts pass from [CountDigits] to [SortByDigit], for that many keys.
func SortCounts(keys int) int { return Digits * kernels.CeilDiv(keys, sortTile) }

// heldKey is one of a lane's keys.
type heldKey struct {
	index, key, digit builder.Value
	exists            builder.Pred
}

// countDigits loads the lane's keys, and counts digit d of warp w into byWarp[w][d].
// It also returns the block's place in counts for the thread's digit.
func countDigits(k *builder.Kernel, summary string) (held []heldKey, byWarp, counted builder.Ptr) {
	k.Doc(summary, "ceil(count / 2048) x 1 x 1 blocks")
	k.RequireThreads(Threads)
	count, shift := k.Param("count", ptx.S32, "number of keys"), k.Param("shift", ptx.S32, "the digit is the 8 bits from this one up")
	keys := k.Ptr("keys", ptx.S32, "none negative")
	counts := k.Ptr("counts", ptx.S32, "256 x blocks: a row for each digit")

	first := k.BlockID(builder.X).MulAdd(sortTile, k.Warp().MulAdd(keysPerLane*builder.WarpSize, k.Lane()))
	held = kernels.Unroll(keysPerLane, func(i int) heldKey {
		index := first.Add(i * builder.WarpSize)
		exists := index.Lt(count)
		key := keys.When(exists).Load(index)
		return heldKey{index, key, key.Shr(shift).And(Digits - 1), exists}
	})
	byWarp = k.Shared("by_warp", ptx.S32, warps*Digits)
	for w := range warps {
		byWarp.At(k.ThreadID()).Store(w*Digits, 0)
	}
	k.Barrier()
	for _, h := range held {
		byWarp.Offset(k.Warp(), Digits).When(h.exists).AtomicAdd(h.digit, 1)
	}
	k.Barrier()
	return held, byWarp, counts.Offset(k.ThreadID(), k.GridSize(builder.X)).At(k.BlockID(builder.X))
}

// CountDigits starts a pass of the sort.
type CountDigits struct{}

// Name implements [kernels.Variant].
func (CountDigits) Name() string { return "sparse-count-digits" }

// Write implements [kernels.Variant].
func (CountDigits) Write(k *builder.Kernel, _ ptx.Class) {
	_, byWarp, counted := countDigits(k, "Counts how many keys of each block have each digit.")
	counted.Store(0, kernels.Sum(kernels.Unroll(warps, func(w int) builder.Value { return byWarp.At(k.ThreadID()).Load(w * Digits) })...))
}

// SortByDigit ends a pass of the sort.
type SortByDigit struct{}

// Name implements [kernels.Variant].
func (SortByDigit) Name() string { return "sparse-sort-by-digit" }

// Write implements [kernels.Variant].
func (SortByDigit) Write(k *builder.Kernel, _ ptx.Class) {
	held, byWarp, counted := countDigits(k, "Sorts keys and their labels stably by one digit, given the prefix sums of sparse_count_digits.")
	labels := k.Ptr("labels", ptx.S32, "one for each key, or null for its index")
	sortedKeys, sortedLabels := k.Ptr("sorted_keys", ptx.S32, "written"), k.Ptr("sorted_labels", ptx.S32, "written")
	label := kernels.Unroll(keysPerLane, func(i int) builder.Value { return Follow(labels.When(held[i].exists), held[i].index) })

	k.Comment("Turn each count into where the warp's next key with that digit goes.")
	start := counted.Load(0)
	for w := range warps {
		cell := byWarp.At(k.ThreadID()).At(w * Digits)
		count := cell.Load(0)
		cell.Store(0, start)
		start = start.Add(count)
	}
	k.Barrier()

	k.Comment("Lanes with the same digit take consecutive places. Absent keys come last, and displace none.")
	next, lanesBelow := byWarp.Offset(k.Warp(), Digits), k.Const(ptx.U32, 1).Shl(k.Lane()).Sub(1)
	for i, h := range held {
		alike := k.Match(h.digit)
		rank := alike.And(lanesBelow).OnesCount()
		place := next.Load(h.digit).Add(rank)
		k.SyncWarp()
		next.When(rank.Eq(0)).Store(h.digit, place.Add(alike.OnesCount()))
		k.SyncWarp()
		sortedKeys.When(h.exists).Store(place, h.key)
		sortedLabels.When(h.exists).Store(place, label[i])
	}
}
