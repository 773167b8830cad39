package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/lapack"
)

// Pinv returns the n×m Moore-Penrose pseudoinverse of each m×n member, with
// singular values cut off as [CutoffOption] says. Members fail as in [SVD].
func Pinv[T Float](s *device.Stream, a device.Matrix[T], options ...CutoffOption) (device.Matrix[T], error) {
	rule, err := cutoffFor(a, options)
	if err != nil {
		return check.Failed[T]("linalg.Pinv", err)
	}
	return unary(s, "linalg.Pinv", a, a.Cols(), a.Rows(), func(x device.Matrix[T]) error {
		w := launch.Scratch{Stream: s}
		d := truncate(&w, a, lapack.ThinVectors, rule)
		w.Do(func() error { return blas.Mul(s, d.inverse, d.vt, d.vt) })
		w.Do(func() error { return blas.Gemm(s, blas.Trans, blas.Trans, 1, d.vt, d.u, 0, x) })
		w.Do(func() error { return blas.Div(s, x, d.scale, x) })
		return verdict(&w, d.info)
	})
}

// Lstsq returns the n×k X that minimizes the 2-norm of each column of A·X - B, where
// a is m×n and b is m×k, and among several the one of least norm. A may have any
// shape and rank: its singular values are cut off as [CutoffOption] says.
//
// Members fail as in [SVD], and with [ErrNotFinite] for their b as well.
func Lstsq[T Float](s *device.Stream, a, b device.Matrix[T], options ...CutoffOption) (device.Matrix[T], error) {
	rule, err := cutoffFor(a, options)
	err = cmp.Or(err, check.Shape(check.In("b", b), a.Rows(), b.Cols(), check.In("a", a)))
	return binary(s, "linalg.Lstsq", a, b, err, a.Cols(), b.Cols(), func(x device.Matrix[T]) error {
		w := launch.Scratch{Stream: s}
		d, info := truncate(&w, a, lapack.ThinVectors, rule), launch.Temporary[int32](&w, x.Batch(), 1, 1)
		w.Do(func() error { return blas.Copy(s, check.PerMember(d.info), info) })
		rhs, weights := scaleDown(&w, b, b.Cols(), info), launch.Temporary[T](&w, x.Batch(), d.inverse.Rows(), b.Cols())
		w.Do(func() error { return blas.Gemm(s, blas.Trans, blas.NoTrans, 1, d.u, rhs.matrix, 0, weights) })
		w.Do(func() error { return blas.Mul(s, d.inverse, weights, weights) })
		w.Do(func() error { return blas.Gemm(s, blas.Trans, blas.NoTrans, 1, d.vt, weights, 0, x) })

		// The ratio of the scales may be out of range where X is not, but its root never is.
		root := rhs.rootOfScale
		w.Do(func() error {
			return cmp.Or(blas.Div(s, root, d.rootOfScale, root), blas.Mul(s, x, root, x), blas.Mul(s, x, root, x))
		})
		return verdict(&w, info)
	})
}
