package linalg

import (
	"cmp"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
)

// Eye returns the n×n identity matrix. [blas.Identity] makes batches and rectangular ones.
func Eye[T blas.Number](s *device.Stream, n int) (device.Matrix[T], error) {
	eye, err := compute(s, 1, n, n, func(dst device.Matrix[T]) error { return blas.Identity(s, dst) })
	return named("linalg.Eye", eye, err)
}

// Conj returns the complex conjugates of a's elements, so Conj(s, a.T()) is Aᴴ.
func Conj[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return unary(s, "linalg.Conj", a, a.Rows(), a.Cols(), func(dst device.Matrix[T]) error { return blas.Conj(s, a, dst) })
}

// Convert returns a packed copy of a in the element type To, as [blas.Convert] makes it:
//
//	z, err := linalg.Convert[complex64](s, x)
func Convert[To, From device.Scalar](s *device.Stream, a device.Matrix[From]) (dst device.Matrix[To], err error) {
	if _, err = check.Operands(s, check.In("a", a)); err == nil {
		dst, err = compute(s, a.Batch(), a.Rows(), a.Cols(), func(dst device.Matrix[To]) error { return blas.Convert(s, a, dst) })
	}
	return named("linalg.Convert", dst, err)
}

// Diag returns the vector of each member's elements (i, i+offset). It is a
// copy, where [device.Matrix.Diag] is a view.
func Diag[T blas.Number](s *device.Stream, a device.Matrix[T], offset int) (device.Matrix[T], error) {
	diagonal := a.Diag(offset)
	return unary(s, "linalg.Diag", a, diagonal.Rows(), 1, func(dst device.Matrix[T]) error { return blas.Copy(s, diagonal, dst) })
}

// DiagFlat returns for each member the smallest square matrix that has its
// elements, in row-major order, at (i, i+offset), and zeros elsewhere.
func DiagFlat[T blas.Number](s *device.Stream, a device.Matrix[T], offset int) (device.Matrix[T], error) {
	if offset < -math.MaxInt32 || offset > math.MaxInt32 {
		return check.Failed[T]("linalg.DiagFlat", cmp.Or(a.Err(), bad.Argument("offset %d is beyond any matrix", offset)))
	}
	n := a.Rows()*a.Cols() + max(offset, -offset)
	return unary(s, "linalg.DiagFlat", a, n, n, func(dst device.Matrix[T]) error {
		diagonal := dst.Diag(offset)
		member, step, _ := diagonal.Strides()
		folded := diagonal.Strided(0, [3]int{a.Batch(), a.Rows(), a.Cols()}, [3]int{member, a.Cols() * step, step})
		return cmp.Or(blas.Fill(s, 0, dst), blas.Copy(s, a, folded))
	})
}

// Triu returns a with zeros in place of the elements (i, j) with j-i < offset.
func Triu[T blas.Number](s *device.Stream, a device.Matrix[T], offset int) (device.Matrix[T], error) {
	return unary(s, "linalg.Triu", a, a.Rows(), a.Cols(), func(dst device.Matrix[T]) error { return blas.Triu(s, offset, a, dst) })
}

// Tril returns a with zeros in place of the elements (i, j) with j-i > offset.
func Tril[T blas.Number](s *device.Stream, a device.Matrix[T], offset int) (device.Matrix[T], error) {
	return unary(s, "linalg.Tril", a, a.Rows(), a.Cols(), func(dst device.Matrix[T]) error { return blas.Tril(s, offset, a, dst) })
}

// Trace returns the sum of each member's elements (i, i); a need not be square. For another diagonal, pass a slice of a.
func Trace[T blas.Number](s *device.Stream, a device.Matrix[T]) (traces []T, err error) {
	return scalars(s, "linalg.Trace", a, nil, func(dst device.Matrix[T]) error { return blas.Sum(s, a.Diag(0), dst) })
}
