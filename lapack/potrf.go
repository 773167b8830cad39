package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/cholesky"
	"github.com/ptxla/ptxla/internal/launch"
)

// Potrf factors each symmetric or Hermitian positive definite member of a in place: as A = L·Lᴴ if
// uplo is Lower, and as A = Uᴴ·U if it is Upper. The other triangle is neither read nor
// written, and imaginary parts on the diagonal are ignored.
//
// info receives 0, or 1 + the index of the first pivot that is not positive and finite. The
// columns of L, or rows of U, before that pivot are complete, and the rest hold NaN. info may be left out.
func Potrf[T blas.Number](s *device.Stream, uplo blas.Uplo, a device.Matrix[T], info device.Matrix[int32]) error {
	w := launch.Scratch{Stream: s}
	info = infoOrTemporary(&w, info, a.Batch())
	w.Do(func() error { return potrf(s, uplo, a, info) })
	return check.Named("lapack.Potrf", w.Close())
}

func potrf[T blas.Number](s *device.Stream, uplo blas.Uplo, a device.Matrix[T], info device.Matrix[int32]) error {
	matrix, status := check.Out("a", a), check.Out("info", info)
	_, err := check.Operands(s, matrix, status)
	triangle, errUplo := launch.Uplo(uplo)
	switch err = cmp.Or(err, errUplo, check.Square(matrix), check.Shape(status, 1, 1)); {
	case err != nil:
		return err
	case a.Len() == 0:
		return blas.Fill(s, 0, info)
	case triangle == kernels.Upper:
		a = a.T()
	}
	_, row, col := a.Strides()
	p := cholesky.Problem{DType: device.TypeOf[T](), Batch: a.Batch(), N: a.Rows(), ByColumns: max(row, -row) < max(col, -col)}
	return launch.Queue(s, p.Plan(launch.Card(s)), "a", a, "l", a, "info", info, "status", nil)
}
