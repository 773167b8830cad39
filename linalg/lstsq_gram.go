package linalg

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/lstsq"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/lapack"
)

// corrections is how often [leastSquares.byGram] refines a solution.
const corrections = 2

// suitsGram reports whether [leastSquares.byGram] is worth trying. In single precision next to no long matrix would pass its test.
func (p leastSquares[T]) suitsGram() bool {
	t, card, m, n := device.TypeOf[T](), launch.Card(p.s), p.a.Rows(), p.a.Cols()
	least := tuning.Lstsq.For(card)
	return t.IsDouble() && m >= max(least.GramRows.Of(t), least.GramAspect.Of(t)*n) && n >= max(least.GramCols.Of(t), p.b.Cols()) &&
		p.a.Len() >= least.GramElements.Of(t)*card.Multiprocessors
}

// byGram solves for a tall A with RᴴR = AᴴA, which one product gives without a copy of A. That squares the
// condition number, so it corrects X from its residuals, which makes it as accurate as QR would if A is
// well conditioned but for the scales of its columns. It leaves the members that it cannot show to be so.
func (p leastSquares[T]) byGram() (progress, error) {
	s, sides := p.s, p.x.Cols()
	members, m, n := p.a.Shape()
	return p.try(func(w *launch.Scratch, st status.Status) {
		gram, diagonal, ignored := launch.Temporary[T](w, members, n, n), launch.Temporary[T](w, members, 1, n), launch.Temporary[int32](w, p.x.Batch())
		w.Do(func() error { return blas.Gemm(s, blas.ConjTrans, blas.NoTrans, 1, p.a, p.a, 0, gram) })
		scale := scaleDown(w, gram.Diag(0).T(), diagonal, n, ignored).root
		w.Do(func() error { return blas.Div(s, gram, scale, gram) })
		w.Do(func() error { return blas.Div(s, gram, scale.T(), gram) })

		piv, inverse, inverseNorm := launch.Temporary[int32](w, members, n, 1), launch.Temporary[T](w, members, n, n), launch.Temporary[T](w, members, 1, 1)
		w.Do(func() error { return lapack.Getrf(s, gram, piv, device.Matrix[int32]{}) })
		w.Do(func() error { return lapack.Getri(s, gram, piv, inverse) })
		w.Do(func() error { return blas.Nrm2(s, inverse, inverseNorm) })
		atol, rtol := safeTolerances(p.a, p.rule)
		w.Queue(kernels.NewPlan(lstsq.CertifyGram{}, "batch", p.x.Batch(), "rows", m*device.TypeOf[T]().Parts()), "atol", atol, "rtol", rtol,
			"scale", realView(scale), "diagonal", realView(diagonal.T()), "inverse", realView(inverse), "inverse_norm", realView(inverseNorm), "status", st.Arg())

		residual, step := launch.Temporary[T](w, p.x.Batch(), m, sides), launch.Temporary[T](w, p.x.Batch(), n, sides)
		ofB := scaleDown(w, p.b, residual, sides, ignored)
		w.Do(func() error { return blas.Fill(s, 0, p.x) })
		for round := range 1 + corrections {
			if round > 0 {
				w.Do(func() error { return blas.Div(s, p.b, ofB.scale, residual) })
				w.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, -1, p.a, p.x, 1, residual) })
			}
			w.Do(func() error { return blas.Gemm(s, blas.ConjTrans, blas.NoTrans, 1, p.a, residual, 0, step) })
			w.Do(func() error { return blas.Div(s, step, scale.T(), step) })
			w.Do(func() error { return lapack.Getrs(s, blas.NoTrans, gram, piv, step) })
			w.Do(func() error { return blas.Div(s, step, scale.T(), step) })
			w.Do(func() error { return blas.Add(s, p.x, step, p.x) })
		}
		unscale(w, st, wholeMatrix, p.x, ofB.root, p.x)
	})
}
