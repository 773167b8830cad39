package lapack_test

import (
	"math"
	"testing"

	gonum "gonum.org/v1/gonum/lapack/gonum"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
)

var matrixNorms = []lapack.MatrixNorm{lapack.MaxColumnSum, lapack.MaxRowSum, lapack.MaxAbs, lapack.Frobenius}

func lange[R lapack.Float, T dt.Number](t *testing.T, s *device.Stream, norm lapack.MatrixNorm, a device.Matrix[T]) []R {
	t.Helper()
	dst := dt.Must(device.New[R](s, a.Batch()))(t)
	dt.Check(t, lapack.LangeOf(s, norm, a, dst))
	return dt.Must(device.Download(s, dst))(t)
}

func TestLange(t *testing.T) {
	dt.Four(t, testLange[float32, float32], testLange[float64, float64], testLange[float32, complex64], testLange[float64, complex128])
}

func testLange[R lapack.Float, T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, shape := range dt.Sizes([][3]int{{1, 1, 1}, {50, 3, 4}, {2, 70, 33}, {1, 1, 300}, {1, 1, 9000}, {3, 5, 1}, {2, 0, 3}, {2, 3, 0}, {0, 2, 2}}, [3]int{2, 700, 900}) {
		batch, m, n := shape[0], shape[1], shape[2]
		data := dt.Random[T](1, batch*m*n)
		moduli := make([]float64, len(data))
		for e, x := range data {
			moduli[e] = dt.Abs(x)
		}
		for j, norm := range matrixNorms {
			want := make([]R, batch)
			for member := range want {
				want[member] = R(gonum.Implementation{}.Dlange(norm, m, n, moduli[member*m*n:][:m*n], max(n, 1), make([]float64, n)))
			}
			a := dt.Place(t, s, dt.Layouts[(i+j)%len(dt.Layouts)], data, batch, m, n)
			dt.WantClose(t, lange[R](t, s, norm, a.Matrix), want, dt.Threshold*dt.Epsilon[T]())
		}
	}
}

func TestLangeAtTheExtremes(t *testing.T) {
	dt.Four(t, testLangeAtTheExtremes[float32, float32], testLangeAtTheExtremes[float64, float64], testLangeAtTheExtremes[float32, complex64], testLangeAtTheExtremes[float64, complex128])
}

func testLangeAtTheExtremes[R lapack.Float, T dt.Number](t *testing.T) {
	s, nan, inf, c := dt.Stream(t), math.NaN(), math.Inf(1), 1e30
	if device.TypeOf[T]().IsDouble() {
		c = 1e200
	}
	data := dt.Twisted[T](2, 2, []float64{3 / c, 0, 4 / c, 5 / c, 3, 0, 4, 5, 3 * c, 0, 4 * c, 5 * c, nan, 0, 4, 1, 3, -inf, 4, 5, nan, 0, 4, inf})
	for i := 0; i < 12 && dt.IsComplex[T](); i++ {
		data[i] *= dt.As[T](0.6 + 0.8i)
	}
	a := dt.Must(device.Upload(s, data, 6, 2, 2))(t)
	for i, want := range []float64{7, 9, 5, 5 * math.Sqrt2} {
		dt.WantClose(t, lange[R](t, s, matrixNorms[i], a), dt.Convert[R]([]float64{want / c, want, want * c, nan, inf, nan}), 4*dt.Epsilon[T]())
	}
}

func TestLangeRefusesBadArguments(t *testing.T) {
	s := dt.Stream(t)
	a, dst := dt.Must(device.Zeros[float32](s, 2, 3, 3))(t), dt.Must(device.Zeros[float32](s, 2, 3, 1))(t)
	dt.WantError(t, lapack.Lange(s, '2', a, dst.Row(0)), "lapack.Lange", "norm is '2'")
	dt.WantError(t, lapack.LangeOf(s, lapack.MaxRowSum, dt.Must(device.Zeros[complex128](s, 2, 3, 3))(t), dst.Row(0)), "lapack.LangeOf", "dst is f32, and must be f64")
	dt.WantError(t, lapack.Lange(s, lapack.MaxAbs, a, dst), "dst (2×3×1) must be 1×1")
	dt.WantError(t, lapack.Lange(s, lapack.MaxAbs, a, dst.Member(0)), "different batch sizes")
}
