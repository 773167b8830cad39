package blas_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// reducer is a reduction, and the same on the host.
type reducer[T blas.Float] struct {
	name   string
	run    func(s *device.Stream, x, y, dst device.Matrix[T]) error
	start  float64
	step   func(sofar, x, y float64) float64
	finish func(float64) float64
}

func reducers[T blas.Float]() []reducer[T] {
	type matrix = device.Matrix[T]
	ofX := func(f func(*device.Stream, matrix, matrix) error) func(*device.Stream, matrix, matrix, matrix) error {
		return func(s *device.Stream, x, _, dst matrix) error { return f(s, x, dst) }
	}
	same := func(v float64) float64 { return v }
	return []reducer[T]{
		{"Sum", ofX(blas.Sum), 0, func(r, x, _ float64) float64 { return r + x }, same},
		{"SumAbs", ofX(blas.SumAbs), 0, func(r, x, _ float64) float64 { return r + math.Abs(x) }, same},
		{"Dot", blas.Dot[T], 0, func(r, x, y float64) float64 { return r + x*y }, same},
		{"Nrm2", ofX(blas.Nrm2), 0, func(r, x, _ float64) float64 { return r + x*x }, math.Sqrt},
		{"Max", ofX(blas.Max), math.Inf(-1), func(r, x, _ float64) float64 { return max(r, x) }, same},
		{"Min", ofX(blas.Min), math.Inf(1), func(r, x, _ float64) float64 { return min(r, x) }, same},
		{"MaxAbs", ofX(blas.MaxAbs), 0, func(r, x, _ float64) float64 { return max(r, math.Abs(x)) }, same},
	}
}

func (r reducer[T]) reference(in, out dt.Shape, x, y []T) []T {
	sofar := slices.Repeat([]float64{r.start}, out.Len())
	for n, to := range dt.Tabulate(in, func(member, i, j int) int32 { return int32(out.Index(member, i, j)) }).Data {
		sofar[to] = r.step(sofar[to], float64(x[n]), float64(y[n]))
	}
	return dt.Tabulate(out, func(member, i, j int) T { return T(r.finish(sofar[out.Index(member, i, j)])) }).Data
}

// smallIntegers returns numbers whose sums are exact in any order.
func smallIntegers[T blas.Float](seed uint64, e dt.Shape) []T {
	values := dt.Random[T](seed, e.Len())
	for i, v := range values {
		values[i] = T(math.Round(float64(v) * 40))
	}
	return values
}

func TestReductions(t *testing.T) { dt.Both(t, testReductions[float32], testReductions[float64]) }

func testReductions[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	shapes := dt.Sizes([]dt.Shape{{1, 1, 1}, {0, 2, 3}, {2, 0, 3}, {2, 3, 0}, {100, 3, 3}, {2, 9, 17}, {2, 33, 300}, {1, 2049, 1}, {1, 6000, 3}, {1, 1, 20001}, {1, 140, 520}},
		dt.Shape{1, 300, 700}, dt.Shape{2, 100003, 1})
	for n, e := range shapes {
		xs, ys := smallIntegers[T](1, e), smallIntegers[T](2, e)
		for l, layout := range dt.Layouts {
			x, y := placeAs(t, s, layout, e, xs), placeAs(t, s, dt.Layouts[l*n%5], e, ys)
			for o, r := range reducers[T]() {
				if e.Len() > 5000 && (o+n+l)%7 > 0 {
					continue // large cases take the operations in rotation
				}
				for _, out := range extents(e) {
					t.Run(fmt.Sprint(r.name, e, layout, out), func(t *testing.T) {
						dst, tolerance := placeStale[T](t, s, layout, out), 0.0
						if r.name == "Nrm2" {
							tolerance = 8 * dt.Epsilon[T]()
						}
						dt.Check(t, r.run(s, x.Matrix, y.Matrix, dst.Matrix))
						dt.WantClose(t, dst.Result(t), r.reference(e, out, xs, ys), tolerance)
					})
				}
			}
		}
	}
}

