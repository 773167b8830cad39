package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

// wantFailure checks that only the given member has failed, and that its error matches exactly those causes.
func wantFailure(t *testing.T, err error, member int, causes ...error) {
	t.Helper()
	var failed linalg.BatchError
	if !errors.As(err, &failed) || len(failed) != 1 || failed[0].Member != member {
		t.Fatalf("the error is %v, want a failure of member %d", err, member)
	}
	for _, cause := range []error{linalg.ErrNotFinite, linalg.ErrOverflow} {
		if errors.Is(err, cause) != slices.Contains(causes, cause) {
			t.Fatalf("the error is %v, want one that is %v", err, causes)
		}
	}
}

// byPrecision returns the first argument in single precision, and the second in double.
func byPrecision[T dt.Number](single, double float64) float64 {
	if device.TypeOf[T]().IsDouble() {
		return double
	}
	return single
}

func TestPinvThatOverflows(t *testing.T) {
	dt.Four(t, testPinvThatOverflows[float32], testPinvThatOverflows[float64], testPinvThatOverflows[complex64], testPinvThatOverflows[complex128])
}

func testPinvThatOverflows[T dt.Number](t *testing.T) {
	s, tiny := dt.Stream(t), dt.As[T](byPrecision[T](1e-39, 1e-309))
	a, one := dt.Must(device.Upload(s, []T{4, tiny}, 2, 1, 1))(t), dt.Must(linalg.Eye[T](s, 1))(t)
	pinv, pinvErr := linalg.Pinv(s, a)
	x, err := linalg.Lstsq(s, a, one)
	for result, err := range map[device.Matrix[T]]error{pinv: pinvErr, x: err} {
		wantFailure(t, err, 1, linalg.ErrOverflow, linalg.ErrNotFinite)
		dt.WantClose(t, dt.Convert[float64](taken[T](t, s)(result, nil)), []float64{0.25, math.Inf(1)}, 0)
	}
}

func TestFactorsThatOverflow(t *testing.T) {
	dt.Four(t, testFactorsThatOverflow[float32, float32], testFactorsThatOverflow[float64, float64], testFactorsThatOverflow[float32, complex64], testFactorsThatOverflow[float64, complex128])
}

// The norm of every column of member 1 overflows, and so do its largest singular value and the first row of its R.
// In a complex type the modulus of every element does.
func testFactorsThatOverflow[R linalg.Float, T dt.Number](t *testing.T) {
	s, top := dt.Stream(t), math.Ldexp(1, device.TypeOf[T]().ExponentBias())
	for _, size := range [][2]int{{4, 4}, {9, 3}, {68, 17}} {
		m, n := size[0], size[1]
		data := dt.Random[T](15, m*n)
		for i, x := range data {
			data[i] = dt.As[T](1.25+1.75i) + x/16
			data = append(data, data[i]*dt.As[T](top))
		}
		a := dt.Must(device.Upload(s, data, 2, m, n))(t)
		wantSameMembers := func(vectors device.Matrix[T]) {
			t.Helper()
			both := taken[T](t, s)(vectors, nil)
			dt.WantClose(t, both[len(both)/2:], both[:len(both)/2], 0)
		}
		for _, option := range []linalg.SVDOption{nil, linalg.FullVectors()} {
			u, sigma, vt, err := linalg.SVDOf[R](s, a, option)
			wantFailure(t, err, 1, linalg.ErrOverflow)
			values := taken[R](t, s)(sigma, nil)
			dt.WantClose(t, values[n:], multiples[R]([]float64{top}, dt.Convert[float64](values[:n])...), 0)
			wantSameMembers(u)
			wantSameMembers(vt)
		}
		q, _, err := linalg.QR(s, a)
		wantFailure(t, err, 1, linalg.ErrOverflow)
		wantSameMembers(q)
	}
}

func TestQRNamesTheMemberThatIsNotFinite(t *testing.T) {
	s := dt.Stream(t)
	for _, size := range [][2]int{{3, 7}, {34, 3}, {2, 34}} {
		elements := size[0] * size[1]
		for _, place := range []int{0, size[1] - 1, elements - size[1], elements - 1} {
			for _, bad := range []float64{math.NaN(), math.Inf(1)} {
				data := make([]float64, 2*elements) // zeros, so that no reflection spreads it
				data[elements+place] = bad
				_, _, err := linalg.QR(s, dt.Must(device.Upload(s, data, 2, size[0], size[1]))(t))
				wantFailure(t, err, 1, linalg.ErrNotFinite)
			}
		}
	}
}

func TestEveryScaleGivesTheScaledResult(t *testing.T) {
	dt.Four(t, testEveryScale[float32, float32], testEveryScale[float64, float64], testEveryScale[float32, complex64], testEveryScale[float64, complex128])
}

