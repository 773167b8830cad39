package linalg_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
)

// taken returns a function that downloads a result and frees it.
func taken[T dt.Number](t *testing.T, s *device.Stream) func(device.Matrix[T], error) []T {
	return func(m device.Matrix[T], err error) []T {
		t.Helper()
		dt.Check(t, err)
		defer func() { dt.Check(t, m.Free()) }()
		return dt.Must(device.Download(s, m))(t)
	}
}

// onHost returns a member as [dt.Dense] does.
func onHost[T dt.Number](t *testing.T, s *device.Stream, m device.Matrix[T], member int) *mat.Dense {
	t.Helper()
	return dt.Dense(m.Rows(), m.Cols(), dt.Must(device.Download(s, m.Member(member)))(t))
}

func productOf(factors ...mat.Matrix) *mat.Dense {
	var p mat.Dense
	p.Product(factors...)
	return &p
}

// wantMatrix judges the distance between two matrices as LAPACK's tests do.
func wantMatrix[T dt.Number](t testing.TB, what string, got, want mat.Matrix) {
	t.Helper()
	var difference mat.Dense
	difference.Sub(got, want)
	rows, cols := want.Dims()
	dt.WantSmall(t, what, mat.Norm(&difference, 1)/mat.Norm(want, 1)/float64(max(rows, cols)/dt.Parts[T]())/dt.Epsilon[T]())
}

func wantOrthonormalColumns[T dt.Number](t testing.TB, what string, q mat.Matrix) {
	t.Helper()
	_, cols := q.Dims()
	wantMatrix[T](t, what, productOf(q.T(), q), mat.NewDiagDense(cols, slices.Repeat([]float64{1}, cols)))
}

func wantShapes(t *testing.T, want string, results ...fmt.Stringer) {
	t.Helper()
	var got []string
	for _, m := range results {
		got = append(got, strings.Fields(m.String())[0])
	}
	if fmt.Sprint(got) != want {
		t.Fatalf("the shapes are %v, want %s", got, want)
	}
}

func TestSVD(t *testing.T) {
	dt.Four(t, testSVD[float32, float32], testSVD[float64, float64], testSVD[float32, complex64], testSVD[float64, complex128])
}

func testSVD[R linalg.Float, T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, shape := range dt.Sizes([][2]int{{1, 1}, {3, 3}, {9, 4}, {4, 9}, {60, 3}}, [2]int{300, 100}) {
		m, n, k := shape[0], shape[1], min(shape[0], shape[1])
		data := dt.Random[T](1, 2*m*n)
		a := dt.Place(t, s, dt.Layouts[i%len(dt.Layouts)], data, 2, m, n)
		for _, option := range []linalg.SVDOption{nil, linalg.FullVectors()} {
			u, sigma, vt, err := linalg.SVDOf[R](s, a.Matrix, option)
			dt.Check(t, err)
			uCols, vtRows := m, n
			if option == nil {
				uCols, vtRows = k, k
			}
			wantShapes(t, fmt.Sprintf("[2×%d×%d 2×%d×1 2×%d×%d]", m, uCols, k, vtRows, n), u, sigma, vt)
			left, values, right := onHost(t, s, u, 1), onHost(t, s, sigma, 1).RawMatrix().Data, onHost(t, s, vt, 1)
			wantOrthonormalColumns[T](t, "U", left)
			wantOrthonormalColumns[T](t, "V", right.T())
			wantMatrix[T](t, "U·Σ·Vᴴ", productOf(left, dt.DenseDiagonal[T](uCols, vtRows, values), right), onHost(t, s, a.Matrix, 1))
		}
		dt.WantClose(t, a.Result(t), data, 0)
	}
}

func TestSVDLeavesVectorsOut(t *testing.T) {
	s := dt.Stream(t)
	a := dt.Must(device.Upload(s, []float64{3, 0, 4, 5}, 2, 2))(t)
	for _, c := range []struct {
		option      linalg.SVDOption
		hasU, hasVT bool
	}{{linalg.WithoutU(), false, true}, {linalg.WithoutVT(), true, false}, {linalg.ValuesOnly(), false, false}} {
		u, sigma, vt, err := linalg.SVD(s, a, c.option)
		dt.WantClose(t, taken[float64](t, s)(sigma, err), []float64{math.Sqrt(45), math.Sqrt(5)}, 1e-15)
		if (u.Len() > 0) != c.hasU || (vt.Len() > 0) != c.hasVT {
			t.Errorf("u is %v and vt is %v, want them: %v and %v", u, vt, c.hasU, c.hasVT)
		}
	}
}

