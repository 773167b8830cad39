package linalg

import (
	"errors"
	"fmt"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// Pinv returns the n×m Moore-Penrose pseudoinverse of each m×n member, with
// singular values cut off as [CutoffOption] says.
//
// A member fails with [ErrNotFinite] or [ErrNoConvergence] as in [SVD]. If its result is too
// large for T, the error is [ErrOverflow] and, like that of [Inv], also [ErrNotFinite].
func Pinv[T blas.Number](s *device.Stream, a device.Matrix[T], options ...CutoffOption) (device.Matrix[T], error) {
	rule, err := cutoffFor(a, options)
	if err != nil {
		return check.Failed[T]("linalg.Pinv", err)
	}
	return unary(s, "linalg.Pinv", a, a.Cols(), a.Rows(), func(x device.Matrix[T]) error {
		rehearse(s, "linalg.Pinv", a, a, func(s *device.Stream, a, _ device.Matrix[T]) { _, _ = Pinv(s, a, options...) })
		return errorOfInverting(withSVD(s, a, lapack.ThinVectors, rule, func(w *launch.Scratch, st status.Status, d decomposition[T]) {
			inverse := d.invert(w)
			w.Do(func() error { return blas.Mul(s, inverse, d.vt, d.vt) })
			w.Do(func() error { return blas.Gemm(s, blas.ConjTrans, blas.ConjTrans, 1, d.vt, d.u, 0, x) })
			if d.isScaled() {
				w.Do(func() error { return blas.Div(s, x, d.scale, x) })
				status.Finite(st, x, failure.OutOfRange)
			}
		}))
	})
}

// errInverseOverflows matches ErrNotFinite too, as an overflow in Inv or Solve does.
var errInverseOverflows = fmt.Errorf("%w, and then %w", ErrOverflow, ErrNotFinite)

// errorOfInverting is [errorOf] for Pinv and Lstsq.
func errorOfInverting(failures []status.Failure, err error) error {
	err = errorOf(failures, err)
	var failed BatchError
	if errors.As(err, &failed) {
		for _, member := range failed {
			if errors.Is(member, ErrOverflow) {
				member.Err = errInverseOverflows
			}
		}
	}
	return err
}
