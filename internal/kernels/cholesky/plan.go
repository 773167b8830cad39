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
	table, v, span := tuning.Cholesky.For(card), Tiled{p.DType, kernels.NoTrans, minHeight}, 1
	if p.ByColumns {
		v.Trans = kernels.Transposed
	}
	if p.N > table.TallOrder.Of(p.DType) {
		v.Height, span = maxHeight(card.Class, p.DType), table.Span.Of(p.DType)
	}
	return kernels.NewPlan(v, "batch", p.Batch, "n", p.N, "zeros", p.Zeros, "span", span)
}
