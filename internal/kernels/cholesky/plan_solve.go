package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// PlanSolve plans a [SmallSolve] for a batch that is not empty, if that beats two triangular solves.
func PlanSolve(card tuning.Card, t ptx.Type, batch, n, cols int) (kernels.Plan, bool) {
	return kernels.NewPlan(SmallSolve{t, smallSize(n)}, "batch", batch, "n", n, "cols", cols),
		n <= maxSmallSolve(t) && cols <= tuning.Definite.For(card).SmallColumns.Of(t)
}

// PlanInverse plans the inverses of a batch that is not empty in one launch, if that beats a solve and a product.
func PlanInverse(card tuning.Card, t ptx.Type, batch, n int) (kernels.Plan, bool) {
	if n <= maxSmallInverse(t) {
		return kernels.NewPlan(SmallInverse{t, smallSize(n)}, "batch", batch, "n", n), true
	}
	table := tuning.Definite.For(card)
	return kernels.NewPlan(MediumInverse{t}, "batch", batch, "n", n),
		n <= table.LoneOrder.Of(t) || card.FilledBy(batch) && n <= table.BatchOrder.Of(t) && card.BlocksWithShared(packedBytes(t, n)) > 1
}

// InverseStrip returns how many columns of a larger inverse to work on at a time. Each
// strip leaves out the zeros beyond it, so more strips do less arithmetic, in more launches.
func InverseStrip(card tuning.Card, t ptx.Type, batch, n int) int {
	const wholeTiles = 32 // of the triangular solves
	table := tuning.Definite.For(card)
	width := max(kernels.CeilDiv(n, table.Strips.Of(t)), kernels.CeilDiv(table.FillingColumns.Of(t), batch))
	return min(n, kernels.RoundUp(width, wholeTiles))
}

// PlanNorm plans a [HermitianNorm] of a batch that is not empty.
func PlanNorm(t ptx.Type, batch, n int) kernels.Plan {
	warpRows := 4
	if n <= MaxSmall {
		warpRows = builder.WarpSize
	}
	return kernels.NewPlan(HermitianNorm{t}, "batch", batch, "n", n, "warp_rows", warpRows)
}
