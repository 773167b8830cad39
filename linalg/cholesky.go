package linalg

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/definite"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
)

// Cholesky returns the lower triangular L for which A = L·Lᴴ, with zeros above its diagonal. A is n×n, and symmetric
// or Hermitian. Only the lower triangle of a is read, and of its diagonal only the real parts.
//
// A member fails with [ErrNotPositiveDefinite] at the first pivot that is not positive and finite, as
// any with an infinity or a NaN does. The columns of its L before that pivot are complete, and the rest hold NaN.
func Cholesky[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	if err := checkSquare(s, a); err != nil {
		return check.Failed[T]("linalg.Cholesky", err)
	}
	return unary(s, "linalg.Cholesky", a, a.Rows(), a.Rows(), func(l device.Matrix[T]) error {
		w := launch.Scratch{Stream: s}
		return judge(&w, queueCholesky(&w, a, l))
	})
}

func queueCholesky[T blas.Number](w *launch.Scratch, a, l device.Matrix[T]) status.Status {
	st := status.New(w, a.Batch())
	w.Do(func() error { return definite.Factor(w.Stream, a, l, true, nil, st.Arg()) })
	return st
}

// CholeskyFactor is a batch of positive definite matrices, factored once for any number of
// solves. [NewCholesky] makes one. Its real results are float64, whatever T is.
type CholeskyFactor[T blas.Number] struct {
	l        device.Matrix[T]
	norms    definite.Norms
	failures []status.Failure
}

// NewCholesky factors a as [Cholesky] does, and keeps no reference to it. The caller frees the result.
//
// If members fail, it is returned with the [BatchError], and its methods report those members again.
func NewCholesky[T blas.Number](s *device.Stream, a device.Matrix[T]) (*CholeskyFactor[T], error) {
	const name = "linalg.NewCholesky"
	if err := checkSquare(s, a); err != nil {
		return nil, check.Named(name, err)
	}
	rehearse(s, name, a, a, func(s *device.Stream, a, _ device.Matrix[T]) { _, _ = NewCholesky(s, a) })
	f, w := new(CholeskyFactor[T]), launch.Scratch{Stream: s}
	allocate(&w, &f.l, a.Batch(), a.Rows(), a.Rows())
	f.norms = definite.Measure(&w, a, true)
	f.failures = queueCholesky(&w, a, f.l).Wait()
	if err := w.Close(); err != nil {
		return nil, check.Named(name, errors.Join(err, f.Free()))
	}
	return f, check.Named(name, errorOf(f.failures, nil))
}

// orZero makes the nil that NewCholesky returns with a fatal error give errors, as the zero CholeskyFactor does.
func (f *CholeskyFactor[T]) orZero() *CholeskyFactor[T] { return cmp.Or(f, &CholeskyFactor[T]{}) }

// L returns what [Cholesky] does for A. It belongs to f.
func (f *CholeskyFactor[T]) L() device.Matrix[T] { return f.orZero().l }

// Solve returns X such that A·X = B, where b and X are n×k. It does not wait for the device.
func (f *CholeskyFactor[T]) Solve(s *device.Stream, b device.Matrix[T]) (device.Matrix[T], error) {
	const name = "linalg.CholeskyFactor.Solve"
	l := f.L()
	return binary(s, name, l, b, checkSystem(l, b), l.Rows(), b.Cols(), func(x device.Matrix[T]) error {
		rehearse(s, name, l, b, func(s *device.Stream, l, b device.Matrix[T]) { _, _ = (&CholeskyFactor[T]{l: l}).Solve(s, b) })
		w := launch.Scratch{Stream: s}
		definite.Solve(&w, kernels.Lower, l, b, x)
		return errorOf(broadcast(f.failures, l.Batch(), x.Batch()), w.Close())
	})
}

// Inv returns A⁻¹, which is exactly symmetric or Hermitian. As in the function [Inv], a member
// also fails with [ErrNotFinite] if its inverse is too large for T.
func (f *CholeskyFactor[T]) Inv(s *device.Stream) (device.Matrix[T], error) {
	l := f.L()
	return unary(s, "linalg.CholeskyFactor.Inv", l, l.Rows(), l.Rows(), func(inv device.Matrix[T]) error {
		rehearse(s, "linalg.CholeskyFactor.Inv", l, l, func(s *device.Stream, l, _ device.Matrix[T]) { _, _ = (&CholeskyFactor[T]{l: l}).Inv(s) })
		w := launch.Scratch{Stream: s}
		st := status.New(&w, l.Batch())
		definite.Invert(&w, l, inv, true)
		status.Finite(st, inv.Diag(0), failure.Overflow) // the diagonal has the largest element

		// Of two failures of a member, the factorization's stays.
		failures := slices.Concat(f.failures, st.Wait())
		slices.SortStableFunc(failures, func(a, b status.Failure) int { return a.Member - b.Member })
		return errorOf(slices.CompactFunc(failures, func(a, b status.Failure) bool { return a.Member == b.Member }), w.Close())
	})
}

// LogDet returns the natural logarithm of each member's determinant, even if that is out of range. It is NaN for a member that has failed.
func (f *CholeskyFactor[T]) LogDet(s *device.Stream) ([]float64, error) {
	return f.numbers(s, "linalg.CholeskyFactor.LogDet", func(w *launch.Scratch, dst definite.Numbers) { definite.LogDet(w, f.l, dst) })
}

// Rcond estimates the reciprocal of each member's condition number in the 1-norm, as lapack.Pocon does, but even if A's norm is out of range.
// A solution's relative error is about T's epsilon over it. It is 0 for a member that has failed, or NaN if A is not finite.
func (f *CholeskyFactor[T]) Rcond(s *device.Stream) ([]float64, error) {
	const name = "linalg.CholeskyFactor.Rcond"
	return f.numbers(s, name, func(w *launch.Scratch, dst definite.Numbers) {
		rehearse(s, name, f.l, f.l, func(s *device.Stream, l, _ device.Matrix[T]) { _, _ = (&CholeskyFactor[T]{l: l}).Rcond(s) })
		definite.Rcond(w, f.l, f.norms, dst)
	})
}

// numbers returns what queue writes for each member.
func (f *CholeskyFactor[T]) numbers(s *device.Stream, name string, queue func(*launch.Scratch, definite.Numbers)) ([]float64, error) {
	return scalars(s, name, f.L(), nil, func(dst definite.Numbers) error {
		w := launch.Scratch{Stream: s}
		queue(&w, dst)
		return errorOf(f.failures, w.Close())
	})
}

// Free releases f's memory as [device.Matrix.Free] does. Freeing twice, or nil, is harmless.
func (f *CholeskyFactor[T]) Free() error {
	f = f.orZero()
	return errors.Join(f.l.Free(), f.norms.Values.Free())
}
