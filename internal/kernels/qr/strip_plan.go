package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// copyCols is how many neighbouring columns a copy group should have, to fill the sectors of a row-major matrix.
const copyCols = 8

// mostStripRows returns the most rows of a strip that a thread holds. It has as many elements then as of a tall panel.
func mostStripRows(t ptx.Type) int { return tallRows(t) * threadCols / stripCols }

// stripRowsStep returns the unit of a thread's rows, of which it has two, three or four.
func stripRowsStep(t ptx.Type) int { return mostStripRows(t) / 4 }

func maxStripRows(t ptx.Type) int { return mostStripRows(t) * builder.WarpSize }

// stripShape is how a matrix is cut into strips.
type stripShape struct {
	DType     ptx.Type
	Rows      int // of a thread
	Down      int // lanes down a column
	Warps     int // of a block
	CopyWarps int // of a copy group
	Chunk     int // reflectors that are fetched at once
	Count     int // strips of a member
}

// sharedBytes returns the size of a block's dynamic shared memory.
func (s stripShape) sharedBytes() int {
	vector := kernels.VectorLength(s.DType)
	return max(s.Chunk, s.Warps*s.warpCols()+2) * ((s.Rows+vector)*s.Down + vector) * s.DType.Size()
}

func planStrips[V kernels.Variant](v V, s stripShape, p Problem) kernels.Plan {
	return kernels.NewPlan(v, "down", s.Down, "copy_warps", s.CopyWarps, "chunk", s.Chunk, "batch", p.Batch, "strips", s.Count, "m", p.M, "n", p.N, "warps", s.Warps)
}

func (s stripShape) warpCols() int { return builder.WarpSize / s.Down * stripCols }

// stripWarp shapes a warp for m×n matrices: as wide as can be, since every lane down a column costs shuffles.
func stripWarp(t ptx.Type, m, n int) stripShape {
	s := stripShape{DType: t, Down: max(stripCols, kernels.CeilPow2(kernels.CeilDiv(m, mostStripRows(t))))}
	if s.Down < builder.WarpSize && 2*n <= s.warpCols() {
		s.Down *= 2
	}
	s.Rows = max(2, kernels.CeilDiv(m, s.Down*stripRowsStep(t))) * stripRowsStep(t)
	s.CopyWarps = max(1, copyCols/s.warpCols())
	return s
}

// cut spreads n columns evenly over blocks of at most that many warps, and reports whether shared memory has room for one.
func (s stripShape) cut(n, mostWarps int, card tuning.Card) (stripShape, bool) {
	warps := kernels.CeilDiv(n, s.warpCols())
	s.Count, s.CopyWarps = kernels.CeilDiv(warps, mostWarps), min(s.CopyWarps, kernels.CeilPow2(warps))
	s.Warps = kernels.RoundUp(kernels.CeilDiv(warps, s.Count), s.CopyWarps)
	const ticket = 16 // bytes of static shared memory
	if fits := s.sharedBytes()+ticket <= card.SharedBytes; fits || mostWarps*s.warpCols() <= copyCols {
		return s, fits
	}
	s.Chunk = min(s.Chunk, copyCols)
	return s.cut(n, mostWarps/2, card)
}

// FactorStrips plans the whole factorization in one launch, unless a [Panel] is the better next step.
func (p Problem) FactorStrips() (kernels.Plan, bool) {
	t, m, n, table := p.DType, p.M, p.N, p.table()
	large := m > table.StripRows.Of(t) && n > table.StripCols.Of(t) && p.exceeds(table.StripElements.Of(t))
	if m > maxStripRows(t) || large || fitsWarp(m, n) {
		return kernels.Plan{}, false
	}
	// Warps that have finished hold their registers until the block ends, so a crowded device
	// wants narrow strips. An idle one wants few waits for earlier strips, and each as short as can be.
	s := stripWarp(t, m, n)
	warps := max(maxWarps/2, 2*s.CopyWarps)
	s.Chunk = 2 * copyCols
	switch all := p.Batch * kernels.CeilDiv(n, s.warpCols()); {
	case all <= table.IdleWarps.Of(t)*p.Card.Multiprocessors:
		warps, s.Chunk = maxWarps, copyCols
		if 2*s.CopyWarps < warps {
			s.CopyWarps = 1
		}
	case all > table.CrowdedWarps.Of(t)*p.Card.Multiprocessors:
		warps = min(warps, s.Down/2)
	}
	s, ok := s.cut(n, warps, p.Card)
	if s.Count == 1 {
		s.Chunk = 1 // nothing is fetched
	}
	return planStrips(FactorStrips{t, s.Rows}, s, p), ok
}

// PanelCols returns how many columns to offer to [Problem.Panel]. Panels are slow on a batch that does not fit
// the registers at once, so if a narrow one leaves few enough rows for strips, it is the only one.
func (p Problem) PanelCols() int {
	panel, narrow := p, max(threadCols, kernels.CeilPow2(p.M-maxStripRows(p.DType)))
	panel.N = min(p.N, MaxWidth)
	if p.M > maxStripRows(p.DType) && panel.N >= max(p.table().WideCols.Of(p.DType), 2*narrow) && panel.exceeds(p.table().WideElements.Of(p.DType)) {
		return narrow
	}
	return p.N
}

// ApplyStrips plans to apply count reflectors in one launch, unless [Apply] or matrix products are better.
func (p Problem) ApplyStrips(count int) (kernels.Plan, bool) {
	t, table := p.DType, p.table()
	large := p.M > table.ApplyRows.Of(t) && p.exceeds(table.ApplyElements.Of(t))
	if p.M > maxStripRows(t) || large || count <= table.FewReflectors.Of(t) || fitsWarp(p.M, p.N) {
		return kernels.Plan{}, false
	}
	s, warps := stripWarp(t, p.M, p.N), maxWarps/2
	if s.CopyWarps > 1 && p.Batch*kernels.CeilDiv(p.N, s.warpCols()) > warps*p.Card.Multiprocessors {
		warps, s.CopyWarps = maxWarps, maxWarps/2
	}
	s.Chunk = min(2*copyCols, kernels.CeilPow2(count))
	s, ok := s.cut(p.N, warps, p.Card)
	return planStrips(ApplyStrips{t, s.Rows}, s, p).With("count", count), ok
}
