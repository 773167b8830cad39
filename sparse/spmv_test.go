package sparse

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestSpMV(t *testing.T) {
	dt.Four(t, testSpMV[float32], testSpMV[float64], testSpMV[complex64], testSpMV[complex128])
}

// withLengths has rows of those lengths, whose columns start at the row's number.
func withLengths(lengths ...int) host {
	h, values := make(host, len(lengths)), dt.Random[complex128](1, 101)
	for i, length := range lengths {
		for k := range length {
			h[i] = append(h[i], entry{i%100 + k, values[(i+k)%len(values)]})
		}
	}
	return h
}

func testSpMV[T Number](t *testing.T) {
	s := stream(t)
	matrices := []host{
		make(host, 3), make(host, 2000), grid(17, 39), scattered(300, func(int) int { return 12 }), scattered(400, func(i int) int { return i })[370:],
		withLengths(1758, 256, 257), withLengths(2015), withLengths(2016), // the longest rows that are not split, and the shortest that is
		withLengths(slices.Concat([]int{0, 5500, 3, 0, 1900, 200}, slices.Repeat([]int{1, 0, 2}, 100), []int{70, 129, 1500})...),
	}
	if dt.Large() {
		matrices = append(matrices, arrow(600_000), scattered(50_000, func(i int) int { return i % 60 }), scattered(20_000, func(i int) int { return 4 + 20_000/(i%3000+2) }))
	}
	for i, h := range matrices {
		cols := 2
		for _, row := range h {
			for _, e := range row {
				cols = max(cols, e.col+2)
			}
		}
		a := put[T](t, s, h, cols)
		for _, c := range []struct {
			trans Transpose
			cols  int
		}{{NoTrans, 1}, {NoTrans, []int{2, 4, 5}[i%3]}, {NoTrans, 4}, {[]Transpose{Trans, ConjTrans}[i%2], 1}} {
			op := h.op(c.trans, cols)
			x := dt.Random[T](1, (len(h)+cols-len(op))*c.cols)
			y := dt.Must(device.Upload(s, slices.Repeat([]T{dt.As[T](math.NaN())}, len(op)*c.cols), len(op), c.cols))(t)
			dt.Check(t, SpMV(s, c.trans, 1, a, dt.Must(device.Upload(s, x, len(x)/c.cols, c.cols))(t), 0, y))
			wantProduct(t, op, x, dt.Must(device.Download(s, y))(t), 1, c.cols)
		}
	}
}

// Products read two bytes of a column if that is near enough to the diagonal, and otherwise four.
func TestSpMVReachesFarColumns(t *testing.T) {
	t.Parallel()
	s := stream(t)
	for _, far := range []int{31_007, 31_008, 32_768, 70_001} {
		h, want := make(host, 1801), make([]float32, 1801)
		cols := far + len(h)
		x := dt.Must(device.New[float32](s, cols))(t)
		for i, row := range []int{0, 1755, 1756, 1800} {
			h[row], want[row] = []entry{{row + far, 2}}, float32(2*i+2)
			dt.Check(t, device.UploadTo(s, []float32{float32(i + 1)}, x.Row(row+far)))
		}
		a, y := put[float32](t, s, h, cols), dt.Must(device.New[float32](s, len(h)))(t)
		dt.Check(t, a.Apply(s, x, y))
		dt.WantClose(t, dt.Must(device.Download(s, y))(t), want, 0)
		dt.Check(t, SpMV(s, Trans, 1, a, y, 0, x))
		wantProduct(t, h.transposed(cols), want, dt.Must(device.Download(s, x))(t), 1, 1)
	}
}

func TestSpMVSplitsRowsForEveryMemberAndColumn(t *testing.T) {
	t.Parallel()
	const n, batch = 2300, 2
	s, h := stream(t), withLengths(2, 2100, 1)
	a := put[complex64](t, s, h.transposed(n), len(h))
	op := fetch(t, s, a).op(ConjTrans, len(h))
	for layout, cols := range map[dt.Layout]int{dt.Padded: 33, dt.ColumnMajor: 5, dt.Reversed: 1} {
		values := dt.Random[complex64](1, batch*n*cols)
		x, y := dt.Place(t, s, layout, values, batch, n, cols), dt.Place(t, s, layout, dt.Random[complex64](2, batch*len(h)*cols), batch, len(h), cols)
		dt.Check(t, errors.Join(SpMV(s, ConjTrans, 2, a, x.Matrix, 0, y.Matrix), SpMV(s, ConjTrans, 0, a, x.Matrix, 0.5, y.Matrix)))
		wantProduct(t, op, values, y.Result(t), batch, cols)
	}
}

func TestSpMVScalesAndViews(t *testing.T) {
	dt.Four(t, testSpMVScalesAndViews[float32], testSpMVScalesAndViews[float64], testSpMVScalesAndViews[complex64], testSpMVScalesAndViews[complex128])
}

func testSpMVScalesAndViews[T Number](t *testing.T) {
	s := stream(t)
	a := put[T](t, s, host{{{0, 1}, {2, 2}}, {{1, -3}}}, 3)
	for _, layout := range dt.Layouts {
		x := dt.Place(t, s, layout, []T{1, 2, 3, 4, 5, 6}, 1, 3, 2)
		y := dt.Place(t, s, layout, []T{1, 2, 3, 4, 5, 6, 7, 8}, 2, 2, 2)
		dt.Check(t, SpMV(s, NoTrans, 2, a, x.Matrix, -1, y.Matrix))
		dt.WantClose(t, y.Result(t), []T{21, 26, -21, -28, 17, 22, -25, -32}, 0)
	}

	nan, y := dt.Must(device.Upload(s, slices.Repeat([]T{dt.As[T](math.NaN())}, 3)))(t), dt.Must(device.Upload(s, []T{1, 2}))(t)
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
