package index

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A prefix sum takes two launches. Each block owns one contiguous share of the
// data: Totals adds it up, and Scan starts from the totals of the shares before it.

const (
	scanRun       = 4 // consecutive elements that a thread takes at a time
	scanTile      = scanRun * Threads
	maxScanBlocks = 1024

	scanGrid = "ceil(count / share) x 1 x 1 blocks"
)

// ScanPlans plans both launches for count > 0 elements, and returns how many totals pass between them.
func ScanPlans(count int) (first, second kernels.Plan, totals int) {
	share := kernels.CeilDiv(count, maxScanBlocks*scanTile) * scanTile
	return kernels.NewPlan(Totals{}, "count", count, "share", share), kernels.NewPlan(Scan{}, "count", count, "share", share), kernels.CeilDiv(count, share)
}

// scanner is a block with its share of the data.
type scanner struct {
	k                    *builder.Kernel
	from, to             builder.Value
	data, totals, ofWarp builder.Ptr
}

func newScanner(k *builder.Kernel, summary string) scanner {
	k.Doc(summary, scanGrid)
	k.RequireThreads(Threads)
	count, share := k.Param("count", ptx.S32, "number of elements"), k.Param("share", ptx.S32, "elements that a block takes, a multiple of 1024")
	from := k.BlockID(builder.X).Mul(share)
	return scanner{
		k: k, from: from, to: from.Add(share).Min(count),
		data:   k.Ptr("data", ptx.S32, "the elements"),
		totals: k.Ptr("totals", ptx.S32, "the sum of each block's share"),
		ofWarp: k.Shared("of_warp", ptx.S32, warps),
	}
}

// prefix returns the sum of v over the threads before this one, and over the whole block.
// Its second barrier frees ofWarp for the next call.
func (s scanner) prefix(v builder.Value) (before, total builder.Value) {
	upTo := v
	for d := 1; d < builder.WarpSize; d *= 2 {
		upTo = upTo.Add(s.k.Lane().Ge(d).Select(upTo.ShuffleUp(d, builder.WarpSize), 0))
	}
	s.ofWarp.When(s.k.Lane().Eq(builder.WarpSize-1)).Store(s.k.Warp(), upTo)
	s.k.Barrier()
	sums := kernels.Unroll(warps, func(w int) builder.Value { return s.ofWarp.Load(w) })
	s.k.Barrier()
	before = upTo.Sub(v)
	for w, sum := range sums {
		before = before.Add(s.k.Warp().Gt(w).Select(sum, 0))
	}
	return before, kernels.Sum(sums...)
}

// sum returns the sum of values[from:to] to the whole block.
func (s scanner) sum(values builder.Ptr, from, to builder.Operand) builder.Value {
	own := s.k.Var(ptx.S32, 0)
	s.k.For(s.k.ThreadID().Add(from), to, Threads, func(i builder.Value) { own.Set(values.Load(i).Add(own)) })
	_, total := s.prefix(own.Get())
	return total
}

// Totals is the first half of a prefix sum.
type Totals struct{}

// Name implements [kernels.Variant].
func (Totals) Name() string { return "sparse-totals" }

// Write implements [kernels.Variant].
func (Totals) Write(k *builder.Kernel, _ ptx.Class) {
	s := newScanner(k, "Adds up each block's share of data into totals.")
	s.totals.When(k.ThreadID().Eq(0)).Store(k.BlockID(builder.X), s.sum(s.data, s.from, s.to))
}

// Scan is the second half of a prefix sum.
type Scan struct{}

// Name implements [kernels.Variant].
func (Scan) Name() string { return "sparse-scan" }

// Write implements [kernels.Variant].
func (Scan) Write(k *builder.Kernel, _ ptx.Class) {
	s := newScanner(k, "Replaces each element of data by the sum of those before it, given the totals of sparse_totals.")
	carried := k.Var(ptx.S32, s.sum(s.totals, 0, k.BlockID(builder.X)))
	k.For(s.from, s.to, scanTile, func(tile builder.Value) {
		first := k.ThreadID().MulAdd(scanRun, tile)
		at := kernels.Unroll(scanRun, func(i int) builder.Ptr { return s.data.At(first).At(i).When(first.Add(i).Lt(s.to)) })
		run := kernels.Unroll(scanRun, func(i int) builder.Value { return at[i].Load(0) })
		before, total := s.prefix(kernels.Sum(run...))
		before = before.Add(carried)
		for i, v := range run {
			at[i].Store(0, before)
			before = before.Add(v)
		}
		carried.Set(total.Add(carried))
	})
}
