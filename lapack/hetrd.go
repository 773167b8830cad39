package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/eigen/tridiag"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/multiply"
	"github.com/ptxla/ptxla/internal/tuning"
)

// tridiagonalForm is a batch of Hermitian matrices on their way to Q·T·Qᴴ, for a real tridiagonal T with the diagonal
// d and the subdiagonal e. a has their lower triangles before, and Q's reflectors afterwards.
// The vectors are all as long as a's order, so the last elements of e and tau are spare.
type tridiagonalForm[R Float, T blas.Number] struct {
	a, tau device.Matrix[T]
	d, e   device.Matrix[R]
}

func newTridiagonalForm[R Float, T blas.Number](w *launch.Scratch, batch, n int) tridiagonalForm[R, T] {
	return tridiagonalForm[R, T]{
		a: alignedColumns[T](w, batch, n, n), tau: launch.Temporary[T](w, batch, n, 1),
		d: launch.Temporary[R](w, batch, n, 1), e: launch.Temporary[R](w, batch, n, 1),
	}
}

// alignedColumns allocates a column-major matrix whose columns start on lines of the cache, unless they are shorter than one.
func alignedColumns[T blas.Number](w *launch.Scratch, batch, rows, cols int) device.Matrix[T] {
	stride := rows
	if rows > tridiag.RowAlignment {
		stride = kernels.RoundUp(rows, tridiag.RowAlignment)
	}
	return launch.Temporary[T](w, batch, cols, stride).Slice(0, cols, 0, rows).T()
}

// trailing returns the last n rows and columns.
func (r tridiagonalForm[R, T]) trailing(n int) tridiagonalForm[R, T] {
	end := r.a.Rows()
	from := end - n
	return tridiagonalForm[R, T]{r.a.Slice(from, end, from, end), r.tau.Slice(from, end, 0, 1), r.d.Slice(from, end, 0, 1), r.e.Slice(from, end, 0, 1)}
}

// subdiagonal returns e without its spare element.
func (r tridiagonalForm[R, T]) subdiagonal() device.Matrix[R] {
	return r.e.Slice(0, r.e.Rows()-1, 0, 1)
}

// reflectors returns Q without its first row and column, which are those of the identity.
func (r tridiagonalForm[R, T]) reflectors() reflectors[T] {
	n := r.a.Rows()
	return reflectors[T]{a: r.a.Slice(1, n, 0, n-1), tau: r.tau.Slice(0, n-1, 0, 1)}
}

// reduce queues the stages of the reduction. The elements must be finite, and the largest near 1.
func (r tridiagonalForm[R, T]) reduce(w *launch.Scratch, card tuning.Card) {
	var update, sums device.Matrix[T] // the first panel is the largest
	for batch, n := r.a.Batch(), r.a.Rows(); n > 0 && w.Err() == nil; {
		stage := tridiag.Problem{Card: card, DType: device.TypeOf[T](), Batch: batch, N: n}.Stage()
		if stage.Sums > 0 && launch.LeftOut(sums) {
			update, sums = alignedColumns[T](w, stage.Members, n, 2*tridiag.UpdateCols), launch.Temporary[T](w, stage.Members, stage.Sums, 1)
		}
		rest := r.trailing(n)
		for from := 0; from < batch; from += stage.Members {
			to := min(batch, from+stage.Members)
			a := rest.a.Members(from, to)
			w.Queue(stage.Plan, "batch", to-from, "a", a, "d", rest.d.Members(from, to), "e", rest.e.Members(from, to), "tau", rest.tau.Members(from, to),
				"update", update, "sums", sums)
			if stage.Sums > 0 {
				w.Do(func() error { return updateAfterPanel(w.Stream, a, update.Members(0, to-from)) })
			}
		}
		n = stage.Left
	}
}

// updateAfterPanel subtracts L·Rᴴ, whose factors lie side by side in update, from the lower triangle after a's first panel.
func updateAfterPanel[T blas.Number](s *device.Stream, a, update device.Matrix[T]) error {
	const from, cols = tridiag.PanelWidth, tridiag.UpdateCols
	n := a.Rows()
	return multiply.Product[T]{
		A: update.Slice(from, n, 0, cols), B: update.Slice(from, n, cols, 2*cols).T(), ConjB: device.TypeOf[T]().IsComplex(),
		C: a.Slice(from, n, from, n), Triangles: multiply.Triangles{C: kernels.Lower},
	}.Queue(s, -1, 1)
}
