package blas_test

import (
	"math"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// extents returns the shapes of a reduction's results for each member, row and column.
func extents(e dt.Shape) []dt.Shape {
	return []dt.Shape{{e[0], 1, 1}, {e[0], e[1], 1}, {e[0], 1, e[2]}}
}

// argMaxOnHost follows NumPy: the first NaN, or else the first of the greatest. sign -1 finds the least.
func argMaxOnHost[T blas.Float](x dt.Host[T], out dt.Shape, sign float64) []int32 {
	found, best, seen := make([]int32, out.Len()), make([]float64, out.Len()), make([]int32, out.Len())
	for n, to := range dt.Tabulate(x.Shape, func(member, i, j int) int32 { return int32(out.Index(member, i, j)) }).Data {
		if v := sign * float64(x.Data[n]); seen[to] == 0 || v > best[to] || math.IsNaN(v) && !math.IsNaN(best[to]) {
			found[to], best[to] = seen[to], v
		}
		seen[to]++
	}
	return found
}

func TestArgMax(t *testing.T) { dt.Both(t, testArgMax[float32], testArgMax[float64]) }

func testArgMax[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	shapes := dt.Sizes([]dt.Shape{{1, 1, 1}, {0, 2, 3}, {40, 3, 3}, {2, 9, 17}, {2, 70, 5}, {1, 2, 17000}}, dt.Shape{3, 3000, 700}, dt.Shape{65537, 2, 5})
	for n, e := range shapes {
		for l, layout := range dt.Layouts {
			x := dt.Host[T]{Shape: e, Data: smallIntegers[T](uint64(l), e)} // with many ties
			for i := e.Len() * 2 / 3; i < e.Len() && l%2 == 1; i += 7 {
				x.Data[i] = T(math.NaN())
			}
			placed, find, sign := placeAs(t, s, layout, e, x.Data), blas.ArgMax[T], 1.0
			if (n+l/2)%2 == 1 {
				find, sign = blas.ArgMin[T], -1
			}
			for o, out := range extents(e) {
				if e.Len() > 5000 && o == 2 && !dt.OnGPU() {
					continue
				}
				dst := placeStale[int32](t, s, layout, out)
				dt.Check(t, find(s, placed.Matrix, dst.Matrix))
				dt.WantClose(t, dst.Result(t), argMaxOnHost(x, out, sign), 0)
			}
		}
	}
}

func TestIamax(t *testing.T) {
	dt.Four(t, testIamax[float32], testIamax[float64], testIamax[complex64], testIamax[complex128])
}

func testIamax[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for n, e := range []dt.Shape{{1, 1, 1}, {40, 3, 3}, {2, 70, 5}, {1, 2, 17000}} {
		x := smallIntegers[T](1, e)
		clear(x[:e[2]]) // the first of zeros wins too
		if n == 2 {
			x[400] = dt.As[T](math.NaN())
		}
		sizes := dt.Tabulate(e, func(m, i, j int) float64 { return abs1(dt.As[complex128](x[e.Index(m, i, j)])) })
		placed := placeAs(t, s, dt.Layouts[n], e, x)
		for _, out := range extents(e) {
			if out.Len() < 5000 {
				dst := placeStale[int32](t, s, dt.Layouts[n], out)
				dt.Check(t, blas.Iamax(s, placed.Matrix, dst.Matrix))
				dt.WantClose(t, dst.Result(t), argMaxOnHost(sizes, out, 1), 0)
			}
		}
	}
}

func TestArgMaxOfInfinitiesAndOfNothing(t *testing.T) {
	s := dt.Stream(t)
	x, dst := dt.Must(device.Upload(s, []float64{math.Inf(-1), math.Inf(-1), math.Inf(-1)}))(t), dt.Must(device.New[int32](s, 1))(t)
	dt.Check(t, blas.ArgMax(s, x, dst))
	dt.WantClose(t, dt.Must(device.Download(s, dst))(t), []int32{0}, 0)
	dt.WantError(t, blas.ArgMax(s, x.Slice(0, 0, 0, 1), dst), "x (0×1) has no elements")
	dt.WantError(t, blas.ArgMin(s, x.Row(0).Broadcast(1<<16, 1<<15), dst), "more elements than an int32")
}

func TestMean(t *testing.T) {
	s := dt.Stream(t)
	x := dt.Must(device.Upload(s, []float64{1, 2, 3, 4, 5, 9, 0, 0, 0, 6, 6, 6}, 2, 2, 3))(t)
	for _, c := range []struct {
		x     device.Matrix[float64]
		shape []int
		want  []float64
	}{
		{x, []int{2, 1, 1}, []float64{4, 3}},
		{x, []int{2}, []float64{4, 3}},
		{x, []int{2, 2, 1}, []float64{2, 6, 0, 6}},
		{x, []int{2, 1, 3}, []float64{2.5, 3.5, 6, 3, 3, 3}},
		{x.Member(0), []int{2}, []float64{2, 6}},
		{x.Member(0), []int{3, 1, 1}, []float64{4, 4, 4}},
		{x.Member(0).Slice(0, 1, 0, 1).Broadcast(49), []int{1}, []float64{1}}, // 49·(1/49) is not 1
		{x.Member(0).Slice(0, 0, 0, 3), []int{1}, []float64{math.NaN()}},
	} {
		dst := dt.Must(device.New[float64](s, c.shape...))(t)
		dt.Check(t, blas.Mean(s, c.x, dst))
		dt.WantClose(t, dt.Must(device.Download(s, dst))(t), c.want, 0)
	}
}
