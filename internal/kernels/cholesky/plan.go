package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Problem is a batch of matrices of order N, which is not empty.
type Problem struct {
	DType     ptx.Type
	Batch, N  int
	ByColumns bool // whether the neighbours in a column of L lie closer than those in a row
	Zeros     bool // whether to write zeros above L's diagonal
}

// Plan plans the one launch, whose operands are a, l, info and status. The last two may be nil.
func (p Problem) Plan(card tuning.Card) kernels.Plan {
	if p.N <= MaxSmall {
		return kernels.NewPlan(Small{p.DType, smallSize(p.N)}, "batch", p.Batch, "n", p.N, "zeros", p.Zeros)
	}
	table := tuning.Cholesky.For(card)
	if p.suitsMedium(card, table) {
		return kernels.NewPlan(Medium{p.DType}, "batch", p.Batch, "n", p.N, "zeros", p.Zeros)
	}
	v, span := Tiled{p.DType, kernels.NoTrans, minHeight}, 1
	if p.ByColumns {
		v.Trans = kernels.Transposed
	}
	if p.N > table.LargeOrder.Of(p.DType) {
		v.Height = maxHeight(card.Class, p.DType)
	}
	if p.N > table.PairedOrder.Of(p.DType) && v.Height == minHeight {
		span = 2
	}
	return kernels.NewPlan(v, "batch", p.Batch, "n", p.N, "zeros", p.Zeros, "span", span)
}

// suitsMedium reports whether [Medium] is faster than [Tiled]. That has the lower latency,
// and the greater speed where the order nearly fills more than one of its tiles.
func (p Problem) suitsMedium(card tuning.Card, table *tuning.CholeskyRows) bool {
	members, blocks := table.MediumBatch.Of(p.DType)*card.Multiprocessors, table.MediumBlocks.Of(p.DType)
	if p.N > minHeight && p.N <= table.RaggedOrder {
		members = card.Multiprocessors / table.RaggedShare
	}
	if p.Batch > table.LongBatch*card.Multiprocessors {
		blocks = table.LongBlocks.Of(p.DType)
	}
	return p.Batch > members && card.BlocksWithShared(packedBytes(p.DType, p.N)) >= blocks &&
		(p.N <= minHeight || kernels.RoundUp(p.N, minHeight)-p.N >= panelCols)
}
