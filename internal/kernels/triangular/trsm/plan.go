package trsm

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Problem is a batch of lower triangular systems of order N with Cols right-hand sides, which is not empty.
type Problem struct {
	DType          ptx.Type
	Diag           kernels.Diag
	Conj           bool // whether A is conjugated
	Batch, N, Cols int
}

// SuitsTrsv reports whether the columns are best solved for as so many vectors.
func (p Problem) SuitsTrsv(card tuning.Card) bool {
	table := tuning.Trsm.For(card)
	return p.Batch == 1 && p.N > table.VectorOrder.Of(p.DType) && p.Cols <= table.VectorCols.Of(p.DType) &&
		p.Cols*p.tiles(card) <= table.VectorBlocks.Of(p.DType)*card.Multiprocessors
}

// Plan plans a solve in one launch, or reports that it is better cut in halves, with a product between them.
func (p Problem) Plan(card tuning.Card) (_ kernels.Plan, ok bool) {
	switch {
	case p.suitsMedium(card):
		return p.planMedium(card), true
	case p.N <= maxSmall(p.DType):
		return plan(Small{p.DType, p.Diag, max(minSmall, kernels.CeilPow2(p.N))}, p), true
	case !p.isMostlyProducts(card):
		return p.planChain(card), true
	}
	return kernels.Plan{}, false
}

func plan[V kernels.Variant](v V, p Problem) kernels.Plan {
	return kernels.NewPlan(v, "batch", p.Batch, "n", p.N, "cols", p.Cols, "unit", p.Diag == kernels.Unit, "conj", p.Conj)
}

// tiles returns how many blocks of [Chain] a strip takes.
func (p Problem) tiles(card tuning.Card) int {
	return kernels.CeilDiv(p.N, tileSize(card.Class, p.DType))
}

// strips returns how many strips of that many columns the whole batch has.
func (p Problem) strips(width int) int { return p.Batch * kernels.CeilDiv(p.Cols, width) }

// suitsMedium reports whether [Medium] is faster than the other kernels. They have the
// lower latency, and as much speed where a real order nearly fills their size or tiles.
func (p Problem) suitsMedium(card tuning.Card) bool {
	switch table := tuning.Trsm.For(card); {
	case p.N <= 2*microRows || p.N > maxMedium(card.Class, p.DType) || p.strips(warpCols) < table.MediumWarps.Of(p.DType)*card.Multiprocessors:
		return false
	case p.N <= maxSmall(p.DType):
		return p.N <= table.MediumSmall.Of(p.DType)
	}
	return p.DType.IsComplex() || kernels.RoundUp(p.N, tileSize(card.Class, p.DType))-p.N >= microRows
}

// planMedium shares out a member's columns evenly, among more blocks than need be if those fill a multiprocessor better.
// A block's time hardly depends on its warps, but for the copy of A, which they share.
func (p Problem) planMedium(card tuning.Card) kernels.Plan {
	class := mediumClasses[0]
	for i := 1; class.size < p.N; i++ {
		class = mediumClasses[i]
	}
	needed, squares := kernels.CeilDiv(p.Cols, warpCols), kernels.CeilDiv(p.N, microRows)
	byShared := card.BlocksWithShared(squares * (squares + 1) / 2 * squareArea * p.DType.Size())
	best, least := 0, math.Inf(1)
	for most := maxMediumWarps; most > 0; most /= 2 {
		strips := kernels.CeilDiv(needed, most)
		warps := kernels.CeilDiv(needed, strips)
		resident := min(byShared, max(maxMediumWarps, class.resident/p.DType.Parts())/warps)
		if time := float64(strips) / float64(resident) * (1 + tuning.Trsm.For(card).MediumCopy/float64(warps)); time < least {
			best, least = warps, time
		}
	}
	return plan(Medium{p.DType, class.size}, p).With("warps", best)
}

func (p Problem) isMostlyProducts(card tuning.Card) bool {
	table := tuning.Trsm.For(card)
	return p.N > table.ProductOrder.Of(p.DType) && p.Cols > maxWidth && p.Batch*p.N*p.Cols > table.ProductElements.Of(p.DType)*card.Multiprocessors
}

// planChain widens the strips once the card is full: narrow ones take shorter steps, and wide ones read
// A less often. It relays only for few strips, since with more the card has other work while a block waits.
func (p Problem) planChain(card tuning.Card) kernels.Plan {
	table, width := tuning.Trsm.For(card), minWidth
	for width < min(p.Cols, maxWidth) && p.strips(width)*p.tiles(card) > table.ChainBlocks.Of(p.DType)*card.Multiprocessors {
		width *= 2
	}
	return plan(Chain{p.DType, width}, p).With("relay", p.strips(width)*table.RelayShare.Of(p.DType) <= card.Multiprocessors)
}
