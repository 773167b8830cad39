package linalg

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/kernels/svd/spectrum"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/reduction"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/internal/status"
)

// grading tells by how many powers of two the smallest row and the smallest column of
// each member lie below its scale. The zero grading was not measured, and does nothing.
type grading[T blas.Number] struct {
	rows, cols device.Matrix[int32]
	square     bool
}

func measureGrading[T blas.Number](w *launch.Scratch, a, scale device.Matrix[T]) grading[T] {
	ofRows := func(a device.Matrix[T]) device.Matrix[int32] {
		sizes, spread := launch.Temporary[T](w, a.Batch(), a.Rows(), 1), launch.Temporary[int32](w, a.Batch(), 1, 1)
		w.Do(func() error { return reduction.Magnitudes(w.Stream, reduce.MaxPart, a, reduction.EachRow, sizes) })
		w.Do(func() error { return blas.Fill(w.Stream, 0, spread) })
		w.Queue(spectrum.ForEach(spectrum.Spread{DType: device.TypeOf[T]()}, a.Batch(), a.Rows()), "sizes", sizes, "scale", scale, "spread", spread)
		return spread
	}
	return grading[T]{ofRows(a), ofRows(a.T()), a.Rows() == a.Cols()}
}

// exchange replaces p and q, which are packed and may be one matrix, with each other's transposes, in the square members
// whose rows differ more than their columns. The SVD keeps the small values of scaled columns, so it is given those transposed.
func (g grading[T]) exchange(w *launch.Scratch, p, q device.Matrix[T]) {
	if g.square {
		plan := spectrum.ForEach(spectrum.Exchange{DType: device.TypeOf[T]()}, p.Batch(), p.Rows()*p.Cols()).With("order", p.Rows())
		w.Queue(plan, "row_spread", g.rows, "col_spread", g.cols, "p", p, "q", q)
	}
}

// reportUnresolved reports the members whose scales may have hidden a value that the rule would keep. One member may serve the whole batch.
func (d decomposition[T]) reportUnresolved(w *launch.Scratch, st status.Status, batch int) {
	if !launch.LeftOut(d.grading.rows) {
		plan := kernels.NewPlan(spectrum.Resolution{DType: device.TypeOf[T]()}, "batch", batch)
		w.Queue(plan, "atol", scalar.From[T](complex(d.rule.atol, 0)), "rtol", scalar.From[T](complex(d.rule.rtol, 0)), "scale", d.scale, "sigma", d.sigma,
			"row_spread", d.grading.rows, "col_spread", d.grading.cols, "status", st.Arg())
	}
}
