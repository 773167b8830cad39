package kronmul

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Digits is how many indices make up a column's number: the member, the rows' indices before and after the pass's own, and the column of X.
const Digits = 4

const sectorBytes = 32

// Shape is that of a factor.
type Shape struct{ Rows, Cols int }

func (s Shape) order() int { return max(s.Rows, s.Cols) }

// Pass is some adjacent factors, none of them empty, that are applied together.
type Pass struct {
	DType   ptx.Type
	Solves  bool
	Factors []Shape
	Run     int // how many columns adjoin in memory
}

// tiling returns nil if a factor is too large for the kernels.
func (p *Pass) tiling(class ptx.Class) *tuning.KronTiling {
	order := 0
	for _, f := range p.Factors {
		order = max(order, f.order())
	}
	switch {
	case p.isPair(class):
		return &pairTiling
	case !p.Solves:
		return tilingFor(class, p.DType, order)
	case order <= maxSubstituted(p.DType):
		return &tableFor(class).Substitute
	}
	return nil
}

// isPair reports whether the pass is one for [Pair], which does the work of two whole 64×64 factors.
// In float64 it loads too little ahead for a tile whose rows are lone sectors, as they are in a run of many columns.
func (p *Pass) isPair(class ptx.Class) bool {
	fills := func(f Shape) bool { return f.order() <= pairOrder && min(f.Rows, f.Cols) > pairOrder-pairBand }
	isScattered := p.DType.IsDouble() && p.Run > pairOrder
	return !p.Solves && hasPair(class, p.DType) && !isScattered && len(p.Factors) == 2 && fills(p.Factors[0]) && fills(p.Factors[1])
}

// HasKernel reports whether the factors are small enough for [Pass.Plan].
func (p *Pass) HasKernel(card tuning.Card) bool { return p.tiling(card.Class) != nil }

// Fuses reports whether one pass suits several factors. A tile must be wide enough to move whole
// sectors, and a small factor must not be padded to the order of a much larger one.
func (p *Pass) Fuses(card tuning.Card) bool {
	tiling := p.tiling(card.Class)
	if tiling == nil || len(p.Factors) > MaxFactors {
		return false
	}
	for _, f := range p.Factors {
		if tiling.Order > max(16, 4*f.order()) {
			return false
		}
	}
	bytes := sectorBytes
	if tiling.Resident.Of(p.DType) > 1 { // several blocks run at the speed of memory, which comes in pairs of sectors
		bytes *= 2
	}
	l := p.layOut(card.Class, tiling, min(bytes/p.DType.Size(), kernels.CeilPow2(p.Run)))
	return l.fits(card, tiling.Resident.Of(p.DType))
}

// layout is how a block divides its shared memory.
type layout struct {
	width, run, panel, panelLen int
	pitches                     [MaxFactors]int
	mostFibers, tableGap, bytes int
}

func (l *layout) fits(card tuning.Card, resident int) bool {
	return card.BlocksWithShared(l.bytes) >= resident
}

func (p *Pass) layOut(class ptx.Class, tiling *tuning.KronTiling, width int) layout {
	t, sumRows := p.DType, tiling.Order
	if p.Solves {
		sumRows = band
	}
	l := layout{width: width, run: min(width, kernels.CeilPow2(p.Run))}
	l.panel = min(l.run, sectorBytes/t.Size())
	granule := l.panel // of which each pitch is an odd multiple
	if takesMMA(class, sumRows) {
		granule = max(granule, min(sliceCols, sectorBytes/t.Size()))
	}
	l.panelLen = l.panel
	srcRows, dstRows, slots, shortest, staged, square := 1, 1, 1, p.Factors[0].order(), 0, true
	for i := len(p.Factors) - 1; i >= 0; i-- {
		f := p.Factors[i]
		l.pitches[i], l.panelLen = l.panelLen, kernels.RoundUp(l.panelLen*f.order()+granule, 2*granule)-granule
		srcRows, dstRows, slots, shortest = srcRows*f.Cols, dstRows*f.Rows, slots*f.order(), min(shortest, f.order())
		staged += kernels.RoundUp(f.Rows, sumRows) * kernels.RoundUp(f.Cols, stepCols(sumRows))
		square = square && f.Rows == f.Cols
	}
	l.mostFibers = kernels.RoundUp(width*slots/shortest, tiling.Fibers.Of(t))
	if p.Solves || !square {
		l.tableGap = srcRows
	}
	entries := len(p.Factors)*l.mostFibers + l.tableGap + dstRows
	if p.Solves {
		entries += MaxFactors * maxSubstituted(t)
	}
	l.bytes = staged*sumType(class, t, sumRows).Size() + width/l.panel*l.panelLen*t.Size() + entries*ptx.S32.Size()
	return l
}

// Plan plans the pass for so many sets of columns, and returns the pitches too. Tiles are as wide as
// shared memory allows, unless that leaves multiprocessors idle or has a warp copy parts of sectors.
func (p *Pass) Plan(card tuning.Card, sets, columns int) (kernels.Plan, [MaxFactors]int) {
	t, tiling := p.DType, p.tiling(card.Class)
	resident, sector := tiling.Resident.Of(t), sectorBytes/t.Size()
	width := min(tiling.Threads, kernels.CeilPow2(columns), tiling.Threads*kernels.CeilPow2(p.Run)/sector)
	for width > 2*sector && !card.FilledBy(sets*kernels.CeilDiv(columns, width)) {
		width /= 2
	}
	l := p.layOut(card.Class, tiling, width)
	for l.width > 1 && !l.fits(card, resident) {
		l = p.layOut(card.Class, tiling, l.width/2)
	}
	var plan kernels.Plan
	switch {
	case p.Solves:
		plan = kernels.NewPlan(Substitute{t})
	case p.isPair(card.Class):
		plan = kernels.NewPlan(Pair{t})
	default:
		plan = kernels.NewPlan(Multiply{t, tiling.Order})
	}
	setTiles, stagger := kernels.CeilDiv(columns, l.width), 0
	if len(p.Factors) > 1 && sets*setTiles >= tableFor(card.Class).StaggeredTiles*card.Multiprocessors {
		stagger = tiling.Stagger.Of(t)
	}
	return plan.With("stagger", stagger, "blocks", min(sets*setTiles, resident*card.Multiprocessors), "shared_bytes", l.bytes, "tiles", sets*setTiles, "set_tiles", setTiles, "columns", columns,
		"width_bits", kernels.CeilLog2(l.width), "run_bits", kernels.CeilLog2(l.run), "panel_bits", kernels.CeilLog2(l.panel), "panel_len", l.panelLen,
		"most_fibers", l.mostFibers, "table_gap", l.tableGap), l.pitches
}
