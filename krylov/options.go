package krylov

import (
	"context"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/kernels/krylov"
	"github.com/ptxla/ptxla/ptx"
)

// Option configures a solve.
type Option func(*settings)

type settings struct {
	tolerance      float64
	limit, restart int
	preconditioned bool
	preconditioner any // an Operator, whose element type an Option does not know
	every          int
	watch          func(Result)
	ctx            context.Context
}

// Tolerance sets the relative residual to reach. The default is 1e-8 in double precision and 1e-5 in single.
func Tolerance(relative float64) Option { return func(s *settings) { s.tolerance = relative } }

// MaxIterations limits the iterations of each system. The default is ten times the order, but at most 100,000.
func MaxIterations(n int) Option { return func(s *settings) { s.limit = n } }

// Restart sets the iterations, from 1 to 250, after which [GMRES] begins again. The default is 30. Other methods ignore it.
func Restart(n int) Option { return func(s *settings) { s.restart = n } }

// PreconditionedBy gives the operator that applies M⁻¹, where M is like A but easy to solve with: a [Preconditioner], or the caller's own.
// It must be the same linear map every time. It does not change the residual that is tested.
func PreconditionedBy[T blas.Number](m Operator[T]) Option {
	return func(s *settings) { s.preconditioned, s.preconditioner = true, m }
}

// Watch has the solver call report about every so many iterations, and at the end. Until then the
// residuals are the method's estimates, and are NaN for systems that have not begun. Each report costs a wait for the device.
func Watch(every int, report func(Result)) Option {
	return func(s *settings) { s.every, s.watch = every, report }
}

// Context lets ctx cancel the solve, which then returns ctx's error with the iterate that it has reached.
// The solver looks at ctx whenever it has waited for the device.
func Context(ctx context.Context) Option { return func(s *settings) { s.ctx = ctx } }

func configure(t ptx.Type, n int, options []Option) (settings, error) {
	s := settings{tolerance: 1e-5, limit: min(10*n, 100_000), restart: 30, every: math.MaxInt32, ctx: context.Background()}
	if t.IsDouble() {
		s.tolerance = 1e-8
	}
	for _, option := range options {
		if option != nil {
			option(&s)
		}
	}
	switch {
	case s.tolerance < 0 || math.IsNaN(s.tolerance) || s.tolerance > t.Largest():
		return s, bad.Argument("the tolerance is %v, and must be finite and not negative", s.tolerance)
	case s.limit < 0:
		return s, bad.Argument("the limit of %d iterations is negative", s.limit)
	case s.restart < 1 || s.restart > krylov.MostRestart:
		return s, bad.Argument("the restart length is %d, and must be from 1 to %d", s.restart, krylov.MostRestart)
	case s.every < 1:
		return s, bad.Argument("progress cannot be watched every %d iterations", s.every)
	case s.ctx == nil:
		return s, bad.Argument("the context is nil")
	}
	s.limit, s.every = min(s.limit, math.MaxInt32), min(s.every, math.MaxInt32/2)
	return s, nil
}
