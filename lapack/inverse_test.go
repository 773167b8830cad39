package lapack

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/internal/tuning"
)

// runInverse also checks that the input is left alone.
func runInverse[T dt.Number](t testing.TB, s *device.Stream, layout dt.Layout, batch, n int, data []T) (inverses []T, status []int32) {
	t.Helper()
	a, inv, info := dt.Place(t, s, layout, data, batch, n, n), placeUnset[T](t, s, layout, batch, n, n), placeUnset[int32](t, s, layout, batch, 1, 1)
	dt.Check(t, Inv(s, a.Matrix, inv.Matrix, info.Matrix))
	dt.WantClose(t, a.Result(t), data, 0)
	return inv.Result(t), info.Result(t)
}

func checkInverse[T dt.Number](t testing.TB, s *device.Stream, layout dt.Layout, batch, n int) {
	t.Helper()
	a := dt.Random[T](uint64(n), batch*n*n)
	x, info := runInverse(t, s, layout, batch, n, a)
	dt.WantSmall(t, fmt.Sprintf("%d×%d×%d %s", batch, n, n, layout), lutest.InverseError(n, a, x))
	dt.WantClose(t, info, make([]int32, batch), 0)
}

func TestInverse(t *testing.T) {
	dt.Four(t, testInverse[float32], testInverse[float64], testInverse[complex64], testInverse[complex128])
}

func testInverse[T dt.Number](t *testing.T) {
	s, old := dt.Stream(t), withoutTiles(t)
	warp, block, tiled := ordersOf[T]()
	for i, n := range slices.Concat(warp, tiled[:min(len(tiled), 12)]) { // alone, what does not fit on the chip goes through Getri
		checkInverse[T](t, s, dt.Layouts[i%len(dt.Layouts)], raggedBatch(n), n)
	}
	for i, n := range block {
		checkInverse[T](t, old, dt.Layouts[i%len(dt.Layouts)], raggedBatch(n), n)
	}
	for _, n := range []int{4, 6, 8, 12, 16} {
		checkInverse[T](t, s, dt.Packed, raggedBatch(n), n)
	}
	if dt.Large() {
		checkInverse[T](t, s, dt.Packed, 20, 257)
		checkInverse[T](t, s, dt.Packed, 65537, 3)
	}
}

func TestInverseByPanels(t *testing.T) {
	dt.Both(t, testInverseByPanels[float32], testInverseByPanels[float64])
}

func testInverseByPanels[T dt.Number](t *testing.T) {
	s := withoutTiles(t)
	for i, n := range panelOrders {
		data, layout := dt.Random[T](uint64(n), n*n), dt.Layouts[i%len(dt.Layouts)]
		a, info := dt.Place(t, s, layout, data, 1, n, n), placeUnset[int32](t, s, layout, 1, 1, 1)
		dt.Check(t, inverseSmall(s, a.Matrix, a.Matrix, info.Matrix))
		dt.WantSmall(t, fmt.Sprintf("%d×%d %s", n, n, layout), lutest.InverseError(n, data, a.Result(t)))
		dt.WantClose(t, info.Result(t), []int32{0}, 0)
	}
	if dt.Large() {
		checkInverse[T](t, s, dt.Padded, 20, 200)
	}
}

func TestInverseByTriangles(t *testing.T) {
	dt.Four(t, testInverseByTriangles[float32], testInverseByTriangles[float64], testInverseByTriangles[complex64], testInverseByTriangles[complex128])
}

// Getri goes this way only for sizes that would take the emulator too long. The last member has a pivot that has overflowed.
func testInverseByTriangles[T dt.Number](t *testing.T) {
	const batch, n, leaf = 3, 21, 8
	s, a := dt.Stream(t), dt.RandomHost[T](1, dt.Shape{batch, n, n})
	lu, piv := lutest.Factor(a)
	lu.Member(batch - 1)[5*n+5] = dt.As[T](math.Inf(1))
	for _, layout := range []dt.Layout{dt.Padded, dt.ColumnMajor} {
		inv := placeUnset[T](t, s, layout, batch, n, n)
		dt.Check(t, invertTriangles(s, dt.PlaceAll(t, s, layout, lu)[0], dt.PlaceAll(t, s, layout, piv)[0], inv.Matrix, leaf))
		x, sound := inv.Result(t), (batch-1)*n*n
		dt.WantSmall(t, layout.String(), lutest.InverseError(n, a.Data[:sound], x[:sound]))
		if slices.ContainsFunc(x[sound+5*n:][:n], isFinite) {
			t.Errorf("the row of an infinite pivot is %v", x[sound+5*n:][:n])
		}
	}
}

