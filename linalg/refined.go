package linalg

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/solver"
)

// SolveRefined is [Solve] for cards whose float64 is slow. As LAPACK's dsgesv and zcgesv do, it factors A in
// single precision, and corrects X with residuals in double precision until the backward error is that of
// double factors. A step takes 2·n² double operations for each column, and there are usually two to four.
//
// A member is solved by double factors after all if its single ones fail, or if a step does not halve its error. That
// happens above a condition number of about 10⁷ that no scaling removes, and with elements beyond float32's range.
// Errors are those of Solve.
func SolveRefined[T float64 | complex128](s *device.Stream, a, b device.Matrix[T]) (device.Matrix[T], error) {
	return binary(s, "linalg.SolveRefined", a, b, checkSystem(a, b), a.Rows(), b.Cols(), func(x device.Matrix[T]) error {
		rehearse(s, "linalg.SolveRefined", a, b, func(s *device.Stream, a, b device.Matrix[T]) { _, _ = SolveRefined(s, a, b) })
		solve := solver.SolveRefined[float32, T]
		if device.TypeOf[T]().IsComplex() {
			solve = solver.SolveRefined[complex64, T]
		}
		failures, err := solve(s, a, b, x)
		return errorOf(broadcast(failures, a.Batch(), x.Batch()), err)
	})
}
