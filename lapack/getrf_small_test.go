package lapack

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/ptx"
)

// smallFactors is what getrfSmall makes of a batch.
type smallFactors[T dt.Number] struct {
	lu        []T
	piv, info []int32
}

// placeUnset places an output whose every element starts wrong.
func placeUnset[T device.Scalar](t testing.TB, s *device.Stream, layout dt.Layout, batch, rows, cols int) dt.Placed[T] {
	t.Helper()
	return dt.Place(t, s, layout, slices.Repeat([]T{12345}, batch*rows*cols), batch, rows, cols)
}

func factorSmall[T dt.Number](t testing.TB, s *device.Stream, layout dt.Layout, m, n int, data []T) smallFactors[T] {
	t.Helper()
	batch := len(data) / (m * n)
	a, piv, info := dt.Place(t, s, layout, data, batch, m, n), placeUnset[int32](t, s, layout, batch, min(m, n), 1), placeUnset[int32](t, s, layout, batch, 1, 1)
	dt.Check(t, getrfSmall(s, a.Matrix, piv.Matrix, info.Matrix))
	return smallFactors[T]{a.Result(t), piv.Result(t), info.Result(t)}
}

// raggedBatch returns a batch size that ends within a warp if several members share one.
func raggedBatch(n int) int { return 300/(n*n)*4 + max(1, 3-n/48) }

func checkSmallFactors[T dt.Number](t testing.TB, s *device.Stream, layout dt.Layout, batch, m, n int) {
	t.Helper()
	data := dt.Random[T](uint64(m*1000+n), batch*m*n)
	got := factorSmall(t, s, layout, m, n, data)
	dt.WantSmall(t, fmt.Sprintf("%d×%d×%d %s", batch, m, n, layout), lutest.FactorError(m, n, data, got.lu, got.piv))
	dt.WantClose(t, got.info, make([]int32, batch), 0)
}

// Both ends of each size class.
var (
	warpOrders  = []int{1, 2, 3, 4, 5, 8, 9, 12, 13, 16, 17, 24, 25, 32, 33, 40, 41, 48}
	blockOrders = []int{49, 64, 65, 72, 73, 80, 81, 96, 97, 128}
	panelOrders = []int{129, 160, 161, 192, 193, 256}
	tiledOrders = []int{49, 64, 73, 80, 81, 113, 144, 145, 160, 161, 208, 209, 224, 225, 256} // and of what fits on the chip

	complexWarpOrders  = []int{1, 4, 5, 8, 9, 12, 13, 16, 17, 24, 25, 32, 33, 35, 36, 40}
	complexBlockOrders = []int{41, 64, 65}
	complexTiledOrders = []int{41, 64, 97, 113}
)

// ordersOf returns those of lu-warp, of lu-block in one panel or a few, and of lu-tiled.
func ordersOf[T dt.Number]() (warp, block, tiled []int) {
	if dt.IsComplex[T]() {
		warp = slices.DeleteFunc(slices.Clone(complexWarpOrders), func(n int) bool { return n > smalllu.MaxWarp(device.TypeOf[T]()) })
		return warp, dt.Sizes(complexBlockOrders, 96, 128), dt.Sizes(complexTiledOrders, 48, 80, 96, 112, 144, 145, 160, 161, 256)
	}
	return warpOrders, blockOrders, tiledOrders
}

// withoutTiles returns a stream on which lu-block takes all that lu-warp cannot.
func withoutTiles(t testing.TB) *device.Stream { return dt.StreamFor(t, ptx.SM80) }

// eachKernel runs a test at orders that reach lu-warp, lu-block and lu-tiled in every type.
func eachKernel(t *testing.T, warpOrders []int, larger int, test func(s *device.Stream, n int)) {
	t.Helper()
	s := dt.Stream(t)
	for _, n := range append(warpOrders, larger) {
		test(s, n)
	}
	test(withoutTiles(t), larger)
}

// pastWarps returns an order that is too large for lu-warp.
func pastWarps[T dt.Number]() int { return lutest.ByType[T](75, 43) }

func TestSmallLUSizes(t *testing.T) {
	dt.Four(t, testSmallLUSizes[float32], testSmallLUSizes[float64], testSmallLUSizes[complex64], testSmallLUSizes[complex128])
}

