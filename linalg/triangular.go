package linalg

import (
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
)

// SolveTriangular returns X such that op(A)·X = B, where A is the uplo triangle
// of the n×n matrix a, and op transposes or not. b and X are n×k. The other
// triangle is never read, nor with [blas.Unit] is the diagonal.
//
// A member fails with [ErrNotFinite] if an element that is read is infinite or
// NaN, and with [ErrSingular] if it has a zero on the diagonal. As in [Solve], B and X are not checked.
func SolveTriangular[T Float](s *device.Stream, uplo blas.Uplo, trans blas.Transpose, diag blas.Diag, a, b device.Matrix[T]) (device.Matrix[T], error) {
	return binary(s, "linalg.SolveTriangular", a, b, checkSystem(a, b), a.Rows(), b.Cols(), func(x device.Matrix[T]) error {
		w := launch.Scratch{Stream: s}
		info := launch.Temporary[int32](&w, x.Batch(), 1, 1)
		w.Do(func() error { return blas.Copy(s, b, x) })
		w.Do(func() error { return lapack.Trtrs(s, uplo, trans, diag, a, x, info) })
		if x.Batch() > 0 {
			read := suspectElements(&w, uplo, diag, a, x)
			w.Do(func() error { return eliminationFailures(s, read, nothingOf(a), info.Members(0, a.Batch()), x.Batch()) })
		}
		return w.Close()
	})
}

// suspectElements returns the elements of a that may not be finite, of those read
// in solving for x. One off the diagonal shows in x, so the triangle seldom needs a copy.
func suspectElements[T Float](w *launch.Scratch, uplo blas.Uplo, diag blas.Diag, a, x device.Matrix[T]) device.Matrix[T] {
	var spoilt []bool
	w.Do(func() (err error) {
		spoilt, err = notFinite(w.Stream, x)
		return err
	})
	switch {
	case x.Cols() == 0 || slices.Contains(spoilt, true):
		triangle := launch.Temporary[T](w, a.Batch(), a.Rows(), a.Cols())
		w.Do(func() error { return copyTriangle(w.Stream, uplo, diag, a, triangle) })
		return triangle
	case diag == blas.Unit:
		return nothingOf(a)
	}
	return a.Diag(0)
}

// nothingOf returns as many empty members as m has.
func nothingOf[T Float](m device.Matrix[T]) device.Matrix[T] { return m.Slice(0, 0, 0, 0) }

// copyTriangle sets dst to the elements of a that a triangular solve reads, and to zero elsewhere.
func copyTriangle[T Float](s *device.Stream, uplo blas.Uplo, diag blas.Diag, a, dst device.Matrix[T]) error {
	offset := 0
	if diag == blas.Unit {
		offset = 1
	}
	if uplo == blas.Upper {
		return blas.Triu(s, offset, a, dst)
	}
	return blas.Tril(s, -offset, a, dst)
}
