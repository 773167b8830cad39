package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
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

// Strips is how a matrix is cut into strips.
type Strips struct {
	DType  ptx.Type
	Rows   int // of a thread
	Groups int // lanes down a column
	Warps  int // of a block
	Crew   int // warps that load and store together
	Stage  int // reflectors that are fetched at once
	Count  int // strips of a member
}

// Threads returns the size of a block.
func (s Strips) Threads() int { return s.Warps * builder.WarpSize }

// SharedBytes returns the size of a block's dynamic shared memory.
func (s Strips) SharedBytes() int {
	vector := kernels.VectorLength(s.DType)
	return max(s.Stage, s.Warps*s.warpCols()+2) * ((s.Rows+vector)*s.Groups + vector) * s.DType.Size()
}

// MailboxBytes returns the size of the mailbox of [FactorStrips].
func (s Strips) MailboxBytes(batch int) int {
	if s.Count == 1 {
		return 0
	}
	return (ticketSlots + batch*(1+s.Count*s.Warps)) * ptx.S32.Size()
}

func (s Strips) warpCols() int { return builder.WarpSize / s.Groups * stripCols }

// stripWarp shapes a warp for m×n matrices: as wide as can be, since every lane down a column costs shuffles.
func stripWarp(t ptx.Type, m, n int) Strips {
	s := Strips{DType: t, Groups: max(stripCols, kernels.CeilPow2(kernels.CeilDiv(m, mostStripRows)))}
	if s.Groups < builder.WarpSize && 2*n <= s.warpCols() {
		s.Groups *= 2
	}
	s.Rows = max(fewestStripRows, kernels.RoundUp(kernels.CeilDiv(m, s.Groups), stripRowsStep))
	s.Crew = max(1, crewCols/s.warpCols())
	return s
}

// cut spreads n columns evenly over blocks of at most that many warps, and reports whether shared memory has room for one.
func (s Strips) cut(n, mostWarps int, class ptx.Class) (Strips, bool) {
	warps := kernels.CeilDiv(n, s.warpCols())
	s.Count, s.Crew = kernels.CeilDiv(warps, mostWarps), min(s.Crew, kernels.CeilPow2(warps))
	s.Warps = kernels.RoundUp(kernels.CeilDiv(warps, s.Count), s.Crew)
	const ticket = 16 // bytes of static shared memory
	if fits := s.SharedBytes()+ticket <= class.MaxSharedBytes(); fits || mostWarps*s.warpCols() <= crewCols {
		return s, fits
	}
	s.Stage = min(s.Stage, crewCols)
	return s.cut(n, mostWarps/2, class)
}

// FactorStripsFor returns the strips for a batch of m×n matrices, unless a [Panel] is the better next step.
func FactorStripsFor(t ptx.Type, batch, m, n int, class ptx.Class, multiprocessors int) (Strips, bool) {
	// Beyond all of these, matrix products save more on the columns after a panel than their launches cost.
	const fewRows, fewCols, fewElements = 256, 384, 48 << 10
	large := m > fewRows && n > fewCols && batch*m*n > fewElements*multiprocessors
	if m > maxStripRows || large || fitsWarp(m, n) {
		return Strips{}, false
	}
	// Warps that are through hold their registers until the block ends, so a crowded device
	// wants narrow strips. An idle one wants few hand-overs, and each as short as can be.
	const idle, crowded = 8, 20 // warps for each multiprocessor
	s := stripWarp(t, m, n)
	warps := max(maxWarps/2, 2*s.Crew)
	s.Stage = 2 * crewCols
	switch all := batch * kernels.CeilDiv(n, s.warpCols()); {
	case all <= idle*multiprocessors:
		warps, s.Stage = maxWarps, crewCols
		if 2*s.Crew < warps {
			s.Crew = 1
		}
	case all > crowded*multiprocessors:
		warps = min(warps, s.Groups/2)
	}
	s, ok := s.cut(n, warps, class)
	if s.Count == 1 {
		s.Stage = 1 // nothing is fetched
	}
	return s, ok
}

// PanelCols returns how many of n columns to offer to [PanelFor]. Panels are slow on a batch that does not fit
// the registers at once, so if a narrow one leaves few enough rows for strips, it is the only one.
func PanelCols(t ptx.Type, batch, m, n, multiprocessors int) int {
	const leastWidth, oneWave = 32, 96 << 10 // columns, and bytes for each multiprocessor
	width, narrow := min(n, MaxWidth), max(threadCols, kernels.CeilPow2(m-maxStripRows))
	if m > maxStripRows && width >= max(leastWidth, 2*narrow) && batch*m*width*t.Size() > oneWave*multiprocessors {
		return narrow
	}
	return n
}

// ApplyStripsFor returns the strips for a batch of m×n matrices and count reflectors, unless [Apply] or matrix products are better.
func ApplyStripsFor(t ptx.Type, batch, m, n, count int, class ptx.Class, multiprocessors int) (Strips, bool) {
	const shortColumn, oneWave = 2 << 10, 64 << 10 // bytes
	large := m*t.Size() > shortColumn && batch*m*n*t.Size() > oneWave*multiprocessors
	if m > maxStripRows || large || count <= FewReflectors || fitsWarp(m, n) {
		return Strips{}, false
	}
	s, warps := stripWarp(t, m, n), maxWarps/2
	if s.Crew > 1 && batch*kernels.CeilDiv(n, s.warpCols()) > warps*multiprocessors {
		warps, s.Crew = maxWarps, maxWarps/2
	}
	s.Stage = min(2*crewCols, kernels.CeilPow2(count))
	return s.cut(n, warps, class)
}
