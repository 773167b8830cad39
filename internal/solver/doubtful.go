package solver

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/internal/kernels/lu/scaling"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/lapack"
)

// doubtful are the finite members of a batch whose factors may be wrong because of their scale: those
// that are badly scaled, have overflowed, or have a zero pivot, which may be from underflow.
// Their determinants and condition numbers come from the factors of a balanced copy.
type doubtful[T Number] struct {
	a       device.Matrix[T] // those members alone
	members []int32          // their places in the batch
	hadZero []int32          // 1 for a zero pivot, else 0
	search  bool             // for the best scaling; otherwise the rows and columns are just equilibrated
}

// setAside copies the doubtful members of a, if there are any, into a matrix that outlasts w.
func setAside[T Number](w *launch.Scratch, a device.Matrix[T], reports []status.Failure) (d doubtful[T]) {
	d.members, d.hadZero = slices.Grow(d.members, len(reports)), slices.Grow(d.hadZero, len(reports))
	for _, r := range reports {
		switch r.Cause {
		case failure.NotFinite:
		case failure.Singular:
			d.members, d.hadZero = append(d.members, int32(r.Member)), append(d.hadZero, 1)
		default:
			d.members, d.hadZero = append(d.members, int32(r.Member)), append(d.hadZero, 0)
		}
	}
	if len(d.members) > 0 {
		d.search = a.Rows() <= tuning.Solver.For(launch.Card(w.Stream)).SearchOrder
		d.a = lasting[T](w, len(d.members), a.Rows(), a.Cols())
		index := upload(w, d.members, len(d.members))
		w.Do(func() error {
			return blas.Gather(w.Stream, index, MembersAsRows(a), MembersAsRows(d.a), device.Matrix[int32]{})
		})
	}
	return d
}

// MembersAsRows exchanges the first two axes, so that what chooses rows chooses members.
func MembersAsRows[T Number](m device.Matrix[T]) device.Matrix[T] {
	batch, row, col := m.Strides()
	return m.Strided(0, [3]int{m.Rows(), m.Batch(), m.Cols()}, [3]int{row, batch, col})
}

// upload is [launch.Temporary] with contents.
func upload(w *launch.Scratch, data []int32, shape ...int) device.Matrix[int32] {
	m := launch.Temporary[int32](w, shape...)
	w.Do(func() error { return device.UploadTo(w.Stream, data, m) })
	return m
}

// balanced are the LU factors of matrices that package scaling has balanced, with the exponents that it used.
type balanced[T Number] struct {
	lu                   device.Matrix[T]
	piv, rows, cols, top device.Matrix[int32]
	status               status.Status
}

// factor balances and factors the members, and sets their determinants unless dets is the zero value.
func (d doubtful[T]) factor(w *launch.Scratch, dets deviceDets[T]) balanced[T] {
	t, batch, n := device.TypeOf[T](), d.a.Batch(), d.a.Rows()
	ints := func(count int) device.Matrix[int32] { return launch.Temporary[int32](w, batch, count, 1) }
	b := balanced[T]{launch.Temporary[T](w, batch, n, n), ints(n), ints(n), ints(n), ints(1), status.New(w, batch)}
	unfinished, hadZero := ints(1), upload(w, d.hadZero, batch, 1, 1)
	w.Queue(scaling.Match{DType: t}.Plan(batch, n, d.search), "a", d.a, "rows", b.rows, "cols", b.cols, "top", b.top, "unfinished", unfinished, "work", ints(scaling.WorkRows*n))
	b.scale(w, scaling.Balance, nil, d.a, b.lu)
	w.Do(func() error { return lapack.Getrf(w.Stream, b.lu, b.piv, device.Matrix[int32]{}) })
	w.Queue(factors.Plan(factors.Rescaled{DType: t}, batch, n), "diagonal", b.lu.Diag(0), "piv", b.piv, "rows", b.rows, "cols", b.cols,
		"unfinished", unfinished, "had_zero", hadZero, "status", b.status.Arg(), "det", optional(dets.det), "log_abs", optionalReal(dets.logAbs))
	return b
}

func (b balanced[T]) scale(w *launch.Scratch, step scaling.Step, perm device.Arg, src, dst device.Matrix[T]) {
	w.Queue(scaling.Apply{DType: device.TypeOf[T](), Step: step}.Plan(src.Batch(), src.Rows()),
		"rows", b.rows, "cols", b.cols, "top", b.top, "perm", perm, "src", src, "dst", dst)
}

// finder returns vectors of results with an entry for each doubtful member, and the reports on their balanced factors.
type finder[T Number] func(d doubtful[T]) (results [][]T, reports []status.Failure)

// correct replaces the doubtful members' entries of results with what find gives, and returns those that fail, which get NaN.
func (d doubtful[T]) correct(w *launch.Scratch, results [][]T, find finder[T]) []status.Failure {
	if len(d.members) == 0 || w.Err() != nil {
		return nil
	}
	found, reports := find(d)
	if d.search {
		reports = slices.DeleteFunc(reports, func(f status.Failure) bool { return f.Cause == failure.Singular || f.Cause == failure.Undecided })
	} else {
		rest := setAside(w, d.a, reports)
		w.Defer(rest.a.Free)
		rest.search = true
		for i, member := range rest.members {
			rest.hadZero[i] = d.hadZero[member]
		}
		reports = rest.correct(w, found, find)
	}
	if w.Err() != nil {
		return nil
	}
	for v, values := range found {
		for _, f := range reports {
			values[f.Member] = scalar.From[T](complex(math.NaN(), 0))
		}
		for i, value := range values {
			results[v][d.members[i]] = value
		}
	}
	for i := range reports {
		reports[i].Member = int(d.members[reports[i].Member])
	}
	return reports
}

// correctDets is [doubtful.correct] for determinants.
func (d doubtful[T]) correctDets(w *launch.Scratch, form Form, dets Dets[T]) []status.Failure {
	return d.correct(w, [][]T{dets.Values, dets.LogAbs}, func(d doubtful[T]) ([][]T, []status.Failure) {
		again := newDeviceDets[T](w, len(d.members), form)
		reports := d.factor(w, again).status.Wait()
		found := again.download(w)
		return [][]T{found.Values, found.LogAbs}[:form], reports
	})
}

// correctRconds is [doubtful.correct] for estimates of the condition. It takes them of A over
// a power of two, whose norm is in range, by the balanced factors with their scaling undone.
func (d doubtful[T]) correctRconds(w *launch.Scratch, rconds []T) []status.Failure {
	return d.correct(w, [][]T{rconds}, func(d doubtful[T]) ([][]T, []status.Failure) {
		s, batch, n := w.Stream, d.a.Batch(), d.a.Rows()
		b := d.factor(w, deviceDets[T]{})
		normalized, norm, perm := launch.Temporary[T](w, batch, n, n), launch.Temporary[T](w, batch, 1, 1), launch.Temporary[int32](w, batch, n, 1)
		b.scale(w, scaling.Normalize, nil, d.a, normalized)
		w.Do(func() error { return reals[T]().Norm(s, normalized, norm) })
		w.Do(func() error { return lapack.Permutation(s, b.piv, perm) })
		b.scale(w, scaling.Restore, perm, b.lu, b.lu)
		found, reports := estimate(w, b.lu, norm), b.status.Wait()

		for i, rcond := range found {
			if math.IsNaN(realPart(rcond)) { // the scaling overflowed a pivot, which takes a condition number that overflows
				found[i] = 0
			}
		}
		for _, r := range reports {
			if r.Cause == failure.Singular {
				found[r.Member] = 0
			}
		}
		return [][]T{found}, reports
	})
}
