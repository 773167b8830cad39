package mttkrp

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Problem is a batch of packed tensors that are not empty.
type Problem struct {
	DType             ptx.Type
	Batch, Rows, Rank int   // of the result
	Others            []int // the extents of the other modes, from the slowest on; at most MaxFactors
	Before            int   // how many of them come before the result's mode
}

// Unfolding is how [Contract] sees a tensor.
type Unfolding struct {
	Order           [MaxFactors]int // which of the other modes each of the kernel's factors belongs to
	I, J, High, Low int             // strides
	Parts           int             // of the sum, each of which leaves a batch of results
}

// Plan takes the inner index from the last modes, which are contiguous. If those after the
// result's are too short, it takes those just before it, and the tiles are column-major.
func (p *Problem) Plan(card tuning.Card) (kernels.Plan, Unfolding) {
	t, count := p.DType, len(p.Others)
	before, after := kernels.Volume(p.Others[:p.Before]), kernels.Volume(p.Others[p.Before:])
	v := Contract{t, kernels.NoTrans, min(widest(t), max(narrowest, kernels.CeilPow2(p.Rank)))}
	least, end := p.Before, count
	if after < min(depth(t)/4, before) {
		v.Trans, least, end = kernels.Transposed, 0, p.Before
	}
	// The inner index takes modes until little of its last tile is padding.
	first, inner := end, 1
	for first > least && 8*inner < 7*kernels.RoundUp(inner, depth(t)) && p.Others[first-1] <= math.MaxInt32/inner {
		first--
		inner *= p.Others[first]
	}
	u, low := Unfolding{I: after, J: 1, High: p.Rows * after, Low: inner}, after/inner
	if v.Trans == kernels.Transposed {
		u, low = Unfolding{I: after, J: p.Rows * after, High: inner * p.Rows * after, Low: 1}, after
	}
	order := u.Order[:0]
	for _, modes := range [][2]int{{first, end}, {end, count}, {0, first}} {
		for mode := modes[1] - 1; mode >= modes[0]; mode-- {
			order = append(order, mode)
		}
	}

	table := tuning.MTTKRP.For(card)
	x, f, w := v.layouts(card.Class)
	resident := min(table.Resident, card.BlocksWithShared(table.Stages*x.Len()*t.Size()+(f.Len()+w.Len())*v.sumType(card.Class).Size()))
	parts := max(1, resident*card.Multiprocessors/(p.Batch*kernels.CeilDiv(p.Rows, tileRows)*kernels.CeilDiv(p.Rank, v.Width)))
	chunks, outer := kernels.CeilDiv(inner, depth(t)), before*after/inner
	innerParts := kernels.CeilDiv(chunks, kernels.CeilDiv(chunks, parts))
	partOuter := max(table.Stages, kernels.CeilDiv(outer, parts/innerParts))
	outerParts := kernels.CeilDiv(outer, partOuter)
	u.Parts = innerParts * outerParts
	return kernels.NewPlan(v, "batch", p.Batch, "rows", p.Rows, "rank", p.Rank, "inner", inner, "inner_parts", innerParts, "outer", outer,
		"outer_parts", outerParts, "part_outer", partOuter, "low", low, "inner_factors", end-first, "count", count), u
}
