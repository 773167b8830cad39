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
		class := s.Device().Info().Class()
		for _, variant := range gemm.Variants(class) {
			switch v := variant.(type) {
			case gemm.Tiled:
				if class.Target >= ptx.SM90 || v.TransA == v.TransB {
					// A whole tile and a ragged one, and more slabs than the ring holds.
					product{v, device.Grid{X: 2}, v.Size, v.Size + 4, 100, v.TransA, v.TransB}.check(t, s, v.DType)
				}
			case gemm.Tall:
				product{v, device.Grid{X: 2}, 128, 68, 84, kernels.NoTrans, kernels.NoTrans}.check(t, s, ptx.F64)
				product{v, device.Grid{X: 1}, 127, 63, 65, kernels.NoTrans, kernels.NoTrans}.check(t, s, ptx.F64)
			}
		}
	})
}

func TestTiledOutOfAlignment(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, dtype := range kernels.Floats {
		for i, shape := range [][3]int{{31, 32, 131}, {32, 31, 132}, {29, 30, 128}, {32, 32, 97}, {31, 31, 31}} {
			v := gemm.Tiled{DType: dtype, TransA: kernels.Transposes[i/2%2], TransB: kernels.Transposes[i/3], Size: 32}
			product{v, device.Grid{X: 1}, shape[0], shape[1], shape[2], v.TransA, v.TransB}.check(t, s, dtype)
		}
	}
}

// The depths are on both sides of a step and of a slab, and the tiles whole and ragged.
func TestEveryFittedVariant(t *testing.T) {
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		t.Parallel()
		depths, turn := []int{1, 32, 33, 36, 37, 72, 73, 113}, 0
		for _, variant := range gemm.Variants(s.Device().Info().Class()) {
			v, ok := variant.(gemm.Fitted)
			for i := 0; ok && i < 3; i++ {
				warps, k := []int{3, 4, 8}[i], depths[turn%len(depths)]
				grid := device.Grid{X: 4 >> i, Threads: 32 * warps, SharedBytes: v.SharedBytes(warps, k)}
				m, n := []int{49, 64, 97}[i], v.Width+[]int{1, 17, -7}[i]
				product{v, grid, m, n, k, kernels.Transposes[turn%2], kernels.Transposes[turn/2%2]}.check(t, s, v.DType)
				turn++
			}
		}
	})
}

// product is a launch that takes A·B from C.
type product struct {
	variant        kernels.Variant
	grid           device.Grid
	m, n, k        int
	transA, transB kernels.Trans
}

func (p product) check(t *testing.T, s *device.Stream, dtype ptx.Type) {
	if dtype == ptx.F32 {
		checkExactly[float32](t, s, p)
	} else {
		checkExactly[float64](t, s, p)
	}
}

// checkExactly has small integers make every sum exact.
func checkExactly[T dt.Float](t *testing.T, s *device.Stream, p product) {
	v, m, n, k := p.variant, p.m, p.n, p.k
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
	a, left := operand(1, m, k, p.transA)
	b, right := operand(2, k, n, p.transB)
	want, c := operand(3, m, n, kernels.NoTrans)
	dt.Check(t, launch.Run(s, v, p.grid, 1, m, n, T(-1), T(1), c, k, k, left, right))
	for e := range want {
		for l := range k {
			want[e] -= a[e/n*k+l] * b[l*n+e%n]
		}
	}
	t.Run(kernels.Symbol(v), func(t *testing.T) { dt.WantClose(t, dt.Must(device.Download(s, c))(t), want, 0) })
}
