package linalg

import (
	"cmp"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/svd/spectrum"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// decomposition is the SVD of a matrix over its scale, and the rule for cutting it off.
type decomposition[T blas.Number] struct {
	scales[T]
	u, sigma, vt device.Matrix[T] // sigma's imaginary parts are not set
	info         device.Matrix[int32]
	rule         cutoff
	noise        T          // the default rtol if the rule keeps smaller values than that, and else 0
	grading      grading[T] // measured only if the matrix is scaled and noise is not 0
}

// decompose finds thin vectors or none. Scaling keeps the values and their reciprocals in range.
func decompose[T blas.Number](w *launch.Scratch, a device.Matrix[T], job lapack.Vectors, rule cutoff, scaled bool) decomposition[T] {
	batch, m, n := a.Shape()
	d := decomposition[T]{info: launch.Temporary[int32](w, batch), sigma: launch.Temporary[T](w, batch, min(m, n), 1), rule: rule}
	if rule.rtol < defaultRtol(a) && a.Len() > 0 {
		d.noise = scalar.From[T](complex(defaultRtol(a), 0))
	}
	work := a
	if scaled {
		work = launch.Temporary[T](w, batch, m, n)
		if d.scales = scaleDown(w, a, work, 1, d.info); d.noise != 0 {
			d.grading = measureGrading(w, a, d.scale)
		}
	} else {
		d.scale = launch.Temporary[T](w, batch, 1, 1) // for report to fill with ones
	}
	d.grading.exchange(w, work, work)
	if job != lapack.NoVectors {
		d.u, d.vt = launch.Temporary[T](w, batch, m, min(m, n)), launch.Temporary[T](w, batch, min(m, n), n)
	}
	w.Do(func() error {
		if device.TypeOf[T]().IsDouble() {
			return lapack.GesvjOf(w.Stream, job, job, work, device.Real[float64](d.sigma), d.u, d.vt, d.info)
		}
		return lapack.GesvjOf(w.Stream, job, job, work, device.Real[float32](d.sigma), d.u, d.vt, d.info)
	})
	if job != lapack.NoVectors {
		d.grading.exchange(w, d.u, d.vt)
	}
	return d
}

// withSVD decomposes a, has use queue what follows from that, and waits. It scales a only if it must.
func withSVD[T blas.Number](s *device.Stream, a device.Matrix[T], job lapack.Vectors, rule cutoff, use func(*launch.Scratch, status.Status, decomposition[T])) ([]status.Failure, error) {
	return scaleIfNeeded(s, a.Batch(), func(w *launch.Scratch, st status.Status, scaled bool) {
		d := decompose(w, a, job, rule, scaled)
		d.report(w, st)
		d.reportUnresolved(w, st, a.Batch())
		use(w, st, d)
	})
}

// isScaled reports whether the scales may be other than 1.
func (d decomposition[T]) isScaled() bool { return !launch.LeftOut(d.root) }

// report queues the reports of the members that have failed. If d has scales that
// were not measured, it sets them to 1, and reports as undecided the members that need others.
func (d decomposition[T]) report(w *launch.Scratch, st status.Status) {
	trial, ones := !launch.LeftOut(d.scale) && !d.isScaled(), d.sigma // which the kernel ignores
	if trial {
		ones = d.scale
	}
	w.Queue(spectrum.ForEach(spectrum.Status{DType: device.TypeOf[T]()}, d.sigma.Batch(), d.sigma.Rows()).With("trial", trial),
		"sigma", d.sigma, "info", d.info, "noise", d.noise, "scale", ones, "status", st.Arg())
}

// truncate applies the cut-off, and writes each member's rank and condition number, unless it is given
// the zero Matrix for them. With the vector that it returns, the pseudoinverse is V·diag(inverse)·Uᴴ.
func (d decomposition[T]) truncate(w *launch.Scratch, rank device.Matrix[int32], cond device.Matrix[T]) (inverse device.Matrix[T]) {
	s, batch, k := w.Stream, d.sigma.Batch(), d.sigma.Rows()
	inverse, rank, cond = launch.Temporary[T](w, batch, k, 1), launch.OrTemporary(w, rank, batch), launch.OrTemporary(w, cond, batch)
	if k == 0 {
		w.Do(func() error {
			return cmp.Or(blas.Fill(s, 0, rank), blas.Fill(s, scalar.From[T](complex(math.Inf(1), 0)), cond))
		})
		return inverse
	}
	w.Queue(spectrum.ForEach(spectrum.Cutoff{DType: device.TypeOf[T]()}, batch, k),
		"atol", d.rule.atol, "rtol", d.rule.rtol, "scale", d.scale, "sigma", d.sigma, "inverse", inverse, "rank", rank, "cond", cond)
	return inverse
}

// invert is [decomposition.truncate] for the reciprocals alone.
func (d decomposition[T]) invert(w *launch.Scratch) device.Matrix[T] {
	return d.truncate(w, device.Matrix[int32]{}, device.Matrix[T]{})
}