func TestReductionsKeepNaNAndInfToTheirMember(t *testing.T) {
	dt.Both(t, testReductionsOfNonFinite[float32], testReductionsOfNonFinite[float64])
}

func testReductionsOfNonFinite[T blas.Float](t *testing.T) {
	s := dt.Stream(t)
	for _, n := range []int{3, 700, 17000} {
		e := dt.Shape{4, n, 1}
		xs := smallIntegers[T](3, e)
		xs[0], xs[3*n-1], xs[3*n+1] = T(math.NaN()), T(math.NaN()), T(math.Inf(-1))
		xs[1] = T(math.Inf(1))
		x, dst := placeAs(t, s, dt.Packed, e, xs), dt.Must(device.New[T](s, 4))(t)
		for _, r := range reducers[T]() {
			dt.Check(t, r.run(s, x.Matrix, x.Matrix, dst))
			dt.WantClose(t, fetch(t, s, dst), r.reference(e, dt.Shape{4, 1, 1}, xs, xs), 4*dt.Epsilon[T]())
		}
	}
}

func TestNrm2AtEveryScale(t *testing.T) {
	dt.Both(t, func(t *testing.T) { testNrm2AtEveryScale[float32](t, -149, 123) },
		func(t *testing.T) { testNrm2AtEveryScale[float64](t, -1074, 1019) })
}

// Powers of two times (3, 4, 12), which has norm 13, straddle each boundary between the kernel's ranges.
func testNrm2AtEveryScale[T blas.Float](t *testing.T, lowest, highest int) {
	s, e := dt.Stream(t), dt.Shape{highest - lowest + 1, 3, 1}
	scaled := func(v float64, member int) T { return T(math.Ldexp(v, lowest+member)) }
	x := placeAs(t, s, dt.Packed, e, dt.Tabulate(e, func(member, i, _ int) T { return scaled([]float64{3, -4, 12}[i], member) }).Data)
	dst := dt.Must(device.New[T](s, e[0]))(t)
	dt.Check(t, blas.Nrm2(s, x.Matrix, dst))
	dt.WantClose(t, fetch(t, s, dst), dt.Tabulate(dt.Shape{e[0], 1, 1}, func(member, _, _ int) T { return scaled(13, member) }).Data, 0)

	for _, member := range []int{52, e[0] - 6} { // long enough to be reduced in parts
		long := dt.Must(device.Upload(s, []T{scaled(1, member)}))(t).Broadcast(256*256, 1)
		dt.Check(t, blas.Nrm2(s, long, dst.Row(0)))
		dt.WantClose(t, fetch(t, s, dst.Row(0)), []T{scaled(256, member)}, 8*dt.Epsilon[T]())
	}
}

func TestSumIsAccurateAndRepeatable(t *testing.T) {
	t.Parallel()
	s, n := dt.Stream(t), slices.Max(dt.Sizes([]int{20000}, 1<<24))
	values, exact := dt.Random[float32](4, n), 0.0
	for _, v := range values {
		exact += math.Abs(float64(v))
	}
	x, sums := dt.Must(device.Upload(s, values))(t), dt.Must(device.New[float32](s, 100))(t)
	for i := range sums.Rows() {
		dt.Check(t, blas.SumAbs(s, x, sums.Row(i)))
	}
	got := fetch(t, s, sums)
	dt.WantClose(t, got[:1], []float32{float32(exact)}, 4*dt.Epsilon[float32]())
	dt.WantClose(t, got, slices.Repeat(got[:1], len(got)), 0)
}

func TestDotSharesABatchOfOne(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	x, y := dt.Must(device.Upload(s, []float64{1, 10}))(t), dt.Must(device.Upload(s, []float64{1, 2, 3, 4}, 2, 2, 1))(t)
	dst := dt.Must(device.New[float64](s, 2))(t)
	dt.Check(t, blas.Dot(s, x, y, dst))
	dt.WantClose(t, fetch(t, s, dst), []float64{21, 43}, 0)
}
