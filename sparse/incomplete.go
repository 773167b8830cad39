package sparse

import (
	"cmp"
	"errors"
	"math"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/incomplete"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/scalar"
)

// ILU0 overwrites a with its incomplete LU factors: a unit lower triangular L below
// the diagonal and U from the diagonal on, such that L·U equals A wherever A has
// an entry. There is no pivoting and no fill.
//
// It works on the schedule of lower, a plan for a's pattern with Lower and NoTrans,
// and leaves that plan's values alone: call [Plan.Update] to solve with L. The first
// factorization puts the entries in order, which the plan keeps, at 16 bytes an entry.
//
// info is one element. It receives 0, or 1 + the first row whose pivot is zero or
// missing. The rows that need such a row hold infinities or NaN. To leave info out, pass the zero Matrix.
func ILU0[T Number](s *device.Stream, lower *Plan[T], a *CSR[T], info device.Matrix[int32]) error {
	return check.Named("sparse.ILU0", factor(s, incomplete.LU, lower, 0, a, info))
}

// IC0 overwrites the lower triangle of the symmetric or Hermitian a with its incomplete Cholesky factor
// L, such that L·Lᴴ equals A + shift·diag(A) wherever that triangle has an entry. There is no fill. Entries
// above the diagonal need not be stored, and are neither read nor written. The diagonal's imaginary parts are ignored.
//
// lower is as for [ILU0], and keeps 8 bytes for each entry of the triangle. To solve with L·Lᴴ,
// use plans for Lower and NonUnit: one with NoTrans, and then one with ConjTrans.
//
// info is one element, or the zero Matrix. It receives 0, or 1 + the first row whose pivot is
// missing or not positive. The rows from there on are then of no use. That can happen even if A is positive
// definite: start again from A's values with a larger shift, such as 0.01, then 0.1, then 1.
func IC0[T Number](s *device.Stream, lower *Plan[T], shift float64, a *CSR[T], info device.Matrix[int32]) error {
	if shift < 0 || shift > math.MaxFloat32 || math.IsNaN(shift) {
		return bad.Argument("sparse.IC0: the shift is %g, and must be from 0 to %.1g", shift, math.MaxFloat32)
	}
	return check.Named("sparse.IC0", factor(s, incomplete.Cholesky, lower, shift, a, info))
}

func factor[T Number](s *device.Stream, kind incomplete.Kind, lower *Plan[T], shift float64, a *CSR[T], info indices) error {
	if err := lower.fits(s, a); err != nil {
		return err
	}
	if !lower.factors {
		return bad.Argument("the plan must be one for Lower and NoTrans")
	}
	j, t, scale := newJob(s), device.TypeOf[T](), scalar.From[T](complex(1+shift, 0))
	info = launch.OrTemporary(&j.Scratch, info, 1)
	j.Do(func() error {
		status := check.Out("info", info)
		_, err := check.Operands(s, check.Out("a's values", a.values), status)
		return cmp.Or(err, check.Shape(status, 1, 1))
	})

	chain := incomplete.ChainRows(launch.Card(s), t, a.rows, a.tridiagonal(kind), lower.levelCount)
	factorChain := func() {
		j.Queue(kernels.NewPlan(incomplete.Chain{DType: t, Kind: kind}, "n", chain),
			"row_ptr", a.rowPtr, "col_idx", a.colIdx, "values", a.values, "scale", scale, "info", info)
	}
	if chain == a.rows {
		j.fill(info, 0)
		factorChain()
		return j.finish()
	}

	order := &lower.forLU
	if kind == incomplete.Cholesky {
		order = &lower.forCholesky
	}
	l := order.get(j, lower.links, a.captured, func(j *job) taskList { return lower.listTasks(j, kind, a.pattern) })
	published := j.fill(j.temporary(l.tasks.Rows(), t.Size()/4), -1)
	j.Queue(kernels.NewPlan(index.Copy{}, "count", 1), "src", l.missing, "dst", info)
	if chain > 0 {
		factorChain()
	}
	j.Queue(kernels.NewPlan(incomplete.Factor{DType: t, Kind: kind}, "count", l.tasks.Rows(), "factored", chain),
		"tasks", l.tasks, "rows", l.rows, "gates", l.gates, "row_ptr", a.rowPtr, "col_idx", a.colIdx, "values", a.values, "scale", scale,
		"col_ptr", l.columns.rowPtr, "row_idx", l.columns.colIdx, "origin", l.columns.origin, "published", published, "info", info)
	return j.finish()
}

// tridiagonal returns the order of the largest leading block that is tridiagonal, as far as the factorization reads it.
func (p pattern) tridiagonal(kind incomplete.Kind) int {
	if kind == incomplete.Cholesky {
		return p.profile.own.narrowRows
	}
	return min(p.profile.own.narrowRows, p.profile.ofTranspose.narrowRows)
}

// taskList is the order in which a pattern's entries are factored: see package incomplete.
type taskList struct {
	tasks, rows, gates, missing indices
	columns                     byColumns // only for LU
}

func (l taskList) Free() error {
	return errors.Join(l.tasks.Free(), l.rows.Free(), l.gates.Free(), l.missing.Free(), l.columns.Free())
}

func (sc *schedule) listTasks(j *job, kind incomplete.Kind, p pattern) (l taskList) {
	count := p.colIdx.Len()
	if kind == incomplete.LU {
		l.columns = p.byColumns(j)
	} else {
		count = min(count, sc.offDiagonal+p.rows)
	}
	count = incomplete.TaskCount(count, p.profile.own.longest)
	l.tasks, l.rows = result[int32](j, count, 2), j.fill(result[int32](j, p.rows, 2), -1)
	l.gates, l.missing = result[int32](j, incomplete.GateCount(count)), j.fill(result[int32](j, 1), 0)
	firsts := j.temporary(sc.slots + 1)
	j.Queue(kernels.NewPlan(incomplete.CountTasks{}, "count", sc.slots, "entries", sc.layout.Entries, "lower", kind == incomplete.Cholesky),
		"links", sc.links, "row_ptr", p.rowPtr, "col_idx", p.colIdx, "counts", firsts, "missing", l.missing)
	j.scan(firsts)
	j.Queue(kernels.NewPlan(incomplete.ListTasks{}, "count", count, "entries", sc.layout.Entries, "slots", sc.slots),
		"links", sc.links, "row_ptr", p.rowPtr, "col_idx", p.colIdx, "firsts", firsts, "slot_gates", sc.gates, "tasks", l.tasks, "rows", l.rows, "gates", l.gates)
	return l
}
