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

func lange[T lapack.Float](t *testing.T, s *device.Stream, norm lapack.MatrixNorm, a device.Matrix[T]) []T {
	t.Helper()
	dst := dt.Must(device.New[T](s, a.Batch()))(t)
	dt.Check(t, lapack.Lange(s, norm, a, dst))
	return dt.Must(device.Download(s, dst))(t)
}

func TestLange(t *testing.T) { dt.Both(t, testLange[float32], testLange[float64]) }

func testLange[T lapack.Float](t *testing.T) {
	s := dt.Stream(t)
	for i, shape := range dt.Sizes([][3]int{{1, 1, 1}, {50, 3, 4}, {2, 70, 33}, {1, 1, 300}, {3, 5, 1}, {2, 0, 3}, {2, 3, 0}, {0, 2, 2}}, [3]int{2, 700, 900}) {
		batch, m, n := shape[0], shape[1], shape[2]
		data := dt.Random[T](1, batch*m*n)
		for j, norm := range matrixNorms {
			want := make([]T, batch)
			for member := range want {
				want[member] = T(gonum.Implementation{}.Dlange(norm, m, n, dt.Convert[float64](data[member*m*n:][:m*n]), max(n, 1), make([]float64, n)))
			}
			a := dt.Place(t, s, dt.Layouts[(i+j)%len(dt.Layouts)], data, batch, m, n)
			dt.WantClose(t, lange(t, s, norm, a.Matrix), want, dt.Threshold*dt.Epsilon[T]())
		}
	}
}

func TestLangeAtTheExtremes(t *testing.T) {
	dt.Both(t, func(t *testing.T) { testLangeAtTheExtremes[float32](t, 1e30) }, func(t *testing.T) { testLangeAtTheExtremes[float64](t, 1e200) })
}

func testLangeAtTheExtremes[T lapack.Float](t *testing.T, c T) {
	s, nan, inf := dt.Stream(t), T(math.NaN()), T(math.Inf(1))
	a := dt.Must(device.Upload(s, []T{3 / c, 0, 4 / c, 5 / c, 3, 0, 4, 5, 3 * c, 0, 4 * c, 5 * c, nan, 0, 4, inf, 3, -inf, 4, 5}, 5, 2, 2))(t)
	for i, want := range []T{7, 9, 5, 5 * math.Sqrt2} {
		dt.WantClose(t, lange(t, s, matrixNorms[i], a), []T{want / c, want, want * c, nan, inf}, 4*dt.Epsilon[T]())
	}
}

func TestLangeRefusesBadArguments(t *testing.T) {
	s := dt.Stream(t)
	a, dst := dt.Must(device.Zeros[float32](s, 2, 3, 3))(t), dt.Must(device.Zeros[float32](s, 2, 3, 1))(t)
	dt.WantError(t, lapack.Lange(s, '2', a, dst.Row(0)), "lapack.Lange", "norm is '2'")
	dt.WantError(t, lapack.Lange(s, lapack.MaxAbs, a, dst), "dst (2×3×1) must be 1×1")
	dt.WantError(t, lapack.Lange(s, lapack.MaxAbs, a, dst.Member(0)), "different batch sizes")
}
