package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
)

// InPlaceSize is the largest tile that takes a triangular factor whole. A larger one would mostly multiply zeros.
const InPlaceSize = 64

// PlanTriangleTiny plans a [TriangleTiny] if the members are small enough. A triangular factor is its B.
func (p *Problem) PlanTriangleTiny(card tuning.Card) (kernels.Plan, bool) {
	if max(p.N, p.K) > tuning.Gemm.For(card).TinySide {
		return kernels.Plan{}, false
	}
	plan := planTiny(TriangleTiny{p.DType}, p, card)
	return plan, !p.OneTriangle || plan.Int("m_blocks") == 1
}

// SuitsDots reports whether C has so few elements that it is best to compute all of them, and keep a triangle.
func (p *Problem) SuitsDots(card tuning.Card) bool { return p.M*p.N <= tuning.Gemm.For(card).DotSide }

// InPlaceTile returns the size of a tile that covers a triangular A, so that C may be B, or 0.
func (p *Problem) InPlaceTile(card tuning.Card) int {
	for _, t := range tuning.Gemm.For(card).Tilings(p.DType) {
		if size := t.Block.Rows; p.Triangular && p.M <= size && size <= InPlaceSize {
			return size
		}
	}
	return 0
}

func (p *Problem) planTriangleTiles(card tuning.Card) kernels.Plan {
	size, depth := p.InPlaceTile(card), p.K
	if size == 0 {
		s := p.newSearch(card)
		size = s.trySquares()
		depth = s.bestDepth
	}
	return plan(TriangleTiled{p.DType, p.TransA, size}, p, depth).With("tiles", p.tiles(tuning.Tile{Rows: size, Cols: size}))
}
