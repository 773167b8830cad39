package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/svd/blockjacobi"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/launch"
)

// orthogonalizer transforms the columns of x, which is packed by columns, until
// their first rows are orthogonal. Its dimensions suit the variant.
type orthogonalizer[R Float, T blas.Number] struct {
	*launch.Scratch
	plan     kernels.Plan
	x        device.Matrix[T]
	rows     int
	counters device.Matrix[int32] // a member for each run that is left
	partial  device.Arg
}

// newOrthogonalizer prepares for the given number of runs.
func newOrthogonalizer[R Float, T blas.Number](w *launch.Scratch, variant blockjacobi.Sweeps, x device.Matrix[T], rows, runs int) *orthogonalizer[R, T] {
	o, width := &orthogonalizer[R, T]{Scratch: w, x: x, rows: rows}, variant.Width
	w.Do(func() error {
		resident, err := launch.ResidentBlocks(w.Stream, variant)
		if err == nil {
			o.plan = variant.Plan(x.Batch(), x.Rows(), x.Cols(), rows, resident)
		}
		return err
	})
	members := o.plan.Int("members_at_once")
	if o.counters = zeros[int32](w, runs, x.Batch()+members, 1); o.plan.Int("splits") > 1 {
		o.partial = launch.Temporary[T](w, members*o.plan.Int("member_blocks"), width, width)
	}
	return o
}

// run leaves out columns whose squared norm is at most their member's floor. It works on the members
// whose pending is 1, and clears that for those that converge within the given number of sweeps.
func (o *orthogonalizer[R, T]) run(floor device.Matrix[R], pending device.Matrix[int32], sweeps int) {
	o.Queue(o.plan, "sweeps", sweeps, "tolerance", R(jacobi.Tolerance(device.TypeOf[T](), o.rows)),
		"x", o.x, "floors", floor, "pending", pending, "counters", o.counters.Member(0), "partial", o.partial)
	o.counters = o.counters.Members(1, o.counters.Batch())
}

// zeros is [launch.Temporary] for a matrix that starts as zeros, which takes no kernel.
func zeros[T device.Scalar](w *launch.Scratch, shape ...int) (m device.Matrix[T]) {
	w.Do(func() (err error) {
		m, err = device.Zeros[T](w.Stream, shape...)
		w.Defer(m.Free)
		return err
	})
	return m
}
