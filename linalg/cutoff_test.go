package linalg_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

func wantRanks(t testing.TB, want ...int) func([]int, error) {
	return func(got []int, err error) {
		t.Helper()
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("the ranks are %v with error %v, want %v", got, err, want)
		}
	}
}

// multiples returns a batch of values times each of the scales.
func multiples[T dt.Number](scales []float64, values ...float64) (batch []T) {
	for _, scale := range scales {
		for _, v := range values {
			batch = append(batch, dt.As[T](scale*v))
		}
	}
	return batch
}

func TestResultsFollowTheScale(t *testing.T) {
	dt.Four(t, testResultsFollowTheScale[float32, float32], testResultsFollowTheScale[float64, float64], testResultsFollowTheScale[float32, complex64], testResultsFollowTheScale[float64, complex128])
}

func testResultsFollowTheScale[R linalg.Float, T dt.Number](t *testing.T) {
	huge := byPrecision[T](1e30, 1e200)
	s, c, tolerance := dt.Stream(t), []float64{1 / huge, 1, huge}, 8*dt.Epsilon[T]()
	a, take := dt.Place(t, s, dt.Padded, multiples[T](c, 3, 0, 4, 5), 3, 2, 2).Matrix, taken[T](t, s)
	_, sigma, _, err := linalg.SVDOf[R](s, a)
	dt.WantClose(t, taken[R](t, s)(sigma, err), multiples[R](c, math.Sqrt(45), math.Sqrt(5)), tolerance)
	_, r, err := linalg.QR(s, a)
	dt.WantClose(t, take(r, err), multiples[T](c, -5, -4, 0, 3), tolerance)
	dt.WantClose(t, dt.Must(linalg.CondOf[R](s, a))(t), []R{3, 3, 3}, tolerance)
	wantRanks(t, 2, 2, 2)(linalg.Rank(s, a))
	wantRanks(t, 0, 1, 2)(linalg.Rank(s, a, linalg.Atol(3)))
	for kind, norm := range map[linalg.NormKind]float64{
		linalg.Frobenius: math.Sqrt(50), linalg.Spectral: math.Sqrt(45), linalg.Nuclear: math.Sqrt(80), linalg.One: 7, linalg.Inf: 9, linalg.Max: 5,
	} {
		dt.WantClose(t, dt.Must(linalg.NormOf[R](s, a, kind))(t), multiples[R](c, norm), tolerance)
	}
	pinv, err := linalg.Pinv(s, a)
	dt.WantClose(t, take(pinv.Row(1), err), multiples[T]([]float64{huge, 1, 1 / huge}, -4.0/15, 0.2), tolerance)
	b := dt.Must(device.Upload(s, multiples[T](c, 3, 14), 3, 2, 1))(t)
	dt.WantClose(t, take(linalg.Lstsq(s, a, b)), []T{1, 2, 1, 2, 1, 2}, tolerance)
}

func TestResultsAtTheEndsOfTheRange(t *testing.T) {
	// The first member is subnormal, and the second's largest singular value is no float32.
	s, c := dt.Stream(t), []float64{0x1p-149, 6e37}
	a := dt.Must(device.Upload(s, multiples[float32](c, 3, 0, 4, 5), 2, 2, 2))(t)
	dt.WantClose(t, dt.Must(linalg.Cond(s, a))(t), []float32{3, 3}, 1e-6)
	wantRanks(t, 2, 2)(linalg.Rank(s, a))
	b := dt.Must(device.Upload(s, multiples[float32](c, -3, 1), 2, 2, 1))(t)
	dt.WantClose(t, taken[float32](t, s)(linalg.Lstsq(s, a, b)), []float32{-1, 1, -1, 1}, 1e-6)
	_, r, err := linalg.QR(s, a)
	dt.WantClose(t, taken[float32](t, s)(r, err), multiples[float32](c, -5, -4, 0, 3), 1e-6)

	// The ratio of b's scale to a's overflows, and x does not.
	a, b = dt.Must(device.Upload(s, []float32{1e-20, 0}))(t), dt.Must(device.Upload(s, []float32{1e10, 1e20}))(t)
	dt.WantClose(t, taken[float32](t, s)(linalg.Lstsq(s, a, b)), []float32{1e30}, 1e-6)
}

