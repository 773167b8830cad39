package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/solver"
)

// Solve returns X such that A·X = B, where a is n×n, and b and X are n×k.
// To solve with one A again and again, use [NewLU].
//
// A member fails with [ErrNotFinite] if A has an infinite or NaN element or its
// factors overflow, and with [ErrSingular] if a pivot is exactly zero. No tolerance is
// applied, and rounding can hide a singular matrix: [LU.Rcond] tells how far to trust X.
// B and X are not checked: an infinity or NaN in B passes into that column of X, and X can overflow.
func Solve[T blas.Number](s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error) {
	return binary(s, "linalg.Solve", a, b, checkSystem(a, b), a.Rows(), b.Cols(), func(x device.Matrix[T]) error {
		failures, err := solver.Solve(s, a, b, x)
		return errorOf(broadcast(failures, a.Batch(), x.Batch()), err)
	})
}

// Inv returns A⁻¹ for each n×n member of a. [Solve] is faster and more
// accurate than a product with it.
//
// A member fails with [ErrSingular] as in [Solve], and with [ErrNotFinite] if A
// or the computed inverse has an infinite or NaN element.
func Inv[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	if err := checkSquare(s, a); err != nil {
		return check.Failed[T]("linalg.Inv", err)
	}
	return unary(s, "linalg.Inv", a, a.Rows(), a.Rows(), func(inv device.Matrix[T]) error {
		rehearse(s, "linalg.Inv", a, a, func(s *device.Stream, a, _ device.Matrix[T]) { _, _ = Inv(s, a) })
		return errorOf(solver.Inv(s, a, inv))
	})
}

func checkSquare[T device.Scalar](s *device.Stream, a device.Matrix[T]) error {
	matrix := check.In("a", a)
	_, err := check.Operands(s, matrix)
	return cmp.Or(err, check.Square(matrix))
}

// checkSystem checks the shapes of A·X = B.
func checkSystem[T device.Scalar](a, b device.Matrix[T]) error {
	matrix := check.In("a", a)
	return cmp.Or(check.Square(matrix), check.Shape(check.In("b", b), a.Rows(), b.Cols(), matrix))
}
