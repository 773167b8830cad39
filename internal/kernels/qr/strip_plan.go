package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// Rows of a strip that a thread holds.
	fewestStripRows, stripRowsStep, mostStripRows = 16, 8, 32

	maxStripRows = mostStripRows * builder.WarpSize
	maxWarps     = maxThreads / builder.WarpSize
	// crewCols is how many neighbouring columns are stored together, to fill sectors.
	crewCols = 8
)

// cutting is how a matrix is cut into strips.
type cutting struct {
	DType  ptx.Type
	Rows   int // of a thread
	Groups int // lanes down a column
	Warps  int // of a block
	Crew   int // warps that load and store together
	Stage  int // reflectors that are fetched at once
	Count  int // strips of a member
}

// sharedBytes returns the size of a block's dynamic shared memory.
func (s cutting) sharedBytes() int {
	vector := kernels.VectorLength(s.DType)
	return max(s.Stage, s.Warps*s.warpCols()+2) * ((s.Rows+vector)*s.Groups + vector) * s.DType.Size()
}

func planStrips[V kernels.Variant](v V, s cutting, p Problem) kernels.Plan {
	return kernels.NewPlan(v, "groups", s.Groups, "crew", s.Crew, "stage", s.Stage, "batch", p.Batch, "strips", s.Count, "m", p.M, "n", p.N, "warps", s.Warps)
}

func (s cutting) warpCols() int { return builder.WarpSize / s.Groups * stripCols }

// stripWarp shapes a warp for m×n matrices: as wide as can be, since every lane down a column costs shuffles.
func stripWarp(t ptx.Type, m, n int) cutting {
	s := cutting{DType: t, Groups: max(stripCols, kernels.CeilPow2(kernels.CeilDiv(m, mostStripRows)))}
	if s.Groups < builder.WarpSize && 2*n <= s.warpCols() {
		s.Groups *= 2
	}
	s.Rows = max(fewestStripRows, kernels.RoundUp(kernels.CeilDiv(m, s.Groups), stripRowsStep))
	s.Crew = max(1, crewCols/s.warpCols())
	return s
}

// cut spreads n columns evenly over blocks of at most that many warps, and reports whether shared memory has room for one.
func (s cutting) cut(n, mostWarps int, card tuning.Card) (cutting, bool) {
	warps := kernels.CeilDiv(n, s.warpCols())
	s.Count, s.Crew = kernels.CeilDiv(warps, mostWarps), min(s.Crew, kernels.CeilPow2(warps))
	s.Warps = kernels.RoundUp(kernels.CeilDiv(warps, s.Count), s.Crew)
	const ticket = 16 // bytes of static shared memory
	if fits := s.sharedBytes()+ticket <= card.SharedBytes; fits || mostWarps*s.warpCols() <= crewCols {
		return s, fits
	}
	s.Stage = min(s.Stage, crewCols)
	return s.cut(n, mostWarps/2, card)
}

// FactorStrips plans the whole factorization in one launch, unless a [Panel] is the better next step.
func (p Problem) FactorStrips() (kernels.Plan, bool) {
	t, m, n, table := p.DType, p.M, p.N, p.table()
	large := m > table.StripRows.Of(t) && n > table.StripCols.Of(t) && p.exceeds(table.StripElements.Of(t))
	if m > maxStripRows || large || fitsWarp(m, n) {
		return kernels.Plan{}, false
	}
	// Warps that are through hold their registers until the block ends, so a crowded device
	// wants narrow strips. An idle one wants few hand-overs, and each as short as can be.
	s := stripWarp(t, m, n)
	warps := max(maxWarps/2, 2*s.Crew)
	s.Stage = 2 * crewCols
	switch all := p.Batch * kernels.CeilDiv(n, s.warpCols()); {
	case all <= table.IdleWarps.Of(t)*p.Card.Multiprocessors:
		warps, s.Stage = maxWarps, crewCols
		if 2*s.Crew < warps {
			s.Crew = 1
		}
	case all > table.CrowdedWarps.Of(t)*p.Card.Multiprocessors:
		warps = min(warps, s.Groups/2)
	}
	s, ok := s.cut(n, warps, p.Card)
	if s.Count == 1 {
		s.Stage = 1 // nothing is fetched
	}
	return planStrips(FactorStrips{t, s.Rows}, s, p), ok
}

// PanelCols returns how many columns to offer to [Problem.Panel]. Panels are slow on a batch that does not fit
// the registers at once, so if a narrow one leaves few enough rows for strips, it is the only one.
func (p Problem) PanelCols() int {
	panel, narrow := p, max(threadCols, kernels.CeilPow2(p.M-maxStripRows))
	panel.N = min(p.N, MaxWidth)
	if p.M > maxStripRows && panel.N >= max(p.table().WideCols.Of(p.DType), 2*narrow) && panel.exceeds(p.table().WideElements.Of(p.DType)) {
		return narrow
	}
	return p.N
}

// ApplyStrips plans to apply count reflectors in one launch, unless [Apply] or matrix products are better.
func (p Problem) ApplyStrips(count int) (kernels.Plan, bool) {
	t, table := p.DType, p.table()
	large := p.M > table.ApplyRows.Of(t) && p.exceeds(table.ApplyElements.Of(t))
	if p.M > maxStripRows || large || count <= table.FewReflectors.Of(t) || fitsWarp(p.M, p.N) {
		return kernels.Plan{}, false
	}
	s, warps := stripWarp(t, p.M, p.N), maxWarps/2
	if s.Crew > 1 && p.Batch*kernels.CeilDiv(p.N, s.warpCols()) > warps*p.Card.Multiprocessors {
		warps, s.Crew = maxWarps, maxWarps/2
	}
	s.Stage = min(2*crewCols, kernels.CeilPow2(count))
	s, ok := s.cut(p.N, warps, p.Card)
	return planStrips(ApplyStrips{t, s.Rows}, s, p).With("count", count), ok
}