func TestInverseTargets(t *testing.T) {
	t.Parallel()
	dt.EachTarget(t, func(t *testing.T, s *device.Stream) {
		checkInverse[float64](t, s, dt.Padded, 2, 50)
		checkInverse[float32](t, s, dt.Padded, 1, 67)
		checkInverse[float32](t, s, dt.Padded, 1, 131)
	})
}

// The left residual is the one that LAPACK's tests hold its inverse to.
func TestInverseIllConditioned(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, n := range []int{6, 10, 60} {
		a := make([]float64, n*n)
		for i := range a {
			a[i] = 1 / float64(i/n+i%n+1)
		}
		x, _ := runInverse(t, s, dt.Packed, 1, n, a)
		dt.WantSmall(t, fmt.Sprint("Hilbert matrix of order ", n), lutest.InverseError(n, x, a))
	}
}

func TestInverseBadMembers(t *testing.T) {
	dt.Four(t, testInverseBadMembers[float32], testInverseBadMembers[float64], testInverseBadMembers[complex64], testInverseBadMembers[complex128])
}

func testInverseBadMembers[T dt.Number](t *testing.T) {
	s, nan := dt.Stream(t), dt.As[T](cmplx.NaN())
	x, info := runInverse(t, s, dt.Packed, 3, 2, []T{1, 0, 0, 1 /**/, 1, 2, 2, 4 /**/, 2, 1, 1, 1})
	dt.WantClose(t, x, []T{1, 0, 0, 1 /**/, nan, nan, nan, nan /**/, 1, -1, -1, 2}, 0)
	dt.WantClose(t, info, []int32{0, 2, 0}, 0)

	batch := max(4, s.Device().Info().Multiprocessors/8) // fewer of the largest would go through Getri
	eachKernel(t, lutest.ByType[T]([]int{7, 66}, []int{7}), lutest.ByType[T](130, 43), func(s *device.Stream, n int) {
		size := n * n
		a := dt.Random[T](1, batch*size)
		want, _ := runInverse(t, s, dt.Packed, batch, n, a)
		for i := range n {
			a[i*n+3], a[i*n+5] = 0, 0
		}
		a[size+9], a[2*size+9] = nan, dt.As[T](math.Inf(-1))
		x, info := runInverse(t, s, dt.Packed, batch, n, a)
		dt.WantClose(t, info, append([]int32{4}, make([]int32, batch-1)...), 0)
		dt.WantClose(t, x[:2*size], slices.Repeat([]T{nan}, 2*size), 0)
		dt.WantClose(t, x[3*size:], want[3*size:], 0)
	})
}

func TestInverseScales(t *testing.T) {
	t.Parallel()
	for _, c := range []float32{0x1p-120, 0x1p120} {
		x, _ := runInverse(t, dt.Stream(t), dt.Packed, 1, 2, []float32{c, c, 2 * c, c})
		dt.WantClose(t, x, []float32{-1 / c, 1 / c, 2 / c, -1 / c}, 0)
	}
}

func TestInverseOverflowingPivot(t *testing.T) {
	t.Parallel()
	for _, n := range []int{2, 75, 230} { // one matrix of 230 goes through Getri
		a := make([]float32, n*n)
		for i := range n {
			a[i*n+i] = 3e38
		}
		a[1], a[n] = 3e38, -3e38
		if x, _ := runInverse(t, dt.Stream(t), dt.Packed, 1, n, a); !math.IsNaN(float64(x[n])) {
			t.Errorf("n = %d: the row of an infinite pivot starts with %g, want NaN", n, x[n])
		}
	}
}