func testSmallLUSizes[T dt.Number](t *testing.T) {
	warp, block, tiled := ordersOf[T]()
	checkSmallOrders[T](t, dt.Stream(t), slices.Concat(warp, tiled))
	checkSmallOrders[T](t, withoutTiles(t), slices.Concat(block, lutest.ByType[T](panelOrders, nil)))
	if s := dt.Stream(t); smalllu.HasTiled(s.Device().Info().Class()) {
		for i, z := range lutest.ByType[T]([][2]int{{257, 20}, {384, 35}, {20, 257}, {35, 384}}, [][2]int{{384, 18}, {18, 384}}) {
			checkSmallFactors[T](t, s, dt.Layouts[i%len(dt.Layouts)], 2, z[0], z[1])
		}
		const m, n = 384, 17 // ties between the first warps and the last
		sizes := make([]float64, m*n)
		for i := range m {
			sizes[i*n+i*7%n] = float64(1 + i/300)
		}
		a := lutest.Rotated[T](m, n, sizes)
		dt.WantClose(t, factorSmall(t, s, dt.Packed, m, n, a).piv, lutest.Pivots(m, n, a), 0)
	}
}

func checkSmallOrders[T dt.Number](t *testing.T, s *device.Stream, orders []int) {
	t.Helper()
	for i, n := range orders {
		layout := dt.Layouts[i%len(dt.Layouts)]
		checkSmallFactors[T](t, s, layout, raggedBatch(n), n, n)
		short := []int{1, (n + 1) / 2}[i%2]
		checkSmallFactors[T](t, s, layout, 1, n, short)
		checkSmallFactors[T](t, s, layout, 1, short, n)
	}
}

// Rows that are aligned and made of whole vectors move 16 bytes at a time.
func TestSmallLUVectors(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, z := range [][2]int{{3, 4}, {4, 4}, {7, 4}, {6, 6}, {8, 8}, {9, 12}, {16, 12}, {16, 16}} {
		checkSmallFactors[float32](t, s, dt.Packed, raggedBatch(z[0]), z[0], z[1])
		checkSmallFactors[float64](t, s, dt.Packed, raggedBatch(z[0]), z[0], z[1])
		checkSmallFactors[complex64](t, s, dt.Packed, raggedBatch(z[0]), z[0], z[1])
	}
}

func TestSmallLUTargets(t *testing.T) {
	t.Parallel()
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		checkSmallFactors[float32](t, s, dt.Padded, 9, 4, 4)
		checkSmallFactors[float64](t, s, dt.Padded, 1, 70, 67)
		checkSmallFactors[complex64](t, s, dt.Padded, 1, 43, 41)
	})
}

// hadamard returns a matrix of ±1 whose elimination is exact and full of ties,
// with its rows shuffled and scaled by powers of two so that swaps decide the ties.
func hadamard[T dt.Number](n int) []T {
	a := make([]float64, n*n)
	for i := range n {
		row := (5*i + 3) % n
		for j := range n {
			a[i*n+j] = float64(1 + i%3/2)
			for common := row & j; common != 0; common &= common - 1 {
				a[i*n+j] *= -1
			}
		}
	}
	return lutest.Rotated[T](n, n, a)
}

func TestSmallLUPivots(t *testing.T) {
	dt.Four(t, testSmallLUPivots[float32], testSmallLUPivots[float64], testSmallLUPivots[complex64], testSmallLUPivots[complex128])
}

func testSmallLUPivots[T dt.Number](t *testing.T) {
	eachKernel(t, lutest.ByType[T]([]int{4, 8, 16, 32, 64}, []int{4, 8, 16, 32}), lutest.ByType[T](128, 64), func(s *device.Stream, n int) {
		a := hadamard[T](n)
		dt.WantClose(t, factorSmall(t, s, dt.Packed, n, n, a).piv, lutest.Pivots(n, n, a), 0)
	})
	if dt.Large() {
		a := hadamard[T](256)
		dt.WantClose(t, factorSmall(t, dt.Stream(t), dt.Packed, 256, 256, a).piv, lutest.Pivots(256, 256, a), 0)
	}
	// The last bit decides, between neighbours and between rows in different warps.
	eachKernel(t, []int{4, 30}, pastWarps[T](), func(s *device.Stream, n int) {
		for _, rival := range []int{1, n - 1} {
			a := dt.Random[T](5, n*n)
			a[rival*n], a[(n-2)*n] = lutest.ByType[T](dt.As[T](3.0), dt.As[T](1-2i)), -dt.As[T](3+2*dt.Epsilon[T]())
			dt.WantClose(t, factorSmall(t, s, dt.Packed, n, n, a).piv[:1], []int32{int32(n - 2)}, 0)
		}
	})
}

func TestSmallLUSingular(t *testing.T) {
	dt.Four(t, testSmallLUSingular[float32], testSmallLUSingular[float64], testSmallLUSingular[complex64], testSmallLUSingular[complex128])
}

