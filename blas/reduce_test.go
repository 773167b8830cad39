package blas_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// reducer is a reduction, and the same on the host.
type reducer[T blas.Number] struct {
	name   string
	run    func(s *device.Stream, x, y, dst device.Matrix[T]) error
	start  complex128
	step   func(sofar, x, y complex128) complex128
	finish func(complex128) complex128
	rounds bool // even on small integers
}

func ofX[T blas.Number](f func(s *device.Stream, x, dst device.Matrix[T]) error) func(s *device.Stream, x, _, dst device.Matrix[T]) error {
	return func(s *device.Stream, x, _, dst device.Matrix[T]) error { return f(s, x, dst) }
}

func same(v complex128) complex128 { return v }

// realStep makes a reducer's step of one whose results are real.
func realStep(step func(sofar float64, x complex128) float64) func(sofar, x, _ complex128) complex128 {
	return func(sofar, x, _ complex128) complex128 { return complex(step(real(sofar), x), 0) }
}

// productIn returns x·y, with no NaN from the imaginary parts of real numbers.
func productIn[T blas.Number](x, y complex128) complex128 {
	return dt.As[complex128](dt.As[T](x) * dt.As[T](y))
}

func abs1(x complex128) float64 { return math.Abs(real(x)) + math.Abs(imag(x)) }

func reducers[T blas.Number]() []reducer[T] {
	all := []reducer[T]{
		{"Sum", ofX(blas.Sum[T]), 0, func(r, x, _ complex128) complex128 { return r + x }, same, false},
		{"SumAbs", ofX(blas.SumAbs[T]), 0, realStep(func(r float64, x complex128) float64 { return r + abs1(x) }), same, false},
		{"Dot", blas.Dot[T], 0, func(r, x, y complex128) complex128 { return r + productIn[T](x, y) }, same, false},
		{"Dotc", blas.Dotc[T], 0, func(r, x, y complex128) complex128 { return r + productIn[T](cmplx.Conj(x), y) }, same, false},
		{"Nrm2", ofX(blas.Nrm2[T]), 0, realStep(func(r float64, x complex128) float64 { return r + real(x)*real(x) + imag(x)*imag(x) }),
			func(r complex128) complex128 { return complex(math.Sqrt(real(r)), 0) }, true},
		{"MaxAbs", ofX(blas.MaxAbs[T]), 0, realStep(func(r float64, x complex128) float64 { return max(r, cmplx.Abs(x)) }), same, dt.IsComplex[T]()},
	}
	for _, ordered := range []any{orderedReducers[float32](), orderedReducers[float64]()} {
		ofT, _ := ordered.([]reducer[T])
		all = append(all, ofT...)
	}
	return all
}

func orderedReducers[T blas.Float]() []reducer[T] {
	return []reducer[T]{
		{"Max", ofX(blas.Max[T]), complex(math.Inf(-1), 0), realStep(func(r float64, x complex128) float64 { return max(r, real(x)) }), same, false},
		{"Min", ofX(blas.Min[T]), complex(math.Inf(1), 0), realStep(func(r float64, x complex128) float64 { return min(r, real(x)) }), same, false},
	}
}

func (r reducer[T]) reference(in, out dt.Shape, x, y []T) []T {
	sofar := slices.Repeat([]complex128{r.start}, out.Len())
	for n, to := range dt.Tabulate(in, func(member, i, j int) int32 { return int32(out.Index(member, i, j)) }).Data {
		sofar[to] = r.step(sofar[to], dt.As[complex128](x[n]), dt.As[complex128](y[n]))
	}
	return dt.Tabulate(out, func(member, i, j int) T { return dt.As[T](r.finish(sofar[out.Index(member, i, j)])) }).Data
}

// takesTurn deals cases out to the two precisions, which share their code. A GPU has time for all.
func takesTurn[T device.Scalar](n int) bool {
	return dt.OnGPU() || n%2 == 0 == device.TypeOf[T]().IsDouble()
}

// smallIntegers returns numbers whose sums are exact in any order.
func smallIntegers[T blas.Number](seed uint64, e dt.Shape) []T {
	values := dt.Random[T](seed, e.Len())
	for i, v := range values {
		z := dt.As[complex128](v)
		values[i] = dt.As[T](complex(math.Round(real(z)*40), math.Round(imag(z)*40)))
	}
	return values
}

func TestReductions(t *testing.T) {
	dt.Four(t, testReductions[float32], testReductions[float64], testReductions[complex64], testReductions[complex128])
}

func testReductions[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	shapes := dt.Sizes([]dt.Shape{{1, 1, 1}, {0, 2, 3}, {2, 0, 3}, {2, 3, 0}, {100, 3, 3}, {2, 9, 17}, {2, 33, 300}, {1, 2049, 1}, {1, 6000, 3}, {1, 1, 20001}, {1, 140, 520}},
		dt.Shape{1, 300, 700}, dt.Shape{2, 100003, 1})
	for n, e := range shapes {
		xs, ys := smallIntegers[T](1, e), smallIntegers[T](2, e)
		for l, layout := range dt.Layouts {
			x, y := placeAs(t, s, layout, e, xs), placeAs(t, s, dt.Layouts[l*n%5], e, ys)
			for o, r := range reducers[T]() {
				if e.Len() > 5000 && (o+n+l)%7 > 0 || !takesTurn[T](o+n+l) && e.Len() < 5000 {
					continue // large cases take the operations in rotation, and small ones the precisions
				}
				for _, out := range extents(e) {
					t.Run(fmt.Sprint(r.name, e, layout, out), func(t *testing.T) {
						dst, tolerance := placeStale[T](t, s, layout, out), 0.0
						if r.rounds {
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
	dt.Four(t, testReductionsOfNonFinite[float32], testReductionsOfNonFinite[float64], testReductionsOfNonFinite[complex64], testReductionsOfNonFinite[complex128])
}

func testReductionsOfNonFinite[T blas.Number](t *testing.T) {
	s := dt.Stream(t)
	for _, n := range []int{3, 700, 17000} {
		e := dt.Shape{4, n, 1}
		xs := smallIntegers[T](3, e)
		xs[0], xs[3*n-1], xs[3*n+1] = dt.As[T](math.NaN()), dt.As[T](math.NaN()), dt.As[T](math.Inf(-1))
		xs[1] = dt.As[T](math.Inf(1))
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