func TestNormsOfATallMatrixAtTheEndsOfTheRange(t *testing.T) {
	// QR comes first at this shape, and unscaled its R would round away or overflow.
	const m, n = 68, 17
	s, c := dt.Stream(t), []float64{0x1p-149, 1e36, 1e38}
	a := dt.Must(device.Upload(s, multiples[float32](c, slices.Repeat([]float64{1}, m*n)...), len(c), m, n))(t)
	for _, kind := range []linalg.NormKind{linalg.Frobenius, linalg.Spectral, linalg.Nuclear} {
		dt.WantClose(t, dt.Must(linalg.Norm(s, a, kind))(t), []float32{34 * 0x1p-149, 34e36, float32(math.Inf(1))}, 1e-5)
	}
}

func TestDeficientRank(t *testing.T) {
	dt.Four(t, testDeficientRank[float32, float32], testDeficientRank[float64, float64], testDeficientRank[float32, complex64], testDeficientRank[float64, complex128])
}

func testDeficientRank[R linalg.Float, T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	take := taken[T](t, s)
	tall := dt.Must(device.Upload(s, dt.Twisted[T](3, 2, multiples[float64]([]float64{1, 0}, 1, 2, 2, 4, 2, 4)), 2, 3, 2))(t)
	for _, a := range []device.Matrix[T]{tall, tall.T()} {
		wantRanks(t, 1, 0)(linalg.Rank(s, a))
		want := dt.Must(device.Download(s, a.T()))(t)
		for i, x := range want {
			want[i] = dt.Conj(x) / 45
		}
		dt.WantClose(t, take(linalg.Pinv(s, a)), want, 8*dt.Epsilon[T]())
		if conds := dt.Must(linalg.CondOf[R](s, a))(t); float64(conds[0]) < 0.3/dt.Epsilon[T]() || !math.IsInf(float64(conds[1]), 1) {
			t.Errorf("the condition numbers are %v", conds)
		}
		u, _, vt, err := linalg.SVDOf[R](s, a)
		dt.Check(t, err)
		for member := range 2 {
			wantOrthonormalColumns[T](t, "U", onHost(t, s, u, member))
			wantOrthonormalColumns[T](t, "V", onHost(t, s, vt.T(), member))
		}
	}
}

func TestPinvConjugates(t *testing.T) {
	s := dt.Stream(t)
	column := dt.Must(device.Upload(s, []complex128{1i, 1}))(t)
	for _, a := range []device.Matrix[complex128]{column, column.T()} {
		dt.WantClose(t, taken[complex128](t, s)(linalg.Pinv(s, a)), []complex128{-0.5i, 0.5}, 1e-15)
	}
}

func TestLstsq(t *testing.T) {
	dt.Four(t, testLstsq[float32], testLstsq[float64], testLstsq[complex64], testLstsq[complex128])
}

// testLstsq takes A = F·G with factors of full rank, whose pseudoinverses give A's.
func testLstsq[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, shape := range dt.Sizes([][3]int{{1, 1, 1}, {20, 4, 4}, {4, 20, 4}, {12, 12, 3}, {40, 9, 2}, {9, 17, 3}}, [3]int{2000, 150, 40}) {
		m, n, rank := shape[0], shape[1], shape[2]
		small := func(seed uint64, rows, cols int) *mat.Dense { // integers, so that F·G is exact
			x := dt.Dense(rows, cols, dt.Random[T](seed, rows*cols))
			x.Apply(func(i, j int, v float64) float64 { return math.Round(3*v) + float64(8*max(0, 1-max(i-j, j-i))) }, x)
			return x
		}
		f, g, layout := small(1, m, rank), small(2, rank, n), dt.Layouts[i%len(dt.Layouts)]
		a := dt.Place(t, s, layout, dt.FromDense[T](productOf(f, g)), 1, m, n).Matrix
		b := dt.Place(t, s, layout, dt.Random[T](3, 2*m*3), 2, m, 3).Matrix
		var y, want mat.Dense
		dt.Check(t, y.Solve(f, onHost(t, s, b, 1)))
		dt.Check(t, want.Solve(g, &y))

		wantRanks(t, rank)(linalg.Rank(s, a))
		wantMatrix[T](t, fmt.Sprint("Lstsq ", shape), onHost(t, s, dt.Must(linalg.Lstsq(s, a, b))(t), 1), &want)
		wantMatrix[T](t, fmt.Sprint("Pinv ", shape), productOf(onHost(t, s, dt.Must(linalg.Pinv(s, a))(t), 0), onHost(t, s, b, 1)), &want)
	}
}

