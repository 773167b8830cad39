package kron

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Operand is the shape and strides of a batch of matrices.
type Operand struct {
	Batch, Rows, Cols int
	Member, Row, Col  int
	Packed            bool
}

func (o *Operand) len() int { return o.Batch * o.Rows * o.Cols }

// Problem is a product that is not empty.
type Problem struct {
	Kind      Kind
	DType     ptx.Type
	A, B, Dst Operand
	Offset    int // of Dst from address 0, in elements
}

// BIsLarger tells which factor the kernel's argument "large" is to be.
func (p *Problem) BIsLarger() bool { return p.B.len() > p.A.len() }

// Plan prefers wide stores, and then [Flat], which keeps narrow ones together.
func (p *Problem) Plan(card tuning.Card) kernels.Plan {
	v := Product{Kind: p.Kind, DType: p.DType}
	v.Wide = !isWide(p.DType) && p.Dst.Col == 1 && (p.Offset|p.Dst.Member|p.Dst.Row|p.Dst.Cols)%kernels.VectorLength(p.DType) == 0
	if !v.Wide && !isWide(p.DType) && p.Dst.Packed && p.Dst.len() <= maxFlat {
		if plan, ok := p.planFlat(card); ok {
			return plan
		}
	}
	groups, bandsOfA := p.Dst.Cols/v.width(), kernels.CeilDiv(p.A.Rows, band)
	gapBits := min(kernels.CeilLog2(kernels.CeilDiv(builder.WarpSize, groups)), kernels.CeilLog2(kernels.CeilDiv(p.B.Rows, band)))
	bandsOfB := kernels.CeilDiv(p.B.Rows, band<<gapBits) << gapBits
	return p.complete(card, kernels.NewPlan(v, "batch", p.Dst.Batch, "gap_bits", gapBits), bandsOfA, p.Dst.Batch*bandsOfA*bandsOfB*groups)
}

// axis is one index of a product, with the strides of the factors along it.
type axis struct{ extent, a, b int }

// axes returns the indices of a packed product, outermost first.
func (p *Problem) axes() [5]axis {
	a, b := &p.A, &p.B
	j, l := axis{a.Cols, a.Col, 0}, axis{b.Cols, 0, b.Col}
	if p.Kind == KhatriRao {
		j.extent, l.a = 1, a.Col
	}
	return [5]axis{{p.Dst.Batch, a.Member, b.Member}, {a.Rows, a.Row, 0}, {b.Rows, 0, b.Row}, j, l}
}

// planFlat has the threads walk along the outermost axis that is long enough, if there is one.
func (p *Problem) planFlat(card tuning.Card) (_ kernels.Plan, ok bool) {
	most, sector, total := tuning.Kron.For(card).LongWalk.Of(p.DType), sectorBytes/p.DType.Size(), p.Dst.len()
	if (p.A.len()+p.B.len())*most > total {
		most = flatDepth
	}
	segments := 1
	for _, along := range p.axes() {
		segment := total / segments
		inner := segment / along.extent
		steps := kernels.RoundUp(kernels.CeilDiv(threads, inner), sector/min(sector, inner&-inner))
		if periods := kernels.CeilDiv(along.extent, steps); periods >= flatDepth {
			period, repeats := steps*inner, kernels.CeilDiv(periods, kernels.CeilDiv(periods, most))
			plan := kernels.NewPlan(Flat{p.Kind, p.DType}, "segments", segments, "period", period, "segment", segment,
				"repeats", repeats, "a_step", steps*along.a, "b_step", steps*along.b)
			return p.complete(card, plan, 1, kernels.CeilDiv(segment, period*repeats)*segments*period), true
		}
		segments *= along.extent
	}
	return kernels.Plan{}, false
}

// complete adds the shapes and the prefetching, for so many threads that run through A once and through B that many times.
func (p *Problem) complete(card tuning.Card, plan kernels.Plan, passesOfB, allThreads int) kernels.Plan {
	large, passes := &p.A, 1
	if p.BIsLarger() {
		large, passes = &p.B, passesOfB
	}
	burst, periodBits := 0, 0
	bursts := large.len() * p.DType.Size() / (card.Multiprocessors * tuning.Kron.For(card).BurstBytes.Of(p.DType))
	if blocks := kernels.CeilDiv(allThreads, threads); large.Packed && p.Dst.Batch == 1 && bursts >= 2 {
		periodBits = kernels.CeilLog2(kernels.CeilDiv(blocks, passes*bursts)+1) - 1
		burst = passes * large.len() << periodBits / blocks
	}
	return plan.With("m", p.A.Rows, "p", p.B.Rows, "q", p.B.Cols, "cols", p.Dst.Cols, "large_count", large.len(), "burst", burst, "period_bits", periodBits)
}
