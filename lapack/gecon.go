package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/internal/launch"
)

// Gecon sets rcond, which has a number for each member, to an estimate of
// 1 / (‖A‖·‖A⁻¹‖), in O(n²) operations. lu holds the factors of the n×n matrix A
// from [Getrf], and anorm what [Lange] gave for A before that, in the same
// norm: MaxColumnSum or MaxRowSum.
//
// Rounding aside, the estimate is never too small, and seldom more than three
// times too large. Near or below T's epsilon, it says that solutions may have no
// right digit. It is 0 for a singular matrix, and 1 for an empty one.
//
// It is NaN if anorm or a pivot is not finite, as happens when A has elements near T's largest
// number; but it is 0 if the first pivot is infinite. Package linalg's LU.Rcond holds at any scale.
func Gecon[T Float](s *device.Stream, norm MatrixNorm, lu, anorm, rcond device.Matrix[T]) error {
	return check.Named("lapack.Gecon", checkedGecon(s, norm, lu, anorm, rcond))
}

// GeconOf is [Gecon] for real or complex factors, where R is the type of the parts of T. anorm is from [LangeOf].
func GeconOf[R Float, T blas.Number](s *device.Stream, norm MatrixNorm, lu device.Matrix[T], anorm, rcond device.Matrix[R]) error {
	return check.Named("lapack.GeconOf", checkedGecon(s, norm, lu, anorm, rcond))
}

func checkedGecon[R Float, T blas.Number](s *device.Stream, norm MatrixNorm, lu device.Matrix[T], anorm, rcond device.Matrix[R]) error {
	anorm, rcond = check.PerMember(anorm), check.PerMember(rcond)
	matrix, norms, result := check.In("lu", lu), check.In("anorm", anorm), check.Out("rcond", rcond)
	_, err := check.Operands(s, matrix, norms, result)
	switch err = cmp.Or(check.PartsOf[R, T]("rcond"), err, check.Square(matrix), check.Shape(norms, 1, 1), check.Shape(result, 1, 1), checkSumNorm(norm)); {
	case err != nil:
	case lu.Len() == 0:
		err = blas.Fill(s, 1, rcond)
	default:
		rehearseGecon(s, norm, lu, anorm, rcond)
		err = gecon(s, norm == MaxRowSum, lu, anorm, rcond)
	}
	return err
}

// gecon works in the 1-norm, on A or Aᴴ. Swapping rows changes no
// norm, so the pivots play no part.
func gecon[R Float, T blas.Number](s *device.Stream, adjoint bool, lu device.Matrix[T], anorm, rcond device.Matrix[R]) error {
	w := launch.Scratch{Stream: s}
	x := launch.Temporary[T](&w, rcond.Batch(), lu.Rows(), 1)
	for i, probe := range factors.Search {
		w.Queue(factors.Plan(factors.Estimate{DType: device.TypeOf[T](), Next: probe}, x.Batch(), x.Rows()), "x", x, "anorm", anorm, "rcond", rcond)
		if i < len(factors.Search)-1 {
			trans := blas.NoTrans
			if adjoint != (probe == factors.Signs) {
				trans = blas.ConjTrans
			}
			w.Do(func() error { return substitute(s, trans, lu, x) })
		}
	}
	w.Queue(factors.Plan(factors.Guard{DType: device.TypeOf[T]()}, rcond.Batch(), lu.Rows()), "diagonal", lu.Diag(0), "anorm", anorm, "rcond", rcond)
	return w.Close()
}
