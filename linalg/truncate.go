package linalg

import (
	"cmp"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/svd/spectrum"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
)

// scaled is a matrix divided by powers of four, which is exact, so that its largest elements are near 1.
type scaled[T Float] struct{ matrix, scale, rootOfScale device.Matrix[T] }

// scaleDown copies a with one scale for each member or, if scales is its width, for each column.
// It marks in info the members that are not finite.
func scaleDown[T Float](w *launch.Scratch, a device.Matrix[T], scales int, info device.Matrix[int32]) scaled[T] {
	s, batch := w.Stream, info.Len()
	x := scaled[T]{
		launch.Temporary[T](w, batch, a.Rows(), a.Cols()),
		launch.Temporary[T](w, batch, 1, scales), launch.Temporary[T](w, batch, 1, scales),
	}
	w.Do(func() error { return blas.MaxAbs(s, a, x.scale) })
	w.Do(func() error {
		return launch.Run(s, spectrum.Scale{DType: device.TypeOf[T]()}, device.Grid{X: spectrum.Blocks(x.scale.Len())},
			x.scale.Len(), scales, x.scale, x.rootOfScale, info, int32(lapack.InfoNotFinite))
	})
	w.Do(func() error { return blas.Div(s, a, x.scale, x.matrix) })
	return x
}

// truncated is the SVD of a scaled matrix, cut off. Scaling keeps the values and their reciprocals in range.
type truncated[T Float] struct {
	scaled[T]
	u, inverse, vt device.Matrix[T] // the pseudoinverse is V·diag(inverse)·Uᵀ
	sigma, cond    device.Matrix[T]
	rank, info     device.Matrix[int32]
}

// truncate decomposes a with thin vectors or none.
func truncate[T Float](w *launch.Scratch, a device.Matrix[T], job lapack.Vectors, c cutoff) (d truncated[T]) {
	s, batch, k := w.Stream, a.Batch(), min(a.Rows(), a.Cols())
	d.info, d.rank, d.cond = launch.Temporary[int32](w, batch), launch.Temporary[int32](w, batch), launch.Temporary[T](w, batch)
	d.scaled, d.inverse = scaleDown(w, a, 1, d.info), launch.Temporary[T](w, batch, k, 1)
	if job != lapack.NoVectors {
		d.u, d.vt = launch.Temporary[T](w, batch, a.Rows(), k), launch.Temporary[T](w, batch, k, a.Cols())
	}
	d.sigma = launch.Temporary[T](w, batch, k, 1)
	w.Do(func() error { return lapack.Gesvj(s, job, job, d.matrix, d.sigma, d.u, d.vt, d.info) })
	w.Do(func() error {
		if k == 0 {
			return cmp.Or(blas.Fill(s, 0, d.rank), blas.Fill(s, T(math.Inf(1)), d.cond))
		}
		return launch.Run(s, spectrum.Cutoff{DType: device.TypeOf[T]()}, device.Grid{X: spectrum.Blocks(d.sigma.Len())},
			d.sigma.Len(), k, c.atol, c.rtol, d.scale, d.sigma, d.inverse, d.rank, d.cond)
	})
	return d
}
