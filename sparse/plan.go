package sparse

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/sptrsv"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/spmv"
)

// Plan solves with one sparse triangle. It holds its own copy of the values, in
// the order of the solve, and does not see a change to the matrix until [Plan.Update].
// Any number of solves may use it at once.
type Plan[T Number] struct {
	schedule
	coefficients device.Matrix[T]
	fault        indices // of the coefficients: see [sptrsv.Gather]

	n, entries int // of the whole matrix
	profile    profile
	conjugate  bool
	factors    bool // the schedule is for Lower and NoTrans, so ILU0 and IC0 can use it

	forLU, forCholesky kept[taskList]
}

// DiagonalError reports the first row of a triangle that cannot be divided by its diagonal.
type DiagonalError struct {
	Row     int
	Missing bool // the pattern has no entry there; otherwise its value is zero
}

func (e *DiagonalError) Error() string {
	if e.Missing {
		return fmt.Sprintf("row %d has no diagonal entry", e.Row)
	}
	return fmt.Sprintf("row %d has a zero on the diagonal", e.Row)
}

// Levels returns the number of rows in the longest chain in which each needs the one before.
func (p *Plan[T]) Levels() int { return cmp.Or(p, &Plan[T]{}).levelCount }

// Free releases the plan once the work queued on it is done. Freeing twice, or nil, is harmless.
func (p *Plan[T]) Free() error {
	if p == nil {
		return nil
	}
	return errors.Join(p.coefficients.Free(), p.fault.Free(), p.links.Free(), p.sources.Free(), p.pieces.Free(), p.gates.Free(), p.homes.Free())
}

func (p *Plan[T]) usable(s *device.Stream) error {
	if p == nil {
		return bad.Argument("the plan is nil")
	}
	_, err := check.Operands(s, check.In("the plan", p.coefficients))
	return err
}

// fits checks that p and a are usable on s, and have one pattern.
func (p *Plan[T]) fits(s *device.Stream, a *CSR[T]) error {
	if err := cmp.Or(p.usable(s), a.usable(s)); err != nil {
		return err
	}
	if a.rows != p.n || a.cols != p.n || a.values.Len() != p.entries || a.profile != p.profile {
		return bad.Argument("a (%v) has another pattern than the matrix that was analysed (%d×%d, %d entries)", a, p.n, p.n, p.entries)
	}
	return nil
}

// maxPublished bounds a solve's workspace, unless one right-hand side needs more.
const maxPublished = 1 << 26

// Solve solves op(A)·X = B for each member, with the n×n op(A) of [Analyze]. b is n×k,
// and holds B on entry and X on return. One launch goes through all the levels.
func (p *Plan[T]) Solve(s *device.Stream, b device.Matrix[T]) error {
	return check.Named("sparse.Plan.Solve", p.solve(s, b, maxPublished))
}

func (p *Plan[T]) solve(s *device.Stream, b device.Matrix[T], mostPublished int) error {
	rhs := check.Out("b", b)
	_, err := check.Operands(s, rhs)
	switch err = cmp.Or(p.usable(s), err); {
	case err != nil:
		return err
	case b.Rows() != p.n:
		return bad.Shape("%v must have %d rows to go with the plan", rhs, p.n)
	case b.Len() == 0:
		return nil
	}

	t, j := device.TypeOf[T](), newJob(s)
	if b.Cols() == 1 && b.Batch() > 1 {
		b = spmv.AsColumns(b)
	}
	atOnce := max(1, mostPublished/p.slots)
	plan, width := sptrsv.PlanSolve(launch.Card(s), t, p.layout, p.slots, p.levelCount, min(b.Batch(), atOnce), min(b.Cols(), atOnce))
	collects := p.homes.Len() > 0 && b.Len() == p.n
	if collects {
		plan = kernels.NewPlan(sptrsv.Publish{DType: t, Entries: p.layout.Entries}, "slots", p.slots)
	}
	systems := max(1, atOnce/width)
	across := min(kernels.CeilDiv(b.Cols(), width), systems)
	members := min(b.Batch(), systems/across)
	published := j.temporary(members*across, p.slots, width*t.Size()/4)
	for part := range spmv.Parts(b.Batch(), b.Cols(), members, across*width) {
		x := spmv.PartOf(b, part)
		j.Queue(plan, "systems", x.Batch()*kernels.CeilDiv(x.Cols(), width), "cols", x.Cols(),
			"links", p.links, "coefficients", p.coefficients, "pieces", p.pieces, "gates", p.gates, "b", x, "places", j.fill(published, -1))
	}
	if collects {
		j.Queue(kernels.NewPlan(sptrsv.Collect{DType: t}, "n", p.n, "direction", p.direction), "homes", p.homes, "places", published, "b", b)
	}
	return j.finish()
}

// Update gives the plan the present values of a, without a new analysis. a is the
// matrix that was analysed, or any other of the same pattern.
//
// It does not wait, so a zero on the new diagonal is no error here: it makes
// solves give infinities or NaN, and [Plan.Check] reports it.
func (p *Plan[T]) Update(s *device.Stream, a *CSR[T]) error {
	j := newJob(s)
	j.Do(func() error { return p.fits(s, a) })
	if j.Err() == nil {
		p.gather(j, a)
	}
	return check.Named("sparse.Plan.Update", j.finish())
}

func (p *Plan[T]) gather(j *job, a *CSR[T]) {
	j.Queue(kernels.NewPlan(sptrsv.Gather{DType: device.TypeOf[T]()}, "count", p.slots, "entries", p.layout.Entries, "conj", p.conjugate),
		"sources", p.sources, "values", a.values, "coefficients", p.coefficients, "links", p.links, "fault", j.fill(p.fault, -1))
}

// Check waits for the work queued on s, and returns a [*DiagonalError] if
// [Plan.Update] has put a zero on a diagonal that solves divide by.
func (p *Plan[T]) Check(s *device.Stream) error {
	j := newJob(s)
	j.Do(func() error { return p.usable(s) })
	if j.Err() == nil {
		p.checkDiagonal(j)
	}
	return check.Named("sparse.Plan.Check", j.finish())
}

func (p *Plan[T]) checkDiagonal(j *job) {
	if code := int(j.download(p.fault, 1)[0]); code >= 0 {
		j.Do(func() error { return &DiagonalError{Row: code / 2, Missing: code%2 == 1} })
	}
}
