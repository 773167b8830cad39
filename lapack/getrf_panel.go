package lapack

import (
	"math"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/lu/panel"
	"github.com/ptxla/ptxla/internal/launch"
)

// panel returns the columns p from the diagonal down.
func (f *blockedLU[T]) panel(p span) device.Matrix[T] { return f.block(span{p.from, f.a.Rows()}, p) }

func (f *blockedLU[T]) fitsStrips(p span) bool {
	return f.a.Rows()-p.from <= panel.MaxStripHeight(device.TypeOf[T]())
}

// factorPanel factors the columns p, and swaps rows in those alone.
func (f *blockedLU[T]) factorPanel(s *device.Stream, p span) {
	if f.fitsStrips(p) {
		f.factorStrips(s, p)
		return
	}
	plan := f.planBands(p)
	for from := p.from; from < p.to; from += plan.Width {
		part := span{from, min(p.to, from+plan.Width)}
		f.factorBands(s, part, plan)
		f.update(s, part, p, part)
	}
}

// reserveStrips allocates what the largest panel of strips needs, with every slot for a multiplier empty.
func (f *blockedLU[T]) reserveStrips(panels []span) {
	pitch, slots := 0, 0
	for _, p := range panels {
		if own := panel.Pitch(f.a.Rows() - p.from); f.fitsStrips(p) {
			pitch, slots = max(pitch, own), max(slots, own*p.len())
		}
	}
	if slots > 0 {
		f.multipliers = launch.Temporary[T](&f.Scratch, f.a.Batch(), slots)
		f.Do(func() error { return blas.Fill(f.Stream, allOnes[T](), f.multipliers) })
		f.places = launch.Temporary[int32](&f.Scratch, f.a.Batch(), pitch)
	}
}

// allOnes returns what an empty slot holds: see package mailbox.
func allOnes[T blas.Number]() T {
	var slot T
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&slot)), unsafe.Sizeof(slot))
	for i := range bytes {
		bytes[i] = math.MaxUint8
	}
	return slot
}

func (f *blockedLU[T]) factorStrips(s *device.Stream, p span) {
	a := f.panel(p)
	strips, collect := panel.PlanStrips(device.TypeOf[T](), a.Batch(), a.Rows(), a.Cols())
	f.Do(func() error {
		return launch.Queue(s, strips, "a", a, "offset", p.from, "piv", f.piv, "columns", f.multipliers, "places", f.places)
	})
	f.Do(func() error { return launch.Queue(s, collect, "a", a, "columns", f.multipliers, "places", f.places) })
}

func (f *blockedLU[T]) planBands(p span) panel.Bands {
	return panel.BandsFor(f.card, device.TypeOf[T](), f.a.Batch(), f.a.Rows()-p.from, p.len())
}

// reserveBands allocates a workspace if the first panel, which is the largest, needs one.
func (f *blockedLU[T]) reserveBands(first span) {
	if f.fitsStrips(first) {
		return
	}
	if plan := f.planBands(first); !plan.Variant.OnChip {
		rows, cols := plan.Workspace(f.card, f.a.Batch())
		f.bands = launch.Temporary[T](&f.Scratch, rows, cols)
	}
}

// factorBands launches as many members at a time as can be resident.
func (f *blockedLU[T]) factorBands(s *device.Stream, p span, bands panel.Bands) {
	a := f.panel(p)
	for from := 0; from < a.Batch(); {
		plan := bands.Plan(f.card, a.Batch()-from, a.Rows(), a.Cols())
		to := from + plan.Int("batch")
		f.Do(func() error {
			return launch.Queue(s, plan, "a", a.Members(from, to), "offset", p.from, "piv", f.piv.Members(from, to), "work", f.bands)
		})
		from = to
	}
}
