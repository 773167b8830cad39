package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/definite"
	"github.com/ptxla/ptxla/internal/launch"
)

// Pocon is [Gecon] for the factor that [Potrf] has left in the uplo triangle of a. anorm holds what [Lanhe] gave
// for A before that. It and rcond are real, and R is usually the type of the parts of T.
//
// The estimate is 0 for a member for which Potrf failed, and NaN if anorm is negative, or is not finite, as happens
// when A has elements near R's largest number. Package linalg's CholeskyFactor.Rcond holds there too.
func Pocon[R Float, T blas.Number](s *device.Stream, uplo blas.Uplo, a device.Matrix[T], anorm, rcond device.Matrix[R]) error {
	anorm, rcond = check.PerMember(anorm), check.PerMember(rcond)
	norms, result := check.In("anorm", anorm), check.Out("rcond", rcond)
	triangle, err := checkTriangle(s, uplo, check.In("a", a), norms, result)
	if err = cmp.Or(err, check.Shape(norms, 1, 1), check.Shape(result, 1, 1)); err == nil {
		rehearsePocon(s, uplo, a, anorm, rcond)
		w := launch.Scratch{Stream: s}
		wideNorm, wide := launch.Temporary[float64](&w, anorm.Batch(), 1, 1), launch.Temporary[float64](&w, rcond.Batch(), 1, 1)
		w.Do(func() error { return blas.Convert(s, anorm, wideNorm) })
		definite.Rcond(&w, definite.Lower(triangle, a), definite.Norms{Values: wideNorm}, wide)
		w.Do(func() error { return blas.Convert(s, wide, rcond) })
		err = w.Close()
	}
	return check.Named("lapack.Pocon", err)
}

// Lanhe is [Lange] for the symmetric or Hermitian matrix whose uplo triangle a has. The other triangle is not read, and
// imaginary parts on the diagonal are ignored. norm is MaxColumnSum or MaxRowSum, which are equal here.
func Lanhe[R Float, T blas.Number](s *device.Stream, norm MatrixNorm, uplo blas.Uplo, a device.Matrix[T], dst device.Matrix[R]) error {
	dst = check.PerMember(dst)
	result := check.Out("dst", dst)
	triangle, err := checkTriangle(s, uplo, check.In("a", a), result)
	if err = cmp.Or(err, check.Shape(result, 1, 1), checkSumNorm(norm)); err == nil {
		w := launch.Scratch{Stream: s}
		wide := definite.Measure(&w, definite.Lower(triangle, a), false).Values
		w.Defer(wide.Free)
		w.Do(func() error { return blas.Convert(s, wide, dst) })
		err = w.Close()
	}
	return check.Named("lapack.Lanhe", err)
}

func checkSumNorm(norm MatrixNorm) error {
	if norm != MaxColumnSum && norm != MaxRowSum {
		return bad.Argument("norm is %q, not MaxColumnSum or MaxRowSum", rune(norm))
	}
	return nil
}
