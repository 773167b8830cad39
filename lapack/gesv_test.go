package lapack

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/lutest"
)

func runGesv[T dt.Number](t testing.TB, s *device.Stream, layout dt.Layout, batch, n, cols int, matrices, rhs []T) ([]T, smallFactors[T]) {
	t.Helper()
	a, b := dt.Place(t, s, layout, matrices, batch, n, n), dt.Place(t, s, layout, rhs, batch, n, cols)
	piv, info := placeUnset[int32](t, s, layout, batch, n, 1), placeUnset[int32](t, s, layout, batch, 1, 1)
	dt.Check(t, Gesv(s, a.Matrix, piv.Matrix, b.Matrix, info.Matrix))
	return b.Result(t), smallFactors[T]{a.Result(t), piv.Result(t), info.Result(t)}
}

func checkGesv[T dt.Number](t testing.TB, s *device.Stream, layout dt.Layout, batch, n, cols int) {
	t.Helper()
	a, b := dt.Random[T](uint64(n), batch*n*n), dt.Random[T](1000, batch*n*cols)
	x, got := runGesv(t, s, layout, batch, n, cols, a, b)
	what := fmt.Sprintf("%d×%d×%d %s, %d columns", batch, n, n, layout, cols)
	dt.WantSmall(t, what, lutest.SolveError(n, cols, a, x, b))
	dt.WantSmall(t, what+", factors", lutest.FactorError(n, n, a, got.lu, got.piv))
	dt.WantClose(t, got.info, make([]int32, batch), 0)
}

func TestGesv(t *testing.T) {
	dt.Four(t, testGesv[float32], testGesv[float64], testGesv[complex64], testGesv[complex128])
}

func testGesv[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	orders, _, _ := ordersOf[T]()
	for i, n := range orders {
		launches := s.Device().Stats().Launches
		checkGesv[T](t, s, dt.Layouts[i%len(dt.Layouts)], raggedBatch(n), n, []int{1, 2, smalllu.MaxColumns(launch.Card(s), device.TypeOf[T]())}[i%3])
		if launches = s.Device().Stats().Launches - launches; launches != 1 {
			t.Errorf("n = %d took %d launches", n, launches)
		}
	}
	checkGesv[T](t, s, dt.Padded, 3, 6, smalllu.MaxColumns(launch.Card(s), device.TypeOf[T]())+1)
	for _, n := range dt.Sizes(lutest.ByType[T]([]int{64, 65}, []int{41}), 700) {
		checkGesv[T](t, s, dt.Padded, 2, n, 2)
	}
	if dt.Large() {
		checkGesv[T](t, s, dt.Packed, 65537, 4, 1)
	}
}

func isFinite[T dt.Number](v T) bool { return v-v == 0 }

func TestGesvBadMembers(t *testing.T) {
	dt.Four(t, testGesvBadMembers[float32], testGesvBadMembers[float64], testGesvBadMembers[complex64], testGesvBadMembers[complex128])
}

func testGesvBadMembers[T dt.Number](t *testing.T) {
	a := []T{1, 2, 2, 4 /**/, 1, 1, 2, 1 /**/, 1, dt.As[T](math.NaN()), 0, 1}
	x, got := runGesv(t, dt.Stream(t), dt.Packed, 3, 2, 1, a, []T{1, 1, 3, 4, 1, 1})
	dt.WantClose(t, got.info, []int32{2, 0, 0}, 0)
	dt.WantClose(t, x[2:4], []T{1, 2}, 0)
	if slices.ContainsFunc(slices.Concat(x[:2], x[4:]), isFinite) {
		t.Errorf("members without a solution got %v and %v", x[:2], x[4:])
	}
}

func TestGesvEmpty(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	runGesv[float64](t, s, dt.Packed, 0, 3, 1, nil, nil)
	_, got := runGesv[float64](t, s, dt.Packed, 2, 0, 1, nil, nil)
	dt.WantClose(t, got.info, []int32{0, 0}, 0)
	_, got = runGesv(t, s, dt.Packed, 1, 2, 0, []float64{1, 2, 2, 4}, nil)
	dt.WantClose(t, got.lu, []float64{2, 4, 0.5, 0}, 0)
}

func TestGesvRefuses(t *testing.T) {
	t.Parallel()
	s, data := dt.Stream(t), dt.Random[float64](1, 12)
	wide, b := dt.Must(device.Upload(s, data, 3, 4))(t), dt.Must(device.Zeros[float64](s, 3))(t)
	a, piv, info := wide.Slice(0, 3, 0, 3), dt.Must(device.New[int32](s, 3))(t), dt.Must(device.New[int32](s, 1))(t)
	dt.WantError(t, Gesv(s, wide, piv, b, info), "lapack.Gesv", "a (3×4) is not square")
	dt.WantError(t, Gesv(s, a, piv.Slice(0, 2, 0, 1), b, info), "piv (2×1) must be 3×1")
	dt.WantError(t, Gesv(s, a, piv, b.Slice(0, 2, 0, 1), info), "b (2×1) must be 3×1")
	dt.WantError(t, Gesv(s, a, piv, wide.Col(2), info), "overlaps")
	dt.WantError(t, Gesv(s, a, piv, b, dt.Must(device.New[int32](s, 2))(t)), "different batch sizes")
	dt.WantClose(t, dt.Must(device.Download(s, wide))(t), data, 0)
}