func TestOneCutoffServesAll(t *testing.T) {
	s := dt.Stream(t)
	a, b := dt.Must(device.Upload(s, []float64{8, 0, 0, 0, 2, 0, 0, 0, 0x1p-60}, 3, 3))(t), dt.Must(device.Upload(s, []float64{1, 1, 1}))(t)
	for _, c := range []struct {
		options []linalg.CutoffOption
		rank    int
	}{
		{nil, 2},
		{[]linalg.CutoffOption{linalg.Rtol(0)}, 3},
		{[]linalg.CutoffOption{linalg.Rtol(0.25)}, 1},
		{[]linalg.CutoffOption{linalg.Atol(1.9), linalg.Rtol(0.24)}, 2},
		{[]linalg.CutoffOption{linalg.Atol(2), linalg.Rtol(0)}, 1},
		{[]linalg.CutoffOption{linalg.Atol(math.Inf(1))}, 0},
	} {
		want := []float64{0.125, 0.5, 0x1p60}
		clear(want[c.rank:])
		wantRanks(t, c.rank)(linalg.Rank(s, a, c.options...))
		dt.WantClose(t, taken[float64](t, s)(linalg.Lstsq(s, a, b, c.options...)), want, 1e-15)
		pinv, err := linalg.Pinv(s, a, c.options...)
		dt.WantClose(t, taken[float64](t, s)(pinv.Diag(0), err), want, 1e-15)
	}
}

func TestCutoffOfALongMatrix(t *testing.T) {
	t.Parallel()
	s, m := dt.Stream(t), 1000000
	a := dt.Must(device.Upload(s, slices.Repeat([]float32{1, 0.1, 1, -0.1}, m/2), m, 2))(t)
	wantRanks(t, 2)(linalg.Rank(s, a))
	if dt.Large() {
		b := dt.Must(device.Upload(s, slices.Repeat([]float32{4, 2}, m/2)))(t)
		dt.WantClose(t, taken[float32](t, s)(linalg.Lstsq(s, a, b)), []float32{3, 10}, 1e-4)
		wantRanks(t, 1)(linalg.Rank(s, a, linalg.Rtol(float64(m)*dt.Epsilon[float32]())))
	}
}

func TestCutoffInLongBatches(t *testing.T) {
	t.Parallel()
	s := dt.Stream(t)
	for _, batch := range dt.Sizes([]int{259}, 65535, 65536, 65537, 1000000) {
		var data, want []float32
		var ranks []int
		for i := range batch {
			data, ranks = append(data, float32(i%3), 0, 0, float32(i%3/2*4)), append(ranks, i%3)
			want = append(want, []float32{0, 1, 0.5}[i%3], 0, 0, float32(i%3/2)/4)
		}
		a := dt.Must(device.Upload(s, data, batch, 2, 2))(t)
		if !slices.Equal(dt.Must(linalg.Rank(s, a))(t), ranks) {
			t.Errorf("wrong ranks in a batch of %d", batch)
		}
		dt.WantClose(t, taken[float32](t, s)(linalg.Pinv(s, a)), want, 1e-6)
	}
}

func ExampleLstsq() {
	// The line closest to (0, 1), (1, 2) and (2, 6).
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{1, 0, 1, 1, 1, 2}, 3, 2)
	b, _ := device.Upload(s, []float64{1, 2, 6})
	x, err := linalg.Lstsq(s, a, b)
	line, _ := device.Download(s, x)
	fmt.Printf("y = %.1f + %.1f x %v\n", line[0], line[1], err)
	// Output: y = 0.5 + 2.5 x <nil>
}