func TestQR(t *testing.T) {
	dt.Four(t, testQR[float32], testQR[float64], testQR[complex64], testQR[complex128])
}

func testQR[T dt.Number](t *testing.T) {
	s := dt.Stream(t)
	for i, shape := range dt.Sizes([][2]int{{1, 1}, {3, 3}, {9, 4}, {4, 9}, {40, 1}, {8, 5}, {17, 3}, {32, 32}, {33, 34}}, [2]int{300, 200}) {
		m, n := shape[0], shape[1]
		data := dt.Random[T](2, 2*m*n)
		a := dt.Place(t, s, dt.Layouts[i%len(dt.Layouts)], data, 2, m, n)
		for inner, option := range map[int]linalg.QROption{min(m, n): nil, m: linalg.FullQ()} {
			q, r, err := linalg.QR(s, a.Matrix, option)
			dt.Check(t, err)
			wantShapes(t, fmt.Sprintf("[2×%d×%d 2×%[2]d×%d]", m, inner, n), q, r)
			wantOrthonormalColumns[T](t, "Q", onHost(t, s, q, 1))
			wantMatrix[T](t, "Q·R", productOf(onHost(t, s, q, 1), onHost(t, s, r, 1)), onHost(t, s, a.Matrix, 1))
			dt.WantClose(t, taken[T](t, s)(linalg.Tril(s, r, -1)), make([]T, r.Len()), 0)
			diagonal := dt.Must(device.Download(s, r.Diag(0)))(t)
			dt.WantClose(t, diagonal, dt.Convert[T](dt.Convert[float64](diagonal)), 0)

			none, alone, err := linalg.QR(s, a.Matrix, option, linalg.WithoutQ())
			dt.WantClose(t, taken[T](t, s)(alone, err), taken[T](t, s)(r, nil), 0)
			if none.Len() != 0 {
				t.Errorf("q is %v", none)
			}
		}
		dt.WantClose(t, a.Result(t), data, 0)
	}
}

func TestDecompositionsOfNothing(t *testing.T) {
	s := dt.Stream(t)
	for _, shape := range [][3]int{{0, 3, 2}, {2, 0, 3}, {2, 3, 0}} {
		batch, m, n := shape[0], shape[1], shape[2]
		a, k := dt.Must(device.New[float64](s, batch, m, n))(t), min(m, n)
		u, sigma, vt, err := linalg.SVD(s, a)
		expect[float64](t, s, [3]int{batch, m, k})(u, err)
		expect[float64](t, s, [3]int{batch, k, 1})(sigma, err)
		expect[float64](t, s, [3]int{batch, k, n})(vt, err)
		q, r, err := linalg.QR(s, a)
		expect[float64](t, s, [3]int{batch, m, k})(q, err)
		expect[float64](t, s, [3]int{batch, k, n})(r, err)
		expect[float64](t, s, [3]int{batch, n, m})(linalg.Pinv(s, a))
		b := dt.Must(device.Upload(s, dt.Random[float64](3, m), m, 1))(t)
		expect(t, s, [3]int{batch, n, 1}, make([]float64, batch*n)...)(linalg.Lstsq(s, a, b))
		dt.WantClose(t, dt.Must(linalg.Cond(s, a))(t), slices.Repeat([]float64{math.Inf(1)}, batch), 0)
		wantRanks(t, make([]int, batch)...)(linalg.Rank(s, a))
		for kind := linalg.Frobenius; kind <= linalg.Max; kind++ {
			dt.WantClose(t, dt.Must(linalg.Norm(s, a, kind))(t), make([]float64, batch), 0)
		}
	}
	expect[float64](t, s, [3]int{1, 2, 0})(linalg.Lstsq(s, dt.Must(linalg.Eye[float64](s, 2))(t), dt.Must(device.New[float64](s, 2, 0))(t)))
}