func testSmallLUSingular[T dt.Number](t *testing.T) {
	eachKernel(t, []int{4, 13}, pastWarps[T](), func(s *device.Stream, n int) {
		a := dt.Random[T](1, 3*n*n)
		for i := range n {
			a[i*n+n-3], a[i*n+n-1] = 0, 0
		}
		clear(a[2*n*n:])
		got := factorSmall(t, s, dt.Padded, n, n, a)
		dt.WantClose(t, got.info, []int32{int32(n - 2), 0, 1}, 0)
		dt.WantSmall(t, "factors", lutest.FactorError(n, n, a[:2*n*n], got.lu[:2*n*n], got.piv[:2*n]))
		dt.WantClose(t, got.lu[2*n*n:], a[2*n*n:], 0)
	})
}

func TestSmallLUExtremePivots(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	got := factorSmall(t, s, dt.Packed, 2, 2, []float32{1e-40, 2e-40, 0, 0})
	dt.WantClose(t, got.lu, []float32{1e-40, 2e-40, 0, 0}, 0)
	dt.WantClose(t, got.info, []int32{2}, 0)

	// The reciprocal of the first pivot overflows, and that of the second is subnormal.
	for _, scale := range []float64{math.SmallestNonzeroFloat64, 0x1p1021} {
		eachKernel(t, []int{2}, 70, func(s *device.Stream, n int) {
			a, want := make([]float64, n*n), make([]float64, n*n)
			for i := range n {
				a[i*n], want[i*n] = scale, -0.25
			}
			a[n], want[0] = -4*scale, -4*scale
			dt.WantClose(t, factorSmall(t, s, dt.Packed, n, n, a).lu, want, 0)
		})
	}
}

func TestSmallLUNotFinite(t *testing.T) {
	dt.Four(t, testSmallLUNotFinite[float32], testSmallLUNotFinite[float64], testSmallLUNotFinite[complex64], testSmallLUNotFinite[complex128])
}

func testSmallLUNotFinite[T dt.Number](t *testing.T) {
	nan := dt.As[T](cmplx.NaN())
	eachKernel(t, []int{3, 8, 21}, pastWarps[T](), func(s *device.Stream, n int) {
		size := n * n
		a := dt.Random[T](2, 4*size)
		want := factorSmall(t, s, dt.Packed, n, n, a)
		copy(a, slices.Repeat([]T{nan}, size))
		a[size+n], a[2*size+1] = nan, dt.As[T](math.Inf(1))
		got := factorSmall(t, s, dt.Packed, n, n, a)
		for i, p := range got.piv {
			if int(p) < i%n || int(p) >= n {
				t.Fatalf("n = %d: pivot %d is %d", n, i%n, p)
			}
		}
		dt.WantClose(t, []T{got.lu[size-1], got.lu[2*size-1]}, []T{nan, nan}, 0)
		dt.WantClose(t, got.lu[3*size:], want.lu[3*size:], 0)
	})
}

func TestSmallLURepeats(t *testing.T) {
	t.Parallel()
	s, times := dt.Stream(t), 2
	if dt.Large() {
		times = 100
	}
	for _, n := range []int{11, 70, 75} {
		a := dt.Random[float32](3, 2*n*n)
		first := factorSmall(t, s, dt.Packed, n, n, a)
		for range times - 1 {
			dt.WantClose(t, factorSmall(t, s, dt.Packed, n, n, a).lu, first.lu, 0)
		}
	}
}

func TestSmallLUManyMembers(t *testing.T) {
	dt.NeedLarge(t)
	t.Parallel()
	s := dt.Stream(t)
	for _, batch := range []int{65535, 65536, 65537, 1000000} {
		checkSmallFactors[float64](t, s, dt.Packed, batch, 3, 3)
	}
	checkSmallFactors[float32](t, s, dt.Packed, 65537, 65, 2)
	for _, n := range []int{64, 128, 256} {
		checkSmallFactors[float32](t, s, dt.Packed, 300, n, n/2+1)
	}
}

func TestSmallLUPast32Bits(t *testing.T) {
	dt.NeedLarge(t)
	t.Parallel()
	s := dt.Stream(t)
	for _, n := range []int{32, 128} {
		batch, data := 1<<31/(n*n)+1, dt.Random[float32](4, n*n)
		a, piv, info := dt.Must(device.New[float32](s, batch, n, n))(t), dt.Must(device.New[int32](s, batch, n, 1))(t), dt.Must(device.New[int32](s, batch, 1, 1))(t)
		one := dt.Must(device.Upload(s, data, n, n))(t)
		last := func() []float32 { return dt.Must(device.Download(s, a.Member(batch-1)))(t) }
		dt.Check(t, blas.Copy(s, one, a))
		dt.Check(t, getrfSmall(s, a, piv, info))
		dt.WantSmall(t, "factors", lutest.FactorError(n, n, data, last(), dt.Must(device.Download(s, piv.Member(batch-1)))(t)))
		dt.Check(t, Inv(s, one, a, info))
		dt.WantSmall(t, "inverse", lutest.InverseError(n, data, last()))
		dt.Check(t, a.Free())
	}
}
