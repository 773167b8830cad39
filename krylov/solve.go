package krylov

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/krylov"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
)

// mostTogether is how many systems iterate side by side, which bounds the workspace.
const mostTogether = 32

// problem is a checked call of a solver.
type problem[T blas.Number] struct {
	settings
	kernel krylov.Iterate
	a, m   Operator[T] // m is nil without a preconditioner
	b, x   device.Matrix[T]

	systems []standing
}

// standing is what the host has last read of a system.
type standing struct {
	outcome    krylov.Outcome
	iterations int
	residual   float64
}

func solve[T blas.Number](s *device.Stream, method krylov.Method, a Operator[T], b, x device.Matrix[T], options []Option) (Result, error) {
	p := problem[T]{kernel: krylov.Iterate{DType: device.TypeOf[T](), Method: method}, a: a, b: b, x: x}
	if err := p.check(s, options); err != nil {
		return Result{Residual: math.NaN()}, err
	}
	if x.Len() == 0 {
		return Result{}, nil
	}
	p.systems = slices.Repeat([]standing{{residual: math.NaN()}}, x.Batch()*x.Cols())
	resident, err := launch.ResidentBlocks(s, p.kernel)
	for first := 0; first < len(p.systems) && err == nil && p.ctx.Err() == nil; first += min(mostTogether, resident) {
		err = p.iterate(s, first, min(mostTogether, resident, len(p.systems)-first), resident)
	}
	return p.result(), cmp.Or(err, p.failure())
}

func (p *problem[T]) check(s *device.Stream, options []Option) (err error) {
	right, left, n := check.In("b", p.b), check.Out("x", p.x), p.b.Rows()
	if _, err := check.Operands(s, right, left); err != nil {
		return err
	}
	fits := func(name string, op Operator[T]) error {
		order, err := orderOf(s, name, op, left)
		if err == nil && order >= 0 && order != n {
			return bad.Shape("%s has order %d, which does not fit %v", name, order, right)
		}
		return err
	}
	p.settings, err = configure(p.kernel.DType, n, options)
	if err = cmp.Or(err, check.Shape(left, n, p.b.Cols(), right), fits("a", p.a)); err != nil {
		return err
	}
	if systems := p.x.Batch() * p.x.Cols(); n > 0 && max(n, systems) > 1<<30 {
		return bad.Shape("%v has more than 2^30 rows, or columns in all", left)
	}
	if !p.preconditioned {
		return nil
	}
	var ok bool
	if p.m, ok = p.preconditioner.(Operator[T]); !ok && p.preconditioner != nil {
		return bad.Argument("the preconditioner is a %T, which is no operator on %v", p.preconditioner, p.kernel.DType)
	}
	return fits("the preconditioner", p.m)
}

// read takes the standing of some systems from their records, and reports whether any is still running.
func (p *problem[T]) read(records []int64, systems []standing) (running bool) {
	for i := range systems {
		record := records[i*krylov.RecordWords:]
		residual := math.Float64frombits(uint64(record[krylov.ResidualWord]))
		if p.kernel.DType.Real() == ptx.F32 {
			residual = float64(math.Float32frombits(uint32(record[krylov.ResidualWord])))
		}
		systems[i] = standing{krylov.Outcome(record[krylov.OutcomeWord]), int(record[krylov.IterationsWord]), residual}
		running = running || systems[i].outcome == krylov.Running
	}
	return running
}

// forgetResiduals is for systems that an error has cut off before a check, so that their estimates are not those of x.
func forgetResiduals(systems []standing) {
	for i := range systems {
		if systems[i].outcome == krylov.Running {
			systems[i].residual = math.NaN()
		}
	}
}

func (p *problem[T]) result() Result {
	r := Result{Residuals: make([]float64, len(p.systems))}
	for i, system := range p.systems {
		r.Iterations, r.Residual, r.Residuals[i] = max(r.Iterations, system.iterations), max(r.Residual, system.residual), system.residual
	}
	return r
}

// failure returns the error of the first system that is not solved.
func (p *problem[T]) failure() error {
	unsolved := func(s standing) bool { return s.outcome != krylov.Solved }
	first := slices.IndexFunc(p.systems, unsolved)
	if first < 0 {
		return nil
	}
	system := p.systems[first]
	err := fmt.Errorf("%w; the relative residual is %.3g after %d iterations", p.cause(system.outcome), system.residual, system.iterations)
	if len(p.systems) == 1 {
		return err
	}
	failed := len(slices.DeleteFunc(slices.Clone(p.systems), func(s standing) bool { return !unsolved(s) }))
	return fmt.Errorf("column %d of member %d: %w; %d of %d systems failed", first%p.x.Cols(), first/p.x.Cols(), err, failed, len(p.systems))
}

func (p *problem[T]) cause(outcome krylov.Outcome) error {
	switch outcome {
	case krylov.Stalled:
		return fmt.Errorf("%w: the residual has stopped falling, above the tolerance of %g", ErrNoConvergence, p.tolerance)
	case krylov.NotFinite:
		return ErrNotFinite
	case krylov.Breakdown:
		return fmt.Errorf("%w: the method can take no step from this residual, or the matrix is singular", ErrBreakdown)
	case krylov.Indefinite:
		return fmt.Errorf("%w: the matrix is not positive definite", ErrBreakdown)
	case krylov.IndefinitePreconditioner:
		return fmt.Errorf("%w: the preconditioner is not positive definite", ErrBreakdown)
	}
	if err := p.ctx.Err(); err != nil {
		if cause := context.Cause(p.ctx); !errors.Is(err, cause) {
			return fmt.Errorf("%w: %w", err, cause)
		}
		return err
	}
	return fmt.Errorf("%w: the iterations ran out, above the tolerance of %g", ErrNoConvergence, p.tolerance)
}
