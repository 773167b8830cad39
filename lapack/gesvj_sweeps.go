package lapack

import (
	"errors"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/blockjacobi"
	"github.com/ptxla/ptxla/internal/kernels/jacobi"
	"github.com/ptxla/ptxla/internal/launch"
)

// orthogonalize transforms the columns of x, which is packed by columns, until
// their first rows are orthogonal. It leaves out columns whose squared norm is
// at most their member's floor. It works on the members whose pending is 1, and
// clears that for those that converge within the given number of sweeps.
// All dimensions are multiples of the variant's Width.
func orthogonalize[T Float](s *device.Stream, variant blockjacobi.Sweeps, x device.Matrix[T], rows int, floor device.Matrix[T], pending device.Matrix[int32], sweeps int) error {
	resident, err := launch.ResidentBlocks(s.Device(), variant, device.Grid{})
	if err != nil {
		return err
	}
	batch, width := x.Batch(), variant.Width
	plan := blockjacobi.PlanFor(batch, x.Cols()/width, rows/width, resident)

	counters, err := device.Zeros[int32](s, batch+plan.Crews)
	if err != nil {
		return err
	}
	w := launch.Scratch{Stream: s}
	var partial device.Arg
	if plan.Slices > 1 {
		partial = launch.Temporary[T](&w, plan.Blocks(), width, width)
	}
	w.Do(func() error {
		return launch.Run(s, variant, device.Grid{X: plan.Blocks(), Cooperative: true}, batch, x.Rows(), x.Cols(), rows, sweeps,
			T(jacobi.Tolerance(variant.DType, rows)), x, floor, pending, plan.CrewSize, plan.Slices, counters, partial)
	})
	return errors.Join(w.Close(), counters.Free())
}