func TestInverseInPlaceAndBroadcast(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, n := range []int{5, 50, 129} {
		data, info := dt.Random[float64](2, n*n), dt.Must(device.New[int32](s, 2))(t)
		a, twice := dt.Place(t, s, dt.Padded, data, 1, n, n), placeUnset[float64](t, s, dt.Packed, 2, n, n)
		dt.Check(t, Inv(s, a.Matrix, twice.Matrix, info))
		dt.WantSmall(t, "broadcast", lutest.InverseError(n, slices.Repeat(data, 2), twice.Result(t)))
		dt.Check(t, Inv(s, a.Matrix, a.Matrix, info.Row(0)))
		dt.WantSmall(t, "in place", lutest.InverseError(n, data, a.Result(t)))
	}
}

func TestInverseEmpty(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	runInverse[float32](t, s, dt.Packed, 0, 3, nil)
	_, info := runInverse[float32](t, s, dt.Packed, 2, 0, nil)
	dt.WantClose(t, info, []int32{0, 0}, 0)
}

func TestInverseRefuses(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	wide, info := dt.Must(device.Zeros[float64](s, 3, 4))(t), dt.Must(device.New[int32](s, 2))(t)
	a, inv := wide.Slice(0, 3, 0, 3), dt.Must(device.New[float64](s, 3, 3))(t)
	dt.WantError(t, Inv(s, wide, inv, info.Row(0)), "lapack.Inv", "a (3×4) is not square")
	dt.WantError(t, Inv(s, a, inv.Slice(0, 2, 0, 2), info.Row(0)), "inv (2×2) must be 3×3")
	dt.WantError(t, Inv(s, a, a.T(), info.Row(0)), "overlaps")
	dt.WantError(t, Inv(s, a, inv, info), "different batch sizes")
}

func TestInverseBordered(t *testing.T) {
	dt.NeedTime(t)
	dt.Four(t, testInverseBordered[float32], testInverseBordered[float64], testInverseBordered[complex64], testInverseBordered[complex128])
}

func testInverseBordered[T dt.Number](t *testing.T) {
	mostBordered := tuning.SmallLU.H100.BorderedOrder.Of(device.TypeOf[T]())
	s := dt.SmallStream(t)
	first := smallLU(s, smalllu.Invert, device.Matrix[T]{}).MaxOrder() + 1
	for i, n := range dt.Sizes([]int{first}, first+7, first+8, (first+mostBordered)/2, mostBordered, mostBordered+1) {
		checkInverse[T](t, s, dt.Layouts[i%len(dt.Layouts)], s.Device().Info().Multiprocessors, n)
	}
}

// The members are ill-conditioned, singular in the border, singular in the corner, and overflowing in the border.
func TestInverseBorderedBadMembers(t *testing.T) {
	dt.NeedTime(t)
	t.Parallel()
	const n, size = 257, 257 * 257
	s := dt.SmallStream(t)
	batch := max(4, s.Device().Info().Multiprocessors) // fewer would leave no corner
	data := dt.Random[float32](6, batch*size)
	for i := range n {
		for j := range n {
			data[i*n+j] = 1/float32(i+j+1) + 1e-6*data[i*n+j]
		}
		data[size+i*n+2], data[2*size+i*n+200] = 0, 0
	}
	copy(data[3*size:], []float32{3e38, 3e38})
	copy(data[3*size+n:], []float32{-3e38, 3e38})
	a, info := dt.Place(t, s, dt.Padded, data, batch, n, n), placeUnset[int32](t, s, dt.Padded, batch, 1, 1)
	dt.Check(t, inverseBordered(s, a.Matrix, a.Matrix, info.Matrix))
	x := a.Result(t)
	dt.WantClose(t, info.Result(t)[:4], []int32{0, 3, 201, 0}, 0)
	dt.WantSmall(t, "left residual", lutest.InverseError(n, x[:size], data[:size]))
	dt.WantSmall(t, "right residual", lutest.InverseError(n, data[:size], x[:size]))
	if isFinite(x[size]) || isFinite(x[2*size]) || isFinite(x[3*size+n]) {
		t.Errorf("members without an inverse have %g, %g and %g", x[size], x[2*size], x[3*size+n])
	}
}
