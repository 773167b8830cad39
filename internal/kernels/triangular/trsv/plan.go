package trsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Problem is a batch of systems that is not empty.
type Problem struct {
	DType    ptx.Type
	Diag     kernels.Diag
	Conj     bool // whether A is conjugated
	Batch, N int
}

func plan[V kernels.Variant](v V, p Problem) kernels.Plan {
	return kernels.NewPlan(v, "batch", p.Batch, "n", p.N, "conj", p.Conj)
}

// InWarps plans for lower triangles that are small or many, so that each takes a warp or less, or reports that they are neither.
// Against a block for each tile's rows a warp is slow, so the larger the order the more systems it takes. Small orders would leave half of one idle.
func (p Problem) InWarps(card tuning.Card) (_ kernels.Plan, ok bool) {
	switch many := p.suitsBatched(card); {
	case !many && p.N <= maxSmall(p.DType):
		return plan(Small{p.DType, p.Diag, max(minSmall, kernels.CeilPow2(p.N))}, p), true
	case many || p.N <= side:
		return plan(Batched{p.DType, p.Diag}, p), true
	}
	return kernels.Plan{}, false
}

func (p Problem) suitsBatched(card tuning.Card) bool {
	orderPerWarp := tuning.Trsv.For(card).OrderPerWarp.Of(p.DType)
	return p.N > side/2 && p.Batch > card.Multiprocessors && p.Batch*orderPerWarp >= p.N*card.Multiprocessors
}

// RowMajor plans for triangles whose rows are contiguous, or those of their transposes.
func (p Problem) RowMajor(uplo kernels.Uplo, trans kernels.Trans) kernels.Plan {
	return plan(RowMajor{p.DType, uplo, trans, p.Diag}, p)
}

// Strided plans for lower triangles with any strides.
func (p Problem) Strided() kernels.Plan { return plan(Strided{p.DType, p.Diag}, p) }
