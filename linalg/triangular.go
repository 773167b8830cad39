package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/solver"
)

// SolveTriangular returns X such that op(A)·X = B, where A is the uplo triangle
// of the n×n matrix a, and op is as for [blas.Trsm]. b and X are n×k. The other
// triangle is never read, nor with [blas.Unit] is the diagonal.
//
// A member fails with [ErrNotFinite] if an element that is read is infinite or
// NaN, and with [ErrSingular] if it has a zero on the diagonal. As in [Solve], B and X are not checked.
func SolveTriangular[T blas.Number](s *device.Stream, uplo blas.Uplo, trans blas.Transpose, diag blas.Diag, a, b device.Matrix[T]) (device.Matrix[T], error) {
	triangle, uploErr := launch.Uplo(uplo)
	op, transErr := launch.Trans(trans)
	diagonal, diagErr := launch.Diag(diag)
	invalid := cmp.Or(checkSystem(a, b), uploErr, transErr, diagErr)
	return binary(s, "linalg.SolveTriangular", a, b, invalid, a.Rows(), b.Cols(), func(x device.Matrix[T]) error {
		if op != kernels.NoTrans {
			a, triangle = a.T(), triangle.Other()
		}
		failures, err := solver.SolveTriangular(s, triangle, diagonal, trans == blas.ConjTrans, a, b, x)
		return errorOf(broadcast(failures, a.Batch(), x.Batch()), err)
	})
}