func TestDecompositionsNameTheMemberThatIsNotFinite(t *testing.T) {
	s := dt.Stream(t)
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		a, eye := dt.Must(device.Upload(s, []float64{2, 0, 0, 1, 1, 0, bad, 1, 4, 0, 0, 2}, 3, 2, 2))(t), dt.Must(linalg.Eye[float64](s, 2))(t)
		before := s.Device().Stats().BytesInUse
		// others checks the error, and the first number of members 0 and 2.
		others := func(want ...float64) func([]float64, error) {
			return func(got []float64, err error) {
				t.Helper()
				var failed linalg.BatchError
				if !errors.Is(err, linalg.ErrNotFinite) || !errors.As(err, &failed) || len(failed) != 1 || failed[0].Member != 1 {
					t.Fatalf("the error is %v", err)
				}
				dt.WantClose(t, []float64{got[0], got[2*len(got)/3]}, want, 1e-15)
			}
		}
		download := func(m device.Matrix[float64], err error) ([]float64, error) { return taken[float64](t, s)(m, nil), err }

		u, sigma, vt, err := linalg.SVD(s, a)
		others(2, 4)(download(sigma, err))
		q, r, err := linalg.QR(s, a)
		others(2, 4)(download(r, err))
		others(0.5, 0.25)(download(linalg.Pinv(s, a)))
		others(0.5, 0.25)(download(linalg.Lstsq(s, a, eye)))
		others(2, 4)(download(linalg.Lstsq(s, eye, a)))
		others(2, 2)(linalg.Cond(s, a))
		others(3, 6)(linalg.Norm(s, a, linalg.Nuclear))
		ranks, err := linalg.Rank(s, a)
		others(2, 2)([]float64{float64(ranks[0]), 0, float64(ranks[2])}, err)
		dt.WantClose(t, dt.Must(linalg.Norm(s, a, linalg.Max))(t), []float64{2, math.Abs(bad), 4}, 0)

		dt.Check(t, errors.Join(u.Free(), vt.Free(), q.Free()))
		if leaked := s.Device().Stats().BytesInUse - before; leaked != 0 {
			t.Errorf("%d bytes were not freed", leaked)
		}
	}
}

func TestDecompositionsRefuseBadArguments(t *testing.T) {
	s := dt.Stream(t)
	zeros := func(shape ...int) device.Matrix[float32] { return dt.Must(device.Zeros[float32](s, shape...))(t) }
	a, freed := zeros(2, 5, 3), zeros(2, 2)
	dt.Check(t, freed.Free())
	_, _, _, err := linalg.SVD(s, freed)
	dt.WantError(t, err, "linalg.SVD", "freed")
	_, _, err = linalg.QR(nil, a)
	dt.WantError(t, err, "linalg.QR", "stream")
	_, err = linalg.Lstsq(s, a, zeros(3))
	dt.WantError(t, err, "linalg.Lstsq", "b (3×1) must be 5×1", "a (2×5×3)")
	_, err = linalg.Lstsq(s, a, zeros(3, 5, 1))
	dt.WantError(t, err, "batch sizes")
	_, err = linalg.Pinv(s, a, linalg.Rtol(-1))
	dt.WantError(t, err, "linalg.Pinv", "rtol is -1")
	_, err = linalg.Rank(s, a, linalg.Atol(math.NaN()))
	dt.WantError(t, err, "linalg.Rank", "atol is NaN")
	_, err = linalg.Norm(s, a, 9)
	dt.WantError(t, err, "linalg.Norm", "kind is 9")
	_, err = linalg.Cond(s, device.Matrix[float32]{})
	dt.WantError(t, err, "linalg.Cond")

	z := dt.Must(device.Zeros[complex64](s, 2, 2))(t)
	_, sigma, _, err := linalg.SVDOf[float64](s, z)
	dt.WantError(t, err, "linalg.SVDOf", "sigma is f64, and must be f32 to go with a matrix of c64")
	dt.WantError(t, sigma.Err(), "sigma is f64")
	_, err = linalg.NormOf[float64](s, z, linalg.Nuclear)
	dt.WantError(t, err, "linalg.NormOf", "the result is f64, and must be f32")
	_, err = linalg.CondOf[float64](s, a)
	dt.WantError(t, err, "linalg.CondOf", "the result is f64, and must be f32")
}

func ExampleSVD() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []float64{3, 0, 4, 5}, 2, 2)
	_, sigma, _, err := linalg.SVD(s, a, linalg.ValuesOnly())
	values, _ := device.Download(s, sigma)
	fmt.Printf("%.4f %v\n", values, err)
	// Output: [6.7082 2.2361] <nil>
}

func ExampleSVDOf() {
	s := device.Emulate(ptx.SM90).Stream()
	a, _ := device.Upload(s, []complex64{8i, 6, 3, 4i}, 2, 2)
	_, sigma, vh, err := linalg.SVDOf[float32](s, a)
	values, _ := device.Download(s, sigma)
	first, _ := device.Download(s, vh.Row(0))
	fmt.Printf("%.1f %.1f %.1fi %v\n", values, real(first[0]), imag(first[1]), err)
	// Output: [10.0 5.0] 0.8 -0.6i <nil>
}
