package sparse

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/sptrsv"
	"github.com/ptxla/ptxla/internal/launch"
)

// ILU0 overwrites a with its incomplete LU factors: a unit lower triangular L below
// the diagonal and U from the diagonal on, such that L·U equals A wherever A has
// an entry. There is no pivoting and no fill.
//
// It works on the schedule of lower, a plan for a's pattern with Lower and NoTrans,
// and leaves that plan alone: call [Plan.Update] to solve with L.
//
// info is one element. It receives 0, or 1 + the first row whose pivot is zero or
// missing. The rows that need such a row hold infinities or NaN. To leave info out, pass the zero Matrix.
func ILU0[T Float](s *device.Stream, lower *Plan[T], a *CSR[T], info device.Matrix[int32]) error {
	w := launch.Scratch{Stream: s}
	info = launch.OrTemporary(&w, info, 1)
	w.Do(func() error { return ilu0(s, lower, a, info) })
	return check.Named("sparse.ILU0", w.Close())
}

func ilu0[T Float](s *device.Stream, lower *Plan[T], a *CSR[T], info device.Matrix[int32]) error {
	if err := lower.fits(s, a); err != nil {
		return err
	}
	if !lower.factors {
		return bad.Argument("the plan must be one for Lower and NoTrans")
	}
	status := check.Out("info", info)
	_, err := check.Operands(s, check.Out("a's values", a.values), status)
	if err = cmp.Or(err, check.Shape(status, 1, 1)); err != nil {
		return err
	}
	j := newJob(s)
	j.Queue(kernels.NewPlan(sptrsv.Factor{DType: device.TypeOf[T]()}, "slots", lower.slots, "entries", lower.layout.Entries),
		"links", lower.links, "row_ptr", a.rowPtr, "col_idx", a.colIdx, "values", a.values, "pivots", j.fill(j.temporary(a.rows), -1), "info", j.fill(info, 0))
	return j.finish()
}
