package trsm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Problem is a batch of lower triangular systems of order N with Cols right-hand sides, which is not empty.
type Problem struct {
	DType          ptx.Type
	Diag           kernels.Diag
	Batch, N, Cols int
}

// SuitsTrsv reports whether the columns are best solved for as so many vectors.
func (p Problem) SuitsTrsv(card tuning.Card) bool {
	table := tuning.Trsm.For(card)
	return p.Batch == 1 && p.N > table.VectorOrder.Of(p.DType) && p.Cols <= table.VectorCols.Of(p.DType) &&
		p.Cols*kernels.CeilDiv(p.N, Tile) <= table.VectorBlocks.Of(p.DType)*card.Multiprocessors
}

// Plan plans a solve in one launch, or reports that it is better cut in halves, with a product between them.
func (p Problem) Plan(card tuning.Card) (_ kernels.Plan, ok bool) {
	switch {
	case hasChain(card.Class) && p.suitsMedium(card):
		return p.planMedium(), true
	case p.N <= MaxSmall:
		return plan(Small{p.DType, p.Diag, max(minSmall, kernels.CeilPow2(p.N))}, p), true
	case hasChain(card.Class) && !p.isMostlyProducts(card):
		return p.planChain(card), true
	}
	return kernels.Plan{}, false
}

func plan[V kernels.Variant](v V, p Problem) kernels.Plan {
	return kernels.NewPlan(v, "batch", p.Batch, "n", p.N, "cols", p.Cols, "unit", p.Diag == kernels.Unit)
}

// strips returns how many strips of that many columns the whole batch has.
func (p Problem) strips(width int) int { return p.Batch * kernels.CeilDiv(p.Cols, width) }

// suitsMedium reports whether [Medium] is faster than the other kernels. They have the
// lower latency, and as much speed where the order nearly fills their size or tiles.
func (p Problem) suitsMedium(card tuning.Card) bool {
	switch table := tuning.Trsm.For(card); {
	case p.N <= MaxSmall/2 || p.N > maxMedium || p.strips(pieceCols) < table.MediumWarps.Of(p.DType)*card.Multiprocessors:
		return false
	case p.N <= MaxSmall:
		return p.N <= table.MediumSmall.Of(p.DType)
	}
	return kernels.RoundUp(p.N, Tile)-p.N >= pieceRows
}

// planMedium shares out a member's columns evenly, among more blocks than need be if those fill a multiprocessor better.
func (p Problem) planMedium() kernels.Plan {
	class := mediumClasses[0]
	for i := 1; class.size < p.N; i++ {
		class = mediumClasses[i]
	}
	groups := kernels.CeilDiv(p.Cols, pieceCols)
	resident := func(strips int) int { return class.resident / kernels.CeilDiv(groups, strips) }
	strips := kernels.CeilDiv(groups, maxMediumWarps)
	if resident(2*strips) > 2*resident(strips) {
		strips *= 2
	}
	return plan(Medium{p.DType, class.size}, p).With("warps", kernels.CeilDiv(groups, strips))
}

func (p Problem) isMostlyProducts(card tuning.Card) bool {
	table := tuning.Trsm.For(card)
	return p.N > table.ProductOrder.Of(p.DType) && p.Cols > maxWidth && p.Batch*p.N*p.Cols > table.ProductElements.Of(p.DType)*card.Multiprocessors
}

// planChain widens the strips once the card is full: narrow ones take shorter steps, and wide ones read
// A less often. It relays only for few strips, since with more the card has other work while a block waits.
func (p Problem) planChain(card tuning.Card) kernels.Plan {
	table, width := tuning.Trsm.For(card), minWidth
	for width < min(p.Cols, maxWidth) && p.strips(width)*kernels.CeilDiv(p.N, Tile) > table.ChainBlocks.Of(p.DType)*card.Multiprocessors {
		width *= 2
	}
	return plan(Chain{p.DType, width}, p).With("relay", p.strips(width)*table.RelayShare.Of(p.DType) <= card.Multiprocessors)
}
