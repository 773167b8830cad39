package sparse

import (
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestSpMV(t *testing.T) { dt.Both(t, testSpMV[float32], testSpMV[float64]) }

func testSpMV[T Float](t *testing.T) {
	s := stream(t)
	matrices := []host{make(host, 3), grid(17, 19), arrow(1100), scattered(300, func(int) int { return 12 }), scattered(400, func(i int) int { return i })[370:]}
	if dt.Large() {
		matrices = append(matrices, arrow(100_000), scattered(50_000, func(i int) int { return i % 60 }))
	}
	for _, h := range matrices {
		cols := len(h) + 370
		a := put[T](t, s, h, cols)
		for trans, op := range map[Transpose]host{NoTrans: h, Trans: h.transposed(cols)} {
			x := dt.Random[T](1, len(h)+cols-len(op))
			y := dt.Must(device.Upload(s, slices.Repeat([]T{T(math.NaN())}, len(op))))(t)
			dt.Check(t, SpMV(s, trans, 1, a, dt.Must(device.Upload(s, x))(t), 0, y))
			wantProduct(t, op, x, dt.Must(device.Download(s, y))(t), 1, 1)
		}
	}
}

func TestSpMVScalesAndViews(t *testing.T) {
	dt.Both(t, testSpMVScalesAndViews[float32], testSpMVScalesAndViews[float64])
}

func testSpMVScalesAndViews[T Float](t *testing.T) {
	s := stream(t)
	a := put[T](t, s, host{{{0, 1}, {2, 2}}, {{1, -3}}}, 3)
	for _, layout := range dt.Layouts {
		x := dt.Place(t, s, layout, []T{1, 2, 3, 4, 5, 6}, 1, 3, 2)
		y := dt.Place(t, s, layout, []T{1, 2, 3, 4, 5, 6, 7, 8}, 2, 2, 2)
		dt.Check(t, SpMV(s, NoTrans, 2, a, x.Matrix, -1, y.Matrix))
		dt.WantClose(t, y.Result(t), []T{21, 26, -21, -28, 17, 22, -25, -32}, 0)
	}

	nan, y := dt.Must(device.Upload(s, slices.Repeat([]T{T(math.NaN())}, 3)))(t), dt.Must(device.Upload(s, []T{1, 2}))(t)
	dt.Check(t, SpMV(s, NoTrans, 0, a, nan, 3, y))
	dt.WantClose(t, dt.Must(device.Download(s, y))(t), []T{3, 6}, 0)
	dt.Check(t, SpMV(s, NoTrans, 1, put[T](t, s, make(host, 2), 0), nan.Slice(0, 0, 0, 1), 2, y))
	dt.WantClose(t, dt.Must(device.Download(s, y))(t), []T{6, 12}, 0)

	for _, count := range dt.Sizes([]int{0, 3}, 65535, 65536, 65537, 1_000_000) {
		x, y := dt.Must(device.Upload(s, slices.Repeat([]T{1, 3, 5}, count), count, 3, 1))(t), dt.Must(device.Zeros[T](s, count, 2, 1))(t)
		dt.Check(t, SpMV(s, NoTrans, 1, a, x, 0, y))
		dt.Check(t, SpMV(s, NoTrans, 1, a, x.Reshape(count, 3).T(), 1, y.Reshape(count, 2).T()))
		dt.WantClose(t, dt.Must(device.Download(s, y))(t), slices.Repeat([]T{22, -18}, count), 0)
	}
}

func TestSpMVErrors(t *testing.T) {
	t.Parallel()
	s := stream(t)
	a, v := put[float64](t, s, offsets(2, 1), 3), dt.Must(device.Zeros[float64](s, 5))(t)
	x, y := v.Slice(0, 3, 0, 1), v.Slice(3, 5, 0, 1)
	dt.WantError(t, SpMV(s, Trans, 1, a, x, 0, y), "sparse.SpMV", "the transpose of a (3×2)", "x (3×1)", "y (2×1)")
	dt.WantError(t, SpMV(s, NoTrans, 1, a, x.Broadcast(3, 2), 0, y), "x (3×2)")
	dt.WantError(t, SpMV(s, NoTrans, 1, a, x, 0, v.Slice(2, 4, 0, 1)), "overlaps x")
	dt.WantError(t, SpMV(s, NoTrans, 1, a, x, 0, a.Values().Slice(0, 2, 0, 1)), "overlaps a's values")
	dt.WantError(t, SpMV(s, 'x', 1, a, x, 0, y), "trans")
	dt.WantError(t, SpMV(s, NoTrans, 1, nil, x, 0, y), "a is nil")
}