// testEveryScale takes small integers, which are exact at any power of two from the least subnormal up. Each
// result must be that of the integers themselves times its power, but for rounding, or else be reported as too large.
func testEveryScale[R linalg.Float, T dt.Number](t *testing.T) {
	s, kind, random := dt.Stream(t), device.TypeOf[T](), rand.New(rand.NewPCG(16, 17))
	lowest, highest := 1-kind.ExponentBias()-kind.FractionBits(), kind.ExponentBias()-3
	power := func() int { // the ends of the range are where the faults are
		return []int{lowest + random.IntN(60), highest - random.IntN(4), highest - random.IntN(60), lowest + random.IntN(highest-lowest)}[random.IntN(4)]
	}
	download := func(m device.Matrix[T], err error) (parts []R, _ error) {
		for _, z := range dt.Convert[complex128](taken[T](t, s)(m, nil)) {
			parts = append(parts, R(real(z)), R(imag(z)))
		}
		return parts, err
	}
	for trial := range slices.Max(dt.Sizes([]int{12}, 300)) {
		size := [][2]int{{3, 3}, {7, 2}, {2, 6}, {34, 3}, {3, 35}, {5, 5}}[trial%6]
		m, n, ofA, ofB := size[0], size[1], power(), power()
		integers := make([]float64, m*n+m)
		for i := range integers {
			integers[i] = float64(random.IntN(5) - 2)
		}
		for i := range min(m, n) {
			integers[i*n+i] = 15
		}
		place := func(values []float64, power, cols int) device.Matrix[T] {
			return dt.Must(device.Upload(s, dt.Twisted[T](m, cols, multiples[float64]([]float64{math.Ldexp(1, power)}, values...)), m, cols))(t)
		}
		for _, c := range []struct {
			name     string
			power    int
			reported bool // whether an overflow is an error
			call     func(a, b device.Matrix[T]) ([]R, error)
		}{
			{"Lstsq", ofB - ofA, true, func(a, b device.Matrix[T]) ([]R, error) { return download(linalg.Lstsq(s, a, b)) }},
			{"Pinv", -ofA, true, func(a, _ device.Matrix[T]) ([]R, error) { return download(linalg.Pinv(s, a)) }},
			{"QR", ofA, true, func(a, _ device.Matrix[T]) ([]R, error) {
				_, r, err := linalg.QR(s, a, linalg.WithoutQ())
				return download(r, err)
			}},
			{"SVD", ofA, true, func(a, _ device.Matrix[T]) ([]R, error) {
				_, sigma, _, err := linalg.SVDOf[R](s, a, linalg.FullVectors())
				return taken[R](t, s)(sigma, nil), err
			}},
			{"Cond", 0, true, func(a, _ device.Matrix[T]) ([]R, error) { return linalg.CondOf[R](s, a) }},
			{"Norm", ofA, false, func(a, _ device.Matrix[T]) ([]R, error) { return linalg.NormOf[R](s, a, linalg.Nuclear) }},
		} {
			want := dt.Must(c.call(place(integers[:m*n], 0, n), place(integers[m*n:], 0, 1)))(t)
			got, err := c.call(place(integers[:m*n], ofA, n), place(integers[m*n:], ofB, 1))
			what, overflows := fmt.Sprint(c.name, size, " at the powers ", ofA, ofB), false
			slack := math.Ldexp(8*dt.Epsilon[T]()*math.Max(float64(slices.Max(want)), -float64(slices.Min(want))), c.power) + math.Ldexp(1, lowest)
			for i := range want {
				right := R(math.Ldexp(float64(want[i]), c.power))
				overflows = overflows || math.IsInf(float64(right), 0)
				if got[i] != right && !(math.Abs(float64(got[i]-right)) <= slack) {
					t.Fatalf("%s: element %d is %v, want %v", what, i, got[i], right)
				}
			}
			if overflows && c.reported != errors.Is(err, linalg.ErrOverflow) || !overflows && err != nil {
				t.Fatalf("%s: the error is %v for %v", what, err, got)
			}
		}
	}
}

func TestQROfColumnsAtBothEndsOfTheRange(t *testing.T) {
	s, scales := dt.Stream(t), []float64{0x1p-1070, 0x1p1018, 1}
	for _, m := range []int{5, 40} {
		data := make([]float64, 3*m)
		for i := range data {
			data[i] = float64(i*i%7 - 3)
		}
		q, r, err := linalg.QR(s, dt.Must(device.Upload(s, data, m, 3))(t))
		wantQ, wantR := taken[float64](t, s)(q, err), taken[float64](t, s)(r, nil)
		for _, values := range [][]float64{data, wantR} {
			for i := range values {
				values[i] *= scales[i%3]
			}
		}
		q, r, err = linalg.QR(s, dt.Must(device.Upload(s, data, m, 3))(t))
		dt.WantClose(t, taken[float64](t, s)(q, err), wantQ, 0)
		dt.WantClose(t, taken[float64](t, s)(r, nil), wantR, 0)
	}
}

func TestSquareMatricesWithScaledRows(t *testing.T) {
	dt.Four(t, testScaledRows[float32, float32], testScaledRows[float64, float64], testScaledRows[float32, complex64], testScaledRows[float64, complex128])
}

