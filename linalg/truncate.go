package linalg

import (
	"cmp"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/svd/spectrum"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// decomposition is the SVD of a matrix over its scale.
type decomposition[T Float] struct {
	scales[T]
	u, sigma, vt device.Matrix[T]
	info         device.Matrix[int32]
}

// decompose finds thin vectors or none. Scaling keeps the values and their reciprocals in range.
func decompose[T Float](w *launch.Scratch, a device.Matrix[T], job lapack.Vectors, scaled bool) (d decomposition[T]) {
	batch, m, n := a.Shape()
	d.info, d.sigma = launch.Temporary[int32](w, batch), launch.Temporary[T](w, batch, min(m, n), 1)
	if scaled {
		input := a
		a = launch.Temporary[T](w, batch, m, n)
		d.scales = scaleDown(w, input, a, 1, d.info)
	}
	if job != lapack.NoVectors {
		d.u, d.vt = launch.Temporary[T](w, batch, m, min(m, n)), launch.Temporary[T](w, batch, min(m, n), n)
	}
	w.Do(func() error { return lapack.Gesvj(w.Stream, job, job, a, d.sigma, d.u, d.vt, d.info) })
	return d
}

// report queues the reports of the members that have failed. In a trial without scaling,
// it reports as undecided those that need it, and sets the scales to 1.
func (d *decomposition[T]) report(w *launch.Scratch, st status.Status, trial bool) {
	ones := d.sigma // which the kernel ignores
	if trial {
		d.scale = launch.Temporary[T](w, d.sigma.Batch(), 1, 1)
		ones = d.scale
	}
	w.Do(func() error {
		return launch.Run(w.Stream, spectrum.Status{DType: device.TypeOf[T]()}, device.Grid{X: spectrum.Blocks(d.sigma.Len())},
			d.sigma.Len(), d.sigma.Rows(), d.sigma, d.info, launch.Flag(trial), ones, st.Arg())
	})
}

// withSVD decomposes a, has use queue what follows from that, and waits. It scales a only if it must.
func withSVD[T Float](s *device.Stream, a device.Matrix[T], job lapack.Vectors, use func(*launch.Scratch, status.Status, decomposition[T])) ([]status.Failure, error) {
	return scaleIfNeeded(s, a.Batch(), func(w *launch.Scratch, st status.Status, scaled bool) {
		d := decompose(w, a, job, scaled)
		d.report(w, st, !scaled)
		use(w, st, d)
	})
}

// isScaled reports whether the scales may be other than 1.
func (d decomposition[T]) isScaled() bool { return d.root != device.Matrix[T]{} }

// truncate applies the cut-off, and writes each member's rank and condition number, unless it is given
// the zero Matrix for them. With the vector that it returns, the pseudoinverse is V·diag(inverse)·Uᵀ.
func (d decomposition[T]) truncate(w *launch.Scratch, c cutoff, rank device.Matrix[int32], cond device.Matrix[T]) (inverse device.Matrix[T]) {
	s, batch, k := w.Stream, d.sigma.Batch(), d.sigma.Rows()
	inverse, rank, cond = launch.Temporary[T](w, batch, k, 1), orTemporary(w, rank, batch), orTemporary(w, cond, batch)
	w.Do(func() error {
		if k == 0 {
			return cmp.Or(blas.Fill(s, 0, rank), blas.Fill(s, T(math.Inf(1)), cond))
		}
		return launch.Run(s, spectrum.Cutoff{DType: device.TypeOf[T]()}, device.Grid{X: spectrum.Blocks(d.sigma.Len())},
			d.sigma.Len(), k, c.atol, c.rtol, d.scale, d.sigma, inverse, rank, cond)
	})
	return inverse
}

func orTemporary[T device.Elem](w *launch.Scratch, m device.Matrix[T], batch int) device.Matrix[T] {
	if m == (device.Matrix[T]{}) {
		return launch.Temporary[T](w, batch)
	}
	return m
}

// invert is [decomposition.truncate] for the reciprocals alone.
func (d decomposition[T]) invert(w *launch.Scratch, c cutoff) device.Matrix[T] {
	return d.truncate(w, c, device.Matrix[int32]{}, device.Matrix[T]{})
}
