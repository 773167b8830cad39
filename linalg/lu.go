package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/solver"
)

// LU is a batch of square matrices, factored once with partial pivoting for any
// number of solves. [NewLU] makes one.
type LU[T blas.Number] struct{ lu solver.LU[T] }

// NewLU factors each n×n member of a as P·A = L·U, and keeps no reference to a.
// The caller frees the result. It also holds a copy of any member that is singular
// or badly scaled, from which the determinant and the condition are then found.
//
// Members fail as in [Solve]. The LU is then returned with the [BatchError],
// and its solves report those members again.
func NewLU[T blas.Number](s *device.Stream, a device.Matrix[T]) (_ *LU[T], err error) {
	f := new(LU[T])
	if err = checkSquare(s, a); err == nil {
		f.lu, err = solver.NewLU(s, a)
	}
	if err != nil {
		return nil, check.Named("linalg.NewLU", err)
	}
	return f, check.Named("linalg.NewLU", errorOf(f.lu.Failures, nil))
}

// Solve returns X such that A·X = B, where b and X are n×k. It does not wait for the device.
func (f *LU[T]) Solve(s *device.Stream, b device.Matrix[T]) (device.Matrix[T], error) {
	return f.solve(s, "linalg.LU.Solve", blas.NoTrans, b)
}

// SolveTransposed is [LU.Solve] for Aᵀ·X = B.
func (f *LU[T]) SolveTransposed(s *device.Stream, b device.Matrix[T]) (device.Matrix[T], error) {
	return f.solve(s, "linalg.LU.SolveTransposed", blas.Trans, b)
}

// SolveConjTransposed is [LU.Solve] for Aᴴ·X = B.
func (f *LU[T]) SolveConjTransposed(s *device.Stream, b device.Matrix[T]) (device.Matrix[T], error) {
	return f.solve(s, "linalg.LU.SolveConjTransposed", blas.ConjTrans, b)
}

func (f *LU[T]) solve(s *device.Stream, name string, trans blas.Transpose, b device.Matrix[T]) (device.Matrix[T], error) {
	lu, piv := f.Factors()
	return binary(s, name, lu, b, checkSystem(lu, b), lu.Rows(), b.Cols(), func(x device.Matrix[T]) error {
		return errorOf(broadcast(f.lu.Failures, lu.Batch(), x.Batch()), solver.SolveFactored(s, trans, lu, piv, b, x))
	})
}

// orZero makes the nil that NewLU returns with a fatal error give errors, as the zero LU does.
func (f *LU[T]) orZero() *LU[T] { return cmp.Or(f, &LU[T]{}) }

// check returns why f cannot be used on s, or nil.
func (f *LU[T]) check(s *device.Stream) error {
	_, err := check.Operands(s, check.In("lu", f.orZero().lu.Factors))
	return err
}

// Det returns what the function [Det] does for A.
func (f *LU[T]) Det(s *device.Stream) ([]T, error) {
	d, err := f.det(s, solver.Plain)
	return d.Values, check.Named("linalg.LU.Det", err)
}

// SlogDet returns what the function [SlogDetOf] does for A, but the logarithms as Ts with no imaginary part.
func (f *LU[T]) SlogDet(s *device.Stream) (sign, logAbs []T, err error) {
	d, err := f.det(s, solver.Logarithmic)
	return d.Values, d.LogAbs, check.Named("linalg.LU.SlogDet", err)
}

func (f *LU[T]) det(s *device.Stream, form solver.Form) (solver.Dets[T], error) {
	if err := f.check(s); err != nil {
		return solver.Dets[T]{}, err
	}
	return unlessFatal(f.lu.Det(s, form))
}

// Rcond estimates the reciprocal of each member's condition number in the 1-norm, as lapack.Gecon
// does, but at any scale. A solution's relative error is about T's epsilon over it. It is 0 for a
// member that is singular or has an infinity, and NaN for one with a NaN. Members fail as in [Det].
// A complex estimate has no imaginary part, and [RcondOf] gives it as a real number.
func (f *LU[T]) Rcond(s *device.Stream) (rconds []T, err error) {
	rconds, err = f.rcond(s)
	return rconds, check.Named("linalg.LU.Rcond", err)
}

// RcondOf is [LU.Rcond] with real results, where R is the type of the parts of T.
func RcondOf[R Float, T blas.Number](s *device.Stream, f *LU[T]) ([]R, error) {
	if err := check.PartsOf[R, T]("rcond"); err != nil {
		return nil, check.Named("linalg.RcondOf", err)
	}
	rconds, err := f.rcond(s)
	return realParts[R](rconds), check.Named("linalg.RcondOf", err)
}

func (f *LU[T]) rcond(s *device.Stream) ([]T, error) {
	if err := f.check(s); err != nil {
		return nil, err
	}
	return unlessFatal(f.lu.Rcond(s))
}

// Factors returns the factors and pivots as lapack.Getrf leaves them. They belong to f.
func (f *LU[T]) Factors() (lu device.Matrix[T], piv device.Matrix[int32]) {
	f = f.orZero()
	return f.lu.Factors, f.lu.Piv
}

// Free releases f's memory as [device.Matrix.Free] does. Freeing twice, or nil, is harmless.
func (f *LU[T]) Free() error { return f.orZero().lu.Free() }
