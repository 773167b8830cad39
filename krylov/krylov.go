// Package krylov solves linear systems by iteration on a GPU: [CG], [BiCGSTAB] and [GMRES].
//
//	m, _ := krylov.Jacobi(s, a)
//	result, err := krylov.CG(s, a, b, x, krylov.PreconditionedBy(m), krylov.Tolerance(1e-10))
//
// A is a [sparse.CSR], a [Dense] matrix or any other [Operator]. b and x are n×k, and each column of each
// member is a system with an iteration of its own. x holds the first guess, and receives the answer.
//
// A system is solved when ‖b - A·x‖₂ is at most the tolerance times ‖b‖₂. The device tests that on the method's own estimate, and
// confirms it on the true residual. If b is zero, so is x. After an error about the iteration, x holds the last good iterate,
// the [Result] describes it, and the other systems are not affected. An error that an operator returns ends
// the solve at once: x holds some earlier iterate, and the residuals of the systems that were cut off are NaN.
//
// The solvers wait for the device, though not in each iteration, so they cannot be captured in a graph.
// The same call gives the same bits on every run on one device.
package krylov

import (
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/krylov"
)

// Why an iteration can fail. Test for them with [errors.Is].
var (
	// ErrNoConvergence is for running out of iterations, and for a residual that has stopped falling.
	ErrNoConvergence = errors.New("no convergence")
	// ErrBreakdown is for a matrix that the method or the factorization cannot go on with, such as an indefinite one in CG.
	ErrBreakdown = errors.New("breakdown")
	// ErrNotFinite is for an infinity or a NaN in the operands, from an operator, or by overflow. A first guess
	// overflows if its residual is over about 1e150 times b, or 1e18 times in single precision.
	ErrNotFinite = errors.New("a value is infinite or NaN")
)

// Result tells how far a solve has come.
type Result struct {
	Iterations int       // the most that any system took
	Residual   float64   // the largest of Residuals, or NaN if the arguments were refused
	Residuals  []float64 // ‖b - A·x‖₂ / ‖b‖₂ for each column of each member
}

// CG solves A·X = B by conjugate gradients. A and the preconditioner must be symmetric, or Hermitian, and positive definite.
// It reports [ErrBreakdown] if it finds that one is not positive definite, but does not test their symmetry.
// An iteration has one product with A. The workspace is three to five vectors for each system.
func CG[T blas.Number](s *device.Stream, a Operator[T], b, x device.Matrix[T], options ...Option) (Result, error) {
	result, err := solve(s, krylov.CG, a, b, x, options)
	return result, check.Named("krylov.CG", err)
}

// BiCGSTAB solves A·X = B for any square A, by the stabilised method of biconjugate gradients. Its residual may rise
// on the way. An iteration has two products with A. The workspace is six or seven vectors for each system.
func BiCGSTAB[T blas.Number](s *device.Stream, a Operator[T], b, x device.Matrix[T], options ...Option) (Result, error) {
	result, err := solve(s, krylov.BiCGSTAB, a, b, x, options)
	return result, check.Named("krylov.BiCGSTAB", err)
}

// GMRES solves A·X = B for any square A, by the generalised minimal residual method. Its residual never rises, but can
// stall if [Restart] is too short. An iteration has one product with A. The workspace is the restart length plus two to four vectors for each system.
func GMRES[T blas.Number](s *device.Stream, a Operator[T], b, x device.Matrix[T], options ...Option) (Result, error) {
	result, err := solve(s, krylov.GMRES, a, b, x, options)
	return result, check.Named("krylov.GMRES", err)
}
