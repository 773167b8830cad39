package blas_test

import (
	"testing"

	"github.com/ptxla/ptxla/blas"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestScalAndAxpy(t *testing.T) {
	dt.Four(t, testScalAndAxpy[float32], testScalAndAxpy[float64], testScalAndAxpy[complex64], testScalAndAxpy[complex128])
}

func testScalAndAxpy[T blas.Number](t *testing.T) {
	s, alpha := dt.Stream(t), dt.As[T](0.5-2i)
	for n, e := range elementwiseShapes() {
		shared := dt.Shape{1, e[1], e[2]}
		xs, ys := smallIntegers[T](1, shared), smallIntegers[T](2, e)
		for l, layout := range dt.Layouts {
			x, y := placeAs(t, s, dt.Layouts[(l+n)%5], shared, xs), placeAs(t, s, layout, e, ys)
			dt.Check(t, blas.Scal(s, -2, y.Matrix))
			dt.Check(t, blas.Axpy(s, alpha, x.Matrix, y.Matrix))
			dt.Check(t, blas.Axpy(s, 2, y.Matrix, y.Matrix))
			dt.WantClose(t, y.Result(t), dt.Tabulate(e, func(m, i, j int) T { return 3 * (alpha*xs[shared.Index(m, i, j)] - 2*ys[e.Index(m, i, j)]) }).Data, 0)
		}
	}
}
