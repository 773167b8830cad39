package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/definite"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/eigen/tridiag"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// GeneralizedEigh is [Eigh] for A·x = λ·B·x, where A is symmetric and B is positive definite. It reads only their lower
// triangles. The columns of v are the vectors x, scaled so that Vᵀ·B·V = I, and each has its largest element positive.
//
// With B = L·Lᵀ, it takes the eigenvalues of L⁻¹·A·L⁻ᵀ, so their error is a small multiple of ε·‖A‖·‖B⁻¹‖.
// If even the largest of them underflows, the vectors are lost too.
//
// A member fails with [ErrNotFinite] for A, or as [Cholesky] does for B, and then has NaN for results. It fails with
// [ErrOverflow] if a value or a sum on the way to it is too large for T, and all its results may then be NaN. It can also fail with [ErrNoConvergence].
func GeneralizedEigh[T Float](s *device.Stream, a, b device.Matrix[T], options ...EighOption) (w, v device.Matrix[T], err error) {
	return generalizedEigh[T](s, "linalg.GeneralizedEigh", a, b, options)
}

// GeneralizedEighOf is [GeneralizedEigh] for Hermitian matrices too, as [EighOf] is, with Vᴴ·B·V = I.
func GeneralizedEighOf[R Float, T blas.Number](s *device.Stream, a, b device.Matrix[T], options ...EighOption) (w device.Matrix[R], v device.Matrix[T], err error) {
	return generalizedEigh[R](s, "linalg.GeneralizedEighOf", a, b, options)
}

func generalizedEigh[R Float, T blas.Number](s *device.Stream, name string, a, b device.Matrix[T], options []EighOption) (device.Matrix[R], device.Matrix[T], error) {
	left, right, n := check.In("a", a), check.In("b", b), a.Rows()
	batch, err := check.Operands(s, left, right)
	err = cmp.Or(err, check.Square(left), check.Shape(right, n, n, left))
	return eigenpairs(s, name, batch, n, options, err, func(w *launch.Scratch, st status.Status, p pairs[R, T]) {
		if n == 0 {
			return
		}
		rehearse(s, name, a, b, func(s *device.Stream, a, b device.Matrix[T]) { _, _, _ = generalizedEigh[R](s, name, a, b, options) })
		l, pivots, c := launch.Temporary[T](w, b.Batch(), n, n), launch.Temporary[int32](w, b.Batch(), 1, 1), launch.Temporary[T](w, batch, n, n)
		w.Do(func() error { return definite.Factor(s, b, l, false, pivots, nil) })
		st.PivotInfo(pivots, failure.NotPositive)
		definite.Complete[R](w, a, c)
		status.Finite(st, c, failure.NotFinite)
		w.Do(func() error { return blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, l, c) })
		w.Do(func() error { return blas.Trsm(s, blas.Right, blas.Lower, blas.ConjTrans, blas.NonUnit, 1, l, c) })
		w.Do(func() error { return lapack.Heevx(s, blas.Lower, p.from, p.to, c, p.values, p.vectors, p.info) })
		st.IterationInfo(p.info, failure.OutOfRange) // no element of c is larger than its largest value
		if p.vectors.Len() > 0 {
			w.Do(func() error {
				return blas.Trsm(s, blas.Left, blas.Lower, blas.ConjTrans, blas.NonUnit, 1, l, p.vectors)
			})
			w.Queue(kernels.NewPlan(tridiag.Finish{DType: device.TypeOf[T]()}), "batch", batch, "n", n, "count", p.vectors.Cols(),
				"exponents", nil, "info", p.info, "w", nil, "v", p.vectors)
		}
	})
}
