package lapack

import (
	"cmp"

	"gonum.org/v1/gonum/lapack"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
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
	dst = check.PerMember(dst)
	result := check.Out("dst", dst)
	_, err := check.Operands(s, check.In("a", a), result)
	if err = cmp.Or(err, check.Shape(result, 1, 1)); err == nil {
		err = lange(s, norm, a, dst)
	}
	return check.Named("lapack.Lange", err)
}

func lange[T Float](s *device.Stream, norm MatrixNorm, a, dst device.Matrix[T]) error {
	switch norm {
	case MaxAbs:
		return blas.MaxAbs(s, a, dst)
	case Frobenius:
		return blas.Nrm2(s, a, dst)
	case MaxColumnSum:
		return lange(s, MaxRowSum, a.T(), dst)
	case MaxRowSum:
		w := launch.Scratch{Stream: s}
		sums := launch.Temporary[T](&w, a.Batch(), a.Rows(), 1)
		w.Do(func() error { return blas.SumAbs(s, a, sums) })
		w.Do(func() error { return blas.MaxAbs(s, sums, dst) })
		return w.Close()
	}
	return bad.Argument("norm is %q, not MaxColumnSum, MaxRowSum, MaxAbs or Frobenius", rune(norm))
}
