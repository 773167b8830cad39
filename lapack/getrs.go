package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
)

// Getrs solves op(A)·X = B for each member, given the factors lu and piv of the
// n×n matrix A from [Getrf], where op(A) is A, Aᵀ or Aᴴ. b is n×k, and holds B on entry and X on return.
//
// A member that Getrf reported singular gets infinities or NaN.
func Getrs[T blas.Number](s *device.Stream, trans blas.Transpose, lu device.Matrix[T], piv device.Matrix[int32], b device.Matrix[T]) error {
	_, flagErr := launch.Trans(trans)
	err := cmp.Or(flagErr, checkFactors(s, lu, piv, check.Out("b", b), b.Cols()))
	if err == nil && b.Len() > 0 {
		rehearseGetrs(s, trans, lu, piv, b)
		err = solveFactored(s, trans, lu, piv, b)
	}
	return check.Named("lapack.Getrs", err)
}

// checkFactors checks the factors of a square matrix, and a result with as many rows and the given columns.
func checkFactors[T blas.Number](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], result check.Operand, cols int) error {
	factors, pivots := check.In("lu", lu), check.In("piv", piv)
	_, err := check.Operands(s, factors, pivots, result)
	return cmp.Or(err, check.Square(factors), check.Shape(pivots, lu.Rows(), 1, factors), check.Shape(result, lu.Rows(), cols, factors))
}

// solveFactored is [Getrs] for checked operands that are not empty.
func solveFactored[T blas.Number](s *device.Stream, trans blas.Transpose, lu device.Matrix[T], piv device.Matrix[int32], b device.Matrix[T]) error {
	w := launch.Scratch{Stream: s}
	if trans == blas.NoTrans {
		w.Do(func() error { return swapRows(s, kernels.NoTrans, piv, span{0, piv.Rows()}, b, span{}) })
	}
	w.Do(func() error { return substitute(s, trans, lu, b) })
	if trans != blas.NoTrans {
		w.Do(func() error { return swapRows(s, kernels.Transposed, piv, span{0, piv.Rows()}, b, span{}) })
	}
	return w.Close()
}

// substitute solves op(L·U)·X = B in place of b.
func substitute[T blas.Number](s *device.Stream, trans blas.Transpose, lu, b device.Matrix[T]) error {
	first := func() error { return blas.Trsm(s, blas.Left, blas.Lower, trans, blas.Unit, 1, lu, b) }
	second := func() error { return blas.Trsm(s, blas.Left, blas.Upper, trans, blas.NonUnit, 1, lu, b) }
	if trans != blas.NoTrans {
		first, second = second, first
	}
	if err := first(); err != nil {
		return err
	}
	return second()
}
