package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/lu/panel"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

// blockedLU queues a right-looking factorization, panel by panel. Its Scratch keeps the first error.
type blockedLU[T blas.Number] struct {
	lookAhead
	a    device.Matrix[T]
	piv  device.Matrix[int32]
	card tuning.Card

	// The workspaces of panel.Strips and panel.Slabs.
	multipliers, bands device.Matrix[T]
	places             device.Matrix[int32]
}

// getrfLarge is Getrf for checked operands, not empty, that do not suit getrfSmall.
func getrfLarge[T blas.Number](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) error {
	f := newBlockedLU(s, a, piv)
	f.factorCorner(f.factorPanels(smalllu.Factor), info)
	return f.Close()
}

// factorCorner takes the last steps, if any are left, and sets info.
func (f *blockedLU[T]) factorCorner(corner span, info device.Matrix[int32]) {
	s, a, piv := f.Stream, f.a, f.piv
	if corner.len() > 0 {
		f.Do(func() error {
			return getrfSmall(s, f.trailing(corner.from), piv.Slice(corner.from, corner.to, 0, 1), info)
		})
	}
	f.Queue(kernels.NewPlan(panel.Finish{DType: device.TypeOf[T]()}, "batch", a.Batch(), "n", piv.Rows(), "corner", corner.from),
		"piv", piv, "diagonal", a.Diag(0), "info", info)
	f.Do(func() error { return swapRows(s, kernels.NoTrans, piv, corner, a, span{corner.from, a.Cols()}) })
}

func newBlockedLU[T blas.Number](s *device.Stream, a device.Matrix[T], piv device.Matrix[int32]) blockedLU[T] {
	return blockedLU[T]{lookAhead: newLookAhead(s), a: a, piv: piv, card: launch.Card(s)}
}

// factorPanels takes all steps but those of a corner that suits the small kernels for a job, which it leaves up to date.
func (f *blockedLU[T]) factorPanels(job smalllu.Job) (corner span) {
	s := f.Stream
	panels, corner := f.planPanels(job)
	f.reserveStrips(panels)
	f.reserveBands(panels[0])
	f.factorPanel(s, panels[0])
	switch len(panels) {
	case 1:
	case 2: // there is next to nothing to overlap
		f.update(s, panels[0], span{0, f.a.Cols()}, panels[0])
		f.factorPanel(s, panels[1])
	default:
		f.factorAhead(panels)
	}
	last := panels[len(panels)-1]
	f.update(s, last, span{0, f.a.Cols()}, last)
	return corner
}

func (f *blockedLU[T]) block(rows, cols span) device.Matrix[T] {
	return f.a.Slice(rows.from, rows.to, cols.from, cols.to)
}

// trailing returns what is left to factor after that many steps.
func (f *blockedLU[T]) trailing(steps int) device.Matrix[T] {
	return f.block(span{steps, f.a.Rows()}, span{steps, f.a.Cols()})
}

// planPanels divides the columns that have a pivot into panels, and a corner that is left to the small kernels.
func (f *blockedLU[T]) planPanels(job smalllu.Job) (panels []span, corner span) {
	aligned := 8 // columns
	if t := device.TypeOf[T](); t.IsComplex() {
		aligned = kernels.VectorLength(t)
	}
	rest, excess := span{0, f.piv.Rows()}, max(f.a.Rows(), f.a.Cols())-smallLU(f.Stream, job, f.a).MaxOrder()
	for rest.len() > 0 && !smallLU(f.Stream, job, f.trailing(rest.from)).Suits() {
		p := span{rest.from, min(rest.to, rest.from+panel.Width(f.card, device.TypeOf[T](), f.a.Batch(), f.a.Rows()-rest.from))}
		if excess > 0 && f.card.FilledBy(f.a.Batch()) { // then the small kernels are so much faster that they get all they can take
			p.to = min(p.to, kernels.RoundUp(excess, aligned))
		}
		panels, rest.from = append(panels, p), p.to
	}
	return panels, rest
}

// waitsForPanels reports whether factoring a panel takes longer than updating what is left after that many steps.
func (f *blockedLU[T]) waitsForPanels(steps int) bool {
	return f.trailing(steps).Len() < tuning.LU.For(f.card).WaitElements.Of(device.TypeOf[T]())*f.card.Multiprocessors
}

// factorAhead factors each panel after the first on a stream of its own, as soon as its
// columns are up to date, while the caller's stream updates the rest with the panel before.
func (f *blockedLU[T]) factorAhead(panels []span) {
	for i, p := range panels[:len(panels)-1] {
		next := panels[i+1]
		f.meet(device.HighPriority())
		f.update(f.side(), p, span{p.from, next.to}, p)
		if f.waitsForPanels(p.to) { // then the next one gets the multiprocessors first
			f.awaitSide()
		}
		f.factorPanel(f.side(), next)
		f.update(f.Stream, p, span{0, f.a.Cols()}, span{p.from, next.to})
	}
	f.awaitSide()
}

// update applies the factored panel p to the given columns but for a gap, which
// starts with p: it swaps on both sides, and eliminates on the right.
func (f *blockedLU[T]) update(s *device.Stream, p, cols, gap span) {
	right, below := span{gap.to, cols.to}, span{p.to, f.a.Rows()}
	f.Do(func() error {
		return swapRows(s, kernels.NoTrans, f.piv, p, f.block(span{0, f.a.Rows()}, cols), span{gap.from - cols.from, gap.to - cols.from})
	})
	if right.len() == 0 {
		return
	}
	u := f.block(p, right)
	f.Do(func() error { return blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.Unit, 1, f.block(p, p), u) })
	f.Do(func() error {
		return blas.Gemm(s, blas.NoTrans, blas.NoTrans, -1, f.block(below, p), u, 1, f.block(below, right))
	})
}
