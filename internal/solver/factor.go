package solver

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/reduction"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// results are what is wanted of a factorization; the others are the zero Matrix. See [factors.Outcome].
type results[T Number] struct {
	lu                device.Matrix[T]
	piv               device.Matrix[int32] // with lu
	norm, det, logAbs device.Matrix[T]
}

// factor queues the factorization of a, which it leaves alone, and returns the status that it reports to.
func factor[T Number](w *launch.Scratch, a device.Matrix[T], want results[T]) status.Status {
	t, batch, n := device.TypeOf[T](), a.Batch(), a.Rows()
	st := status.New(w, batch)
	if fitsWarp(a) {
		factorInWarps(w, st, a, want, device.Matrix[T]{}, device.Matrix[T]{})
		return st
	}
	want.piv = launch.OrTemporary(w, want.piv, batch, n, 1)
	if plan, ok := smalllu.PlanCheckedTiled(launch.Card(w.Stream), t, smalllu.Factor, batch, n); ok {
		w.Queue(plan, "a", a, "lu", optional(want.lu), "piv", want.piv, "status", st.Arg(),
			"norm", optionalReal(want.norm), "det", optional(want.det), "log_abs", optionalReal(want.logAbs))
		return st
	}

	var rowMax, colSum device.Matrix[T]
	s, lu := w.Stream, launch.OrTemporary(w, want.lu, batch, n, n)
	w.Do(func() error { return blas.Copy(s, a, lu) })
	if !launch.LeftOut(want.norm) || !launch.LeftOut(want.det) {
		rowMax = launch.Temporary[T](w, batch, n, 1)
		w.Do(func() error { return reduction.Magnitudes(s, reduce.MaxPart, lu, reduction.EachRow, rowMax) })
	}
	if !launch.LeftOut(want.norm) {
		colSum = launch.Temporary[T](w, batch, n, 1)
		w.Do(func() error { return reduction.Magnitudes(s, reduce.SumModuli, lu.T(), reduction.EachRow, colSum) })
	}
	w.Do(func() error { return lapack.Getrf(s, lu, want.piv, device.Matrix[int32]{}) })
	w.Queue(factors.Plan(factors.Review{DType: t}, batch, n), "diagonal", lu.Diag(0), "piv", want.piv, "row_max", optionalReal(rowMax), "col_sum", optionalReal(colSum),
		"status", st.Arg(), "norm", optionalReal(want.norm), "det", optional(want.det), "log_abs", optionalReal(want.logAbs))
	return st
}

func fitsWarp[T Number](a device.Matrix[T]) bool {
	return a.Rows() > 0 && a.Rows() <= smalllu.MaxWarp(device.TypeOf[T]())
}

// factorInWarps is factor for members that fit a warp. It also solves A·X = B, unless those are the zero Matrix.
func factorInWarps[T Number](w *launch.Scratch, st status.Status, a device.Matrix[T], want results[T], b, x device.Matrix[T]) {
	w.Queue(smalllu.PlanCheckedWarp(device.TypeOf[T](), smalllu.Factor, max(a.Batch(), x.Batch()), a.Rows()),
		"a", a, "lu", optional(want.lu), "piv", optional(want.piv), "status", st.Arg(),
		"norm", optionalReal(want.norm), "det", optional(want.det), "log_abs", optionalReal(want.logAbs), "nrhs", x.Cols(), "b", optional(b), "x", optional(x))
}
