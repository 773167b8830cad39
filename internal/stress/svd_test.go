package stress

import (
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

var complexSVDCalls = []call{
	{"SVDOf a complex matrix after QR", "svd_moderate_c128", func(o *operands) func() error {
		a := o.complexOf(o.random(9, 3))
		return func() error {
			u, sigma, vh, err := linalg.SVDOf[float64](o.s, a, linalg.FullVectors())
			return errors.Join(o.keepComplex(u, err), o.keep(sigma, err), o.keepComplex(vh, err))
		}
	}},
	{"Pinv, CondOf and NormOf a complex matrix", "svd_exchange_c128", func(o *operands) func() error {
		a, b := o.complexOf(o.graded(3, 2)), o.complexOf(o.random(3, 3))
		dt.Check(o.t, blas.Scal(o.s, 1e-30, b.Row(1)))
		return func() error {
			return errors.Join(o.keepComplex(linalg.Pinv(o.s, b, linalg.Rtol(0))),
				o.keepScalars(linalg.CondOf[float64](o.s, a)), o.keepScalars(linalg.NormOf[float64](o.s, a, linalg.One)))
		}
	}},
}

// complexGesvj takes nearly orthogonal columns, which need few sweeps.
func complexGesvj(order sizes) preparer {
	return func(o *operands) func() error {
		n := order.get()
		a, sigma, info := o.complexOf(o.graded(n, n)), o.zeros(n), o.ints(1)
		dt.Check(o.t, blas.Copy(o.s, o.graded(n, n), device.Imag[float64](a)))
		return func() error { return lapack.GesvjOf(o.s, lapack.NoVectors, lapack.NoVectors, a, sigma, a, a, info) }
	}
}

var svdRoutines = []any{
	lapack.GesvjOf[float64, float64], lapack.LangeOf[float64, float64], linalg.SVDOf[float64, float64], linalg.NormOf[float64, float64], linalg.CondOf[float64, float64],
}

func callSVD[T blas.Number](c sweptShape[T]) {
	if device.TypeOf[T]().IsDouble() {
		callSVDOf[float64](c)
	} else {
		callSVDOf[float32](c)
	}
}

// callSVDOf takes linalg's paths on which no member fails, since every download gives zeros.
func callSVDOf[R blas.Float, T blas.Number](c sweptShape[T]) {
	s, a, k := c.s, c.matrix(c.m, c.n), min(c.m, c.n)
	sigma := device.Real[R](c.matrix(k, 1))
	c.want("GesvjOf", lapack.GesvjOf(s, lapack.NoVectors, lapack.NoVectors, a, sigma, a, a, c.ints(1)))
	c.want("LangeOf", lapack.LangeOf(s, lapack.MaxRowSum, a, sigma.Row(0)))
	_, _, _, err := linalg.SVDOf[R](s, a)
	c.want("SVDOf", err)
	_, err = linalg.Pinv(s, a)
	c.want("Pinv", err)
}
