package linalg

import (
	"cmp"
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
)

// LU is a batch of square matrices, factored once with partial pivoting for any
// number of solves. [NewLU] makes one.
type LU[T Float] struct {
	factors luFactors[T]
	norm    device.Matrix[T] // the 1-norm of each member
	failed  BatchError
}

// NewLU factors each n×n member of a as P·A = L·U, and keeps no reference to a.
// The caller frees the result.
//
// Members fail as in [Solve]. The LU is then returned with the [BatchError],
// and its solves report those members again.
func NewLU[T Float](s *device.Stream, a device.Matrix[T]) (_ *LU[T], err error) {
	f := new(LU[T])
	if f.factors, err = factorLU(s, a); err == nil {
		f.norm, err = compute(s, a.Batch(), 1, 1, func(norm device.Matrix[T]) error { return lapack.Lange(s, lapack.MaxColumnSum, a, norm) })
	}
	if err == nil {
		err = eliminationFailures(s, a, f.factors.lu, f.factors.info, a.Batch())
	}
	if err != nil && !errors.As(err, &f.failed) {
		return nil, check.Named("linalg.NewLU", errors.Join(err, f.Free()))
	}
	return f, check.Named("linalg.NewLU", f.failures(a.Batch()))
}

// Solve returns X such that A·X = B, where b and X are n×k. It does not wait for the device.
func (f *LU[T]) Solve(s *device.Stream, b device.Matrix[T]) (device.Matrix[T], error) {
	return f.solve(s, "linalg.LU.Solve", blas.NoTrans, b)
}

// SolveTransposed is [LU.Solve] for Aᵀ·X = B.
func (f *LU[T]) SolveTransposed(s *device.Stream, b device.Matrix[T]) (device.Matrix[T], error) {
	return f.solve(s, "linalg.LU.SolveTransposed", blas.Trans, b)
}

func (f *LU[T]) solve(s *device.Stream, name string, trans blas.Transpose, b device.Matrix[T]) (device.Matrix[T], error) {
	lu, piv := f.Factors()
	return binary(s, name, lu, b, checkSystem(lu, b), lu.Rows(), b.Cols(), func(x device.Matrix[T]) error {
		w := launch.Scratch{Stream: s}
		w.Do(func() error { return blas.Copy(s, b, x) })
		w.Do(func() error { return lapack.Getrs(s, trans, lu, piv, x) })
		w.Do(func() error { return f.failures(x.Batch()) })
		return w.Close()
	})
}

// orZero makes the nil that NewLU returns with a fatal error give errors, as the zero LU does.
func (f *LU[T]) orZero() *LU[T] { return cmp.Or(f, &LU[T]{}) }

func (f *LU[T]) failures(batch int) error { return broadcastFailures(f.failed, f.norm.Batch(), batch) }

// Det returns what the function [Det] does for A.
func (f *LU[T]) Det(s *device.Stream) ([]T, error) {
	dets, err := f.orZero().factors.det(s)
	return dets, check.Named("linalg.LU.Det", err)
}

// SlogDet returns what the function [SlogDet] does for A.
func (f *LU[T]) SlogDet(s *device.Stream) (sign, logAbs []T, err error) {
	sign, logAbs, err = f.orZero().factors.slogDet(s)
	return sign, logAbs, check.Named("linalg.LU.SlogDet", err)
}

// Rcond estimates the reciprocal of each member's condition number in the 1-norm,
// as [lapack.Gecon] does. A solution's relative error is about T's epsilon
// over it. It is 0 for a singular member, and NaN for one with a NaN.
func (f *LU[T]) Rcond(s *device.Stream) (rconds []T, err error) {
	batch, err := check.Operands(s, check.In("lu", f.orZero().factors.lu))
	if err == nil {
		rconds, err = perMember(s, batch, func(rcond device.Matrix[T]) error {
			return lapack.Gecon(s, lapack.MaxColumnSum, f.factors.lu, f.norm, rcond)
		})
	}
	return rconds, check.Named("linalg.LU.Rcond", err)
}

// Factors returns the factors and pivots as [lapack.Getrf] leaves them. They belong to f.
func (f *LU[T]) Factors() (lu device.Matrix[T], piv device.Matrix[int32]) {
	f = f.orZero()
	return f.factors.lu, f.factors.piv
}

// Free releases f's memory as [device.Matrix.Free] does. Freeing twice, or nil, is harmless.
func (f *LU[T]) Free() error {
	f = f.orZero()
	return errors.Join(f.factors.free(), f.norm.Free())
}

// luFactors owns the results of [lapack.Getrf].
type luFactors[T Float] struct {
	lu        device.Matrix[T]
	piv, info device.Matrix[int32]
}

// factorLU factors a copy of a, without waiting. After an error there is nothing to free.
func factorLU[T Float](s *device.Stream, a device.Matrix[T]) (f luFactors[T], err error) {
	if err := checkSquare(s, a); err != nil {
		return f, err
	}
	batch, n := a.Batch(), a.Rows()
	if f.lu, err = compute(s, batch, n, n, func(lu device.Matrix[T]) error { return blas.Copy(s, a, lu) }); err == nil {
		f.piv, err = device.New[int32](s, batch, n, 1)
	}
	if err == nil {
		f.info, err = compute(s, batch, 1, 1, func(info device.Matrix[int32]) error { return lapack.Getrf(s, f.lu, f.piv, info) })
	}
	if err != nil {
		err = errors.Join(err, f.free())
	}
	return f, err
}

func (f luFactors[T]) free() error { return errors.Join(f.lu.Free(), f.piv.Free(), f.info.Free()) }

func (f luFactors[T]) det(s *device.Stream) ([]T, error) {
	batch, err := check.Operands(s, check.In("lu", f.lu))
	if err != nil {
		return nil, err
	}
	return perMember(s, batch, func(det device.Matrix[T]) error { return lapack.Det(s, f.lu, f.piv, det) })
}

func (f luFactors[T]) slogDet(s *device.Stream) (sign, logAbs []T, err error) {
	batch, err := check.Operands(s, check.In("lu", f.lu))
	if err != nil {
		return nil, nil, err
	}
	sign, err = perMember(s, batch, func(signs device.Matrix[T]) (err error) {
		logAbs, err = perMember(s, batch, func(logs device.Matrix[T]) error { return lapack.SlogDet(s, f.lu, f.piv, signs, logs) })
		return err
	})
	return sign, logAbs, err
}
