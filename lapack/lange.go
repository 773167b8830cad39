package lapack

import (
	"cmp"

	"gonum.org/v1/gonum/lapack"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/reduction"
)

// MatrixNorm names a norm. It is gonum's type.
type MatrixNorm = lapack.MatrixNorm

// The norms.
const (
	MaxColumnSum = lapack.MaxColumnSum // the 1-norm
	MaxRowSum    = lapack.MaxRowSum    // the ∞-norm
	MaxAbs       = lapack.MaxAbs       // the greatest magnitude of an element
	Frobenius    = lapack.Frobenius    // the root of the sum of squares
)

// Lange sets dst, which has a number for each member, to the norm of a.
//
// It overflows or underflows only if the norm itself does. A NaN among the
// elements gives NaN, and an empty matrix gives 0.
func Lange[T Float](s *device.Stream, norm MatrixNorm, a, dst device.Matrix[T]) error {
	return check.Named("lapack.Lange", checkedLange(s, norm, a, dst))
}

// LangeOf is [Lange] for real and complex matrices. The magnitude of a complex element
// is its modulus. dst is real, and R must be the type of the parts of T.
func LangeOf[R Float, T blas.Number](s *device.Stream, norm MatrixNorm, a device.Matrix[T], dst device.Matrix[R]) error {
	return check.Named("lapack.LangeOf", checkedLange(s, norm, a, dst))
}

func checkedLange[R Float, T blas.Number](s *device.Stream, norm MatrixNorm, a device.Matrix[T], dst device.Matrix[R]) error {
	dst = check.PerMember(dst)
	result := check.Out("dst", dst)
	_, err := check.Operands(s, check.In("a", a), result)
	if err = cmp.Or(err, check.PartsOf[R, T]("dst"), check.Shape(result, 1, 1)); err != nil {
		return err
	}
	return lange(s, norm, a, dst)
}

func lange[R Float, T blas.Number](s *device.Stream, norm MatrixNorm, a device.Matrix[T], dst device.Matrix[R]) error {
	switch norm {
	case MaxAbs:
		return blas.MaxAbsOf(s, a, dst)
	case Frobenius:
		return blas.Nrm2Of(s, a, dst)
	case MaxColumnSum:
		return lange(s, MaxRowSum, a.T(), dst)
	case MaxRowSum:
		w := launch.Scratch{Stream: s}
		sums := launch.Temporary[R](&w, a.Batch(), a.Rows(), 1)
		w.Do(func() error { return reduction.Magnitudes(s, reduce.SumModuli, a, reduction.EachRow, sums) })
		w.Do(func() error { return blas.MaxAbs(s, sums, dst) })
		return w.Close()
	}
	return bad.Argument("norm is %q, not MaxColumnSum, MaxRowSum, MaxAbs or Frobenius", rune(norm))
}