// testScaledRows takes A = D·B and its transpose, with nothing cut off. Their inverses are as well determined as B's, but for D.
func testScaledRows[R linalg.Float, T dt.Number](t *testing.T) {
	spread := int(byPrecision[T](70, 800))
	s, random, exact := dt.Stream(t), rand.New(rand.NewPCG(18, 19)), linalg.Rtol(0)
	for _, n := range dt.Sizes([]int{2, 5, 12}, 40, 250) {
		scales, reciprocals := make([]float64, n), make([]float64, n)
		for i, place := range random.Perm(n) {
			scales[place] = math.Ldexp(1, spread/2-spread*i/(n-1))
			reciprocals[place] = 1 / scales[place]
		}
		d, b, want := dt.DenseDiagonal[T](n, n, scales), withSpectrum[T](uint64(n), n, n, 0.5), dt.Dense(n, 1, dt.Random[T](20, n))
		var inverse mat.Dense
		dt.Check(t, inverse.Inverse(b))
		a := uploaded[T](t, s, dt.Padded, productOf(d, b), productOf(b.T(), d))

		pinv := dt.Must(linalg.Pinv(s, a, exact))(t)
		whole := productOf(&inverse, dt.DenseDiagonal[T](n, n, reciprocals))
		wantMatrix[T](t, "the inverse of scaled rows", onHost(t, s, pinv, 0), whole)
		wantMatrix[T](t, "the inverse of scaled columns", onHost(t, s, pinv, 1), whole.T())
		if n <= 40 { // where no QR comes before the sweeps, the small columns of the inverse are right too
			wantMatrix[T](t, "its small columns", productOf(onHost(t, s, pinv, 0), d), &inverse)
			wantMatrix[T](t, "its small rows", productOf(d, onHost(t, s, pinv, 1)), inverse.T())
		}
		x := dt.Must(linalg.Lstsq(s, a, uploaded[T](t, s, dt.Padded, productOf(d, b, want)), exact))(t)
		wantMatrix[T](t, "x", onHost(t, s, x, 0), want)
		wantRanks(t, n, n)(linalg.Rank(s, a, exact))
		norm := func(m *mat.Dense) float64 {
			var svd mat.SVD
			svd.Factorize(m, mat.SVDNone)
			return svd.Values(nil)[0]
		}
		cond := R(norm(productOf(d, b)) * norm(whole))
		dt.WantClose(t, dt.Must(linalg.CondOf[R](s, a))(t), []R{cond, cond}, dt.Threshold*float64(n)*dt.Epsilon[T]())
	}
}

// These rows are within the default cut-off, so QR would take them as they are, and lose the digits of the small ones.
func TestLstsqScalesItsEquationsIfNothingIsCutOff(t *testing.T) {
	s := dt.Stream(t)
	for _, n := range []int{5, 33} {
		scales := make([]float64, n)
		for i := range scales {
			scales[i] = math.Ldexp(1, 38*i/(n-1))
		}
		a, want := productOf(mat.NewDiagDense(n, scales), withSpectrum[float64](26, n, n, 0.5)), mat.NewDense(n, 1, dt.Random[float64](27, n))
		x, err := linalg.Lstsq(s, uploaded[float64](t, s, dt.Padded, a), uploaded[float64](t, s, dt.Padded, productOf(a, want)), linalg.Rtol(0))
		wantMatrix[float64](t, "x", onHost(t, s, dt.Must(x, err)(t), 0), want)
	}
}

func TestScalesTooFarApartAreAnError(t *testing.T) {
	dt.Four(t, testScalesTooFarApart[float32, float32], testScalesTooFarApart[float64, float64], testScalesTooFarApart[float32, complex64], testScalesTooFarApart[float64, complex128])
}

func testScalesTooFarApart[R linalg.Float, T dt.Number](t *testing.T) {
	s, exact, c := dt.Stream(t), linalg.Rtol(0), byPrecision[T](1e25, 1e200)
	data := dt.Twisted[T](2, 2, []float64{c, c, 0, 0, c, c, 1 / c, 2 / c})
	rows := dt.Must(device.Upload(s, data, 2, 2, 2))(t) // member 0 is just singular
	for _, a := range []device.Matrix[T]{rows, rows.T()} {
		_, err := linalg.Pinv(s, a, exact)
		wantFailure(t, err, 1)
		dt.WantError(t, err, "differ too much in scale")
		_, err = linalg.Rank(s, a, exact)
		wantFailure(t, err, 1)
		_, err = linalg.CondOf[R](s, a)
		wantFailure(t, err, 1)

		// These rules cut the lost value off anyway.
		wantRanks(t, 1, 1)(linalg.Rank(s, a))
		wantRanks(t, 1, 1)(linalg.Rank(s, a, exact, linalg.Atol(c*1e-3)))
	}

	// Lstsq can scale equations, but not unknowns.
	dt.WantClose(t, taken[T](t, s)(linalg.Lstsq(s, rows.Member(1), dt.Must(device.Upload(s, []T{data[4] + 2*data[5], data[6] + 2*data[7]}))(t), exact)), []T{1, 2}, 16*dt.Epsilon[T]())
	_, err := linalg.Lstsq(s, rows.T(), rows.T().Col(0), exact)
	wantFailure(t, err, 1)
}
