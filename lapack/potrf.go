package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/definite"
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
	status := check.Out("info", info)
	triangle, err := checkTriangle(s, uplo, check.Out("a", a), status)
	switch err = cmp.Or(err, check.Shape(status, 1, 1)); {
	case err != nil:
		return err
	case a.Len() == 0:
		return blas.Fill(s, 0, info)
	}
	l := definite.Lower(triangle, a)
	return definite.Factor(s, l, l, false, info, nil)
}
