package gemm

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
)

// InPlaceSize is the largest square tile that takes a triangular factor whole. A larger one would mostly multiply zeros.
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

// PlanTriangleTiles plans a product with triangles by tiles. It is in place if one block covers a triangular A, so that C may be B.
func (p *Problem) PlanTriangleTiles(card tuning.Card) (_ kernels.Plan, inPlace bool) {
	s, size := p.newSearch(card), 0
	tilings := s.table.Tilings(p.DType)
	covers := func(t tuning.Tiling) bool { return p.Triangular && p.M <= t.Block.Rows && t.Block.Rows <= InPlaceSize }
	if i := slices.IndexFunc(tilings, covers); i >= 0 {
		size, inPlace = tilings[i].Block.Rows, true
		s.improve(p.squares(size), s.costs(&tilings[i]))
	} else {
		size = s.trySquares()
	}
	if v, warps := s.tryFitted(); warps > 0 {
		return plan(TriangleFitted(v), p, s.bestDepth).With("warps", warps), p.Triangular
	}
	return plan(TriangleTiled{p.DType, p.TransA, size}, p, s.bestDepth).With("tiles", p.squares(size)), inPlace
}
