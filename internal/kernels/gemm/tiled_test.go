package gemm_test

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
)

// Which variant blas.Gemm takes depends on the device's size, so here all are
// launched by name: on older targets, only those that transpose both factors or neither.
func TestEveryTiledVariant(t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		t.Parallel()
		target := s.Device().Info().Target
		for _, variant := range gemm.Variants(target) {
			switch v, ok := variant.(gemm.Tiled); {
			case !ok, target < ptx.SM90 && v.TransA != v.TransB:
			case v.DType == ptx.F32:
				checkTiled[float32](t, s, v)
			default:
				checkTiled[float64](t, s, v)
			}
		}
	})
}

// checkTiled has a whole tile and a ragged one, and more slabs than the ring holds. Its sums are exact.
func checkTiled[T dt.Float](t *testing.T, s *device.Stream, v gemm.Tiled) {
	m, n, k := v.Size, v.Size+4, 84
	if v.Size < 128 && s.Device().Info().Target >= ptx.SM90 {
		k = 132
	}
	operand := func(seed uint64, rows, cols int, trans kernels.Trans) ([]T, device.Matrix[T]) {
		host := dt.Random[T](seed, rows*cols)
		for i, x := range host {
			host[i] = T(int(16 * x))
		}
		view := dt.Must(device.New[T](s, rows, cols))(t)
		if trans == kernels.Transposed {
			view = view.Reshape(cols, rows).T()
		}
		dt.Check(t, device.UploadTo(s, host, view))
		return host, view
	}
	a, left := operand(1, m, k, v.TransA)
	b, right := operand(2, k, n, v.TransB)
	want, c := operand(3, m, n, kernels.NoTrans)
	dt.Check(t, launch.Run(s, v, device.Grid{X: 2}, 1, m, n, T(-1), T(1), launch.View(c), k, k, launch.View(left), launch.View(right)))
	for e := range want {
		for l := range k {
			want[e] -= a[e/n*k+l] * b[l*n+e%n]
		}
	}
	t.Run(kernels.Symbol(v), func(t *testing.T) { dt.WantClose(t, dt.Must(device.Download(s, c))(t), want, 0) })
}
