package lapack

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/svd/blockjacobi"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/launch"
)

// orthogonalizer transforms the columns of x, which is packed by columns, until
// their first rows are orthogonal. Its dimensions suit the variant.
type orthogonalizer[T Float] struct {
	*launch.Scratch
	variant  blockjacobi.Sweeps
	plan     blockjacobi.Plan
	x        device.Matrix[T]
	rows     int
	counters device.Matrix[int32] // a member for each run that is left
	partial  device.Arg
}

// newOrthogonalizer prepares for the given number of runs.
func newOrthogonalizer[T Float](w *launch.Scratch, variant blockjacobi.Sweeps, x device.Matrix[T], rows, runs int) *orthogonalizer[T] {
	o, width := &orthogonalizer[T]{Scratch: w, variant: variant, x: x, rows: rows}, variant.Width
	w.Do(func() error {
		resident, err := launch.ResidentBlocks(w.Stream, variant)
		if err == nil {
			o.plan = blockjacobi.PlanFor(x.Batch(), x.Cols()/width, rows/width, resident)
		}
		return err
	})
	if o.counters = zeros[int32](w, runs, x.Batch()+o.plan.Crews, 1); o.plan.Slices > 1 {
		o.partial = launch.Temporary[T](w, o.plan.Blocks(), width, width)
	}
	return o
}

// run leaves out columns whose squared norm is at most their member's floor. It works on the members
// whose pending is 1, and clears that for those that converge within the given number of sweeps.
func (o *orthogonalizer[T]) run(floor device.Matrix[T], pending device.Matrix[int32], sweeps int) {
	x, plan, counters := o.x, o.plan, o.counters.Member(0)
	o.counters = o.counters.Members(1, o.counters.Batch())
	o.Do(func() error {
		return launch.Run(o.Stream, o.variant, device.Grid{X: plan.Blocks(), Cooperative: true}, x.Batch(), x.Rows(), x.Cols(), o.rows, sweeps,
			T(jacobi.Tolerance(o.variant.DType, o.rows)), x, floor, pending, plan.CrewSize, plan.Slices, counters, o.partial)
	})
}

// zeros is [launch.Temporary] for a matrix that starts as zeros, which takes no kernel.
func zeros[T device.Elem](w *launch.Scratch, shape ...int) (m device.Matrix[T]) {
	w.Do(func() (err error) {
		m, err = device.Zeros[T](w.Stream, shape...)
		w.Defer(m.Free)
		return err
	})
	return m
}
