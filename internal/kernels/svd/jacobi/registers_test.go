package jacobi_test

import (
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

func TestDecomposeHasTheBitsOfGesvj(t *testing.T) {
	dt.Four(t, testDecompose[float32, float32], testDecompose[float64, float64], testDecompose[float32, complex64], testDecompose[float64, complex128])
}

func testDecompose[R dt.Float, T dt.Number](t *testing.T) {
	const batch = 8
	s := dt.Stream(t)
	for _, shape := range [][2]int{{3, 3}, {4, 2}, {2, 3}} {
		m, n, k := shape[0], shape[1], min(shape[0], shape[1])
		data := dt.Random[T](1, batch*m*n)
		clear(data[:m*n+2*n]) // a member of zeros, and one of low rank
		data[2*m*n] = dt.As[T](math.NaN())
		a := dt.Must(device.Upload(s, data, batch, m, n))(t)
		results := func(decompose func(sigma device.Matrix[R], u, vh device.Matrix[T], info device.Matrix[int32]) error) []T {
			u, vh := dt.Must(device.New[T](s, batch, m, k))(t), dt.Must(device.New[T](s, batch, k, n))(t)
			sigma, info := dt.Must(device.New[R](s, batch, k, 1))(t), dt.Must(device.New[int32](s, batch, 1, 1))(t)
			dt.Check(t, decompose(sigma, u, vh, info))
			return slices.Concat(dt.Must(device.Download(s, u))(t), dt.Must(device.Download(s, vh))(t),
				dt.Convert[T](dt.Must(device.Download(s, sigma))(t)), dt.Convert[T](dt.Must(device.Download(s, info))(t)))
		}
		got := results(func(sigma device.Matrix[R], u, vh device.Matrix[T], info device.Matrix[int32]) error {
			return s.Launch(decomposer[T](m, n), device.Grid{X: 1, Threads: batch}, a, u, vh, sigma.T(), info)
		})
		dt.WantClose(t, got, results(func(sigma device.Matrix[R], u, vh device.Matrix[T], info device.Matrix[int32]) error {
			return lapack.GesvjOf(s, lapack.ThinVectors, lapack.ThinVectors, a, sigma, u, vh, info)
		}), 0)
	}
}

// decomposer gives each thread an m×n member.
func decomposer[T dt.Number](m, n int) *builder.Kernel {
	k := builder.New("decomposer")
	a := tile.DeclareView(k, "a", device.TypeOf[T]()).Member(k.ThreadID())
	d := jacobi.Decompose(k, kernels.Unroll(m, func(i int) []builder.Value {
		return kernels.Unroll(n, func(j int) builder.Value { return a.At(i, j).Load(0) })
	}))
	store := func(name string, rows ...[]builder.Value) {
		dst := tile.DeclareView(k, name, rows[0][0].Type()).Member(k.ThreadID())
		for i, row := range rows {
			for j, x := range row {
				dst.At(i, j).Store(0, x)
			}
		}
	}
	store("u", d.U...)
	store("vh", d.VH...)
	store("sigma", d.Sigma)
	store("info", []builder.Value{d.Info})
	return k
}
