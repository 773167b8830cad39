package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/definite"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
)

// Potrs solves A·X = B for each member, given the factor of the n×n matrix A that [Potrf] has left
// in the uplo triangle of a. b is n×k, and holds B on entry and X on return.
//
// A member for which Potrf failed gets NaN.
func Potrs[T blas.Number](s *device.Stream, uplo blas.Uplo, a, b device.Matrix[T]) error {
	factor, rhs := check.In("a", a), check.Out("b", b)
	triangle, err := checkTriangle(s, uplo, factor, rhs)
	if err = cmp.Or(err, check.Shape(rhs, a.Rows(), b.Cols(), factor)); err == nil {
		rehearsePotrs(s, uplo, a, b)
		w := launch.Scratch{Stream: s}
		definite.Solve(&w, triangle, a, b, b)
		err = w.Close()
	}
	return check.Named("lapack.Potrs", err)
}

// Posv solves A·X = B for each member, where A is n×n, symmetric or Hermitian, and positive definite. b is n×k,
// and holds B on entry and X on return. uplo, a and info are as for [Potrf], and info may be left out.
//
// A member that fails gets NaN for X. Small systems with few columns take one launch.
func Posv[T blas.Number](s *device.Stream, uplo blas.Uplo, a, b device.Matrix[T], info device.Matrix[int32]) error {
	w := launch.Scratch{Stream: s}
	info = infoOrTemporary(&w, info, a.Batch())
	matrix, rhs, status := check.Out("a", a), check.Out("b", b), check.Out("info", info)
	triangle, err := checkTriangle(s, uplo, matrix, rhs, status)
	w.Do(func() error {
		return cmp.Or(err, check.Shape(rhs, a.Rows(), b.Cols(), matrix), check.Shape(status, 1, 1))
	})
	switch {
	case w.Err() != nil:
	case a.Len() == 0:
		w.Do(func() error { return blas.Fill(s, 0, info) })
	default:
		rehearsePosv(s, uplo, a, b, info)
		definite.FactorAndSolve(&w, triangle, a, b, info)
	}
	return check.Named("lapack.Posv", w.Close())
}

// Potri replaces the factor of the n×n matrix A that [Potrf] has left in the uplo triangle
// of a by that triangle of A⁻¹, for each member. Above order 72 it may take a workspace of a's size.
//
// A member for which Potrf failed gets NaN.
func Potri[T blas.Number](s *device.Stream, uplo blas.Uplo, a device.Matrix[T]) error {
	triangle, err := checkTriangle(s, uplo, check.Out("a", a))
	if err == nil {
		rehearsePotri(s, uplo, a)
		w, l := launch.Scratch{Stream: s}, definite.Lower(triangle, a)
		definite.Invert(&w, l, l, false)
		err = w.Close()
	}
	return check.Named("lapack.Potri", err)
}

// checkTriangle checks a call's operands, of which the first is square and has the triangle uplo.
func checkTriangle(s *device.Stream, uplo blas.Uplo, operands ...check.Operand) (kernels.Uplo, error) {
	_, err := check.Operands(s, operands...)
	triangle, flagErr := launch.Uplo(uplo)
	return triangle, cmp.Or(err, flagErr, check.Square(operands[0]))
}
