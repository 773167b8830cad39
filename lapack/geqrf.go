package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

// Geqrf factors each m×n member of a as Q·R, in LAPACK's storage. R replaces the
// upper triangle. Q is the product H₀·H₁·… of min(m, n) reflectors
//
//	Hⱼ = I - tau[j]·v·vᴴ,
//
// where v is 0 above element j, 1 there, and column j of a below. tau is a vector
// of min(m, n) elements for each member. [Orgqr] forms Q, and [Ormqr] multiplies by it.
// The diagonal of R is real, also where T is complex.
//
// Each column is factored to a small error relative to its own norm, which may
// be anything short of the ends of T's range: no square overflows or underflows.
// An infinity or NaN spreads within its member, and is no error.
func Geqrf[T blas.Number](s *device.Stream, a, tau device.Matrix[T]) error {
	matrix, factors := check.Out("a", a), check.Out("tau", tau)
	_, err := check.Operands(s, matrix, factors)
	if err = cmp.Or(err, check.Shape(factors, min(a.Rows(), a.Cols()), 1, matrix)); err == nil && a.Len() > 0 {
		rehearseGeqrf(s, a, tau)
		w := newQRWork[T](s)
		w.factor(reflectors[T]{a: a, tau: tau})
		err = w.Close()
	}
	return check.Named("lapack.Geqrf", err)
}

// factor turns f.a into R and the reflectors, some columns at a time.
func (w *qrWork[T]) factor(f reflectors[T]) {
	for f.count() > 0 && w.Err() == nil {
		p := w.problem(f.a)
		if plan, ok := p.FactorStrips(); ok {
			w.awaitSide()
			w.Queue(plan, "a", f.a, "tau", f.tau)
			return
		}
		batch, m, n := f.a.Shape()
		p.N = p.PanelCols()
		variant, team := p.Panel()
		width, group := min(p.N, team.Width()), tuning.QR.For(p.Card).Group.Of(p.DType)
		grouped := width < qr.MaxWidth && p.N > group*width
		if grouped {
			width *= group
		}
		if width == n && !grouped {
			w.factorPanel(variant, team, f, nil)
			return
		}
		panel := reflectors[T]{a: f.a.Slice(0, m, 0, width), tau: f.tau.Slice(0, min(m, width), 0, 1)}
		rest := f.a.Slice(0, m, width, n)
		switch {
		case grouped:
			w.factor(panel)
			w.multiply(panel, blas.ConjTrans, rest)
		case w.appliesSingly(panel, rest):
			w.factorPanel(variant, team, panel, nil)
			w.multiply(panel, blas.ConjTrans, rest)
		default:
			block := w.newBlock(batch, m, width)
			block.coupling = block.coupling.T()
			w.factorPanel(variant, team, panel, &block)
			w.update(block, rest, team.Blocks(batch))
		}
		f = f.between(panel.count(), f.count())
	}
}

// update applies a panel's reflectors to the columns after it. If panels leave most of
// the device idle, the next one waits only for its own columns, and the side stream has the rest.
func (w *qrWork[T]) update(block blockReflector[T], rest device.Matrix[T], panelBlocks int) {
	card, t, m, n := launch.Card(w.Stream), device.TypeOf[T](), rest.Rows(), rest.Cols()
	table, width := tuning.QR.For(card), min(n, qr.MaxWidth)
	next, later := rest.Slice(0, m, 0, width), rest.Slice(0, m, width, n)
	if panelBlocks > card.Multiprocessors/2 || later.Len() < table.SideElements.Of(t)*card.Multiprocessors {
		w.multiplyBlock(block, blas.ConjTrans, rest)
		return
	}
	// Whichever of the next panel and the rest takes longer gets the multiprocessors first.
	panelFirst := later.Len() < table.WaitElements.Of(t)*card.Multiprocessors
	if panelFirst {
		w.multiplyBlock(block, blas.ConjTrans, next)
	}
	weights := w.reuse(&w.sideWeights, later.Batch(), block.v.Cols(), later.Cols())
	w.meet()
	w.multiplyBlockOn(w.side(), block, blas.ConjTrans, later, weights)
	if !panelFirst {
		w.multiplyBlock(block, blas.ConjTrans, next)
	}
	w.block, w.sideBlock = w.sideBlock, w.block
}

// factorPanel factors f.a in one kernel, which also fills block unless that is nil.
func (w *qrWork[T]) factorPanel(variant qr.Panel, team qr.Team, f reflectors[T], block *blockReflector[T]) {
	p, batch, blocked := w.problem(f.a), f.a.Batch(), block != nil
	if !blocked {
		block = &blockReflector[T]{f.a, f.a} // which the kernel ignores
	}
	together := batch
	if variant.Cooperative() {
		w.Do(func() error {
			resident, err := launch.ResidentBlocks(w.Stream, variant)
			together = max(1, resident/team.Span)
			return err
		})
	}
	for from := 0; from < batch; from += together {
		p.Batch = min(together, batch-from)
		to := from + p.Batch
		w.Queue(qr.Plan(variant, team, p), "a", f.a.Members(from, to), "tau", f.tau.Members(from, to),
			"blocked", blocked, "v", block.v.Members(from, to), "coupling", block.coupling.Members(from, to))
	}
	w.awaitSide()
}
