package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/internal/launch"
)

// Trtrs solves op(A)·X = B for each member, as [blas.Trsm] does from the left. a is
// n×n. b is n×k, and holds B on entry and X on return.
//
// info receives 0, or with NonUnit 1 + the index of the first zero on the
// diagonal. The X of such a member holds infinities or NaN. info may be left out.
func Trtrs[T blas.Number](s *device.Stream, uplo blas.Uplo, trans blas.Transpose, diag blas.Diag, a, b device.Matrix[T], info device.Matrix[int32]) error {
	if launch.LeftOut(info) {
		return check.Named("lapack.Trtrs", blas.Trsm(s, blas.Left, uplo, trans, diag, 1, a, b))
	}
	info = check.PerMember(info)
	matrix, rhs, status := check.In("a", a), check.Out("b", b), check.Out("info", info)
	batch, err := check.Operands(s, matrix, rhs, status)
	if err = cmp.Or(err, check.Square(matrix), check.Shape(rhs, a.Rows(), b.Cols(), matrix), check.Shape(status, 1, 1)); err == nil {
		err = blas.Trsm(s, blas.Left, uplo, trans, diag, 1, a, b)
	}
	switch {
	case err != nil:
	case diag == blas.Unit:
		err = blas.Fill(s, 0, info)
	default:
		err = launch.Queue(s, factors.Plan(factors.FirstZero{DType: device.TypeOf[T]()}, batch, a.Rows()), "diagonal", a.Diag(0), "info", info)
	}
	return check.Named("lapack.Trtrs", err)
}
