package lapack_test

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
)

// eachColumnHeight runs a test at heights that reach lu-warp, lu-tiled, the strips, the bands and lu-block.
func eachColumnHeight[T device.Complex](t *testing.T, test func(s *device.Stream, m int)) {
	s := dt.Stream(t)
	for _, m := range []int{4, 20, 44, panelShapes[T]()[0].m, panelShapes[T]()[1].m} {
		test(s, m)
	}
	test(dt.StreamFor(t, ptx.SM80), 44)
}

func TestComplexPivotsGoByTheSumOfTheParts(t *testing.T) {
	dt.Both(t, testComplexPivots[complex64], testComplexPivots[complex128])
}

func testComplexPivots[T device.Complex](t *testing.T) {
	eachColumnHeight[T](t, func(s *device.Stream, m int) {
		column := slices.Repeat([]T{1}, m)
		column[1], column[m-1] = 5i, 3-3i // the first has the greater modulus and the greater part
		dt.WantClose(t, checkGetrfOf(t, s, dt.Packed, luShape{1, m, 1}, column).piv, []int32{int32(m - 1)}, 0)
	})
}

func TestComplexMultipliersAtAnyScale(t *testing.T) {
	dt.Both(t, testComplexMultipliers[complex64], testComplexMultipliers[complex128])
}

// The pivots lie on both sides of where a reciprocal needs scaling. In the last, |re| + |im| and the modulus overflow.
func testComplexMultipliers[T device.Complex](t *testing.T) {
	elem := device.TypeOf[T]()
	tiny := elem.SmallestNormal()
	eachColumnHeight[T](t, func(s *device.Stream, m int) {
		var columns, want []T
		for _, size := range []float64{tiny * elem.Epsilon() * 8, tiny / 2, 2 * tiny, 4 * tiny, math.Sqrt(tiny) / 16, 0x1p-4 / tiny, 0.5 / tiny, 3 / tiny} {
			column, factors := slices.Repeat([]T{T(complex(0, size/4))}, m), slices.Repeat([]T{-0.125 + 0.125i}, m)
			column[m-1], factors[0] = T(complex(size, -size)), T(complex(size, -size))
			columns, want = append(columns, column...), append(want, factors...)
		}
		r := runGetrf(t, s, dt.Packed, luShape{len(columns) / m, m, 1}, columns)
		for i, got := range r.lu {
			if i%m == 0 && got != want[i] || i%m != 0 && !(dt.Abs(got-want[i]) <= dt.Epsilon[T]()) {
				t.Fatalf("%d rows: element %d of member %d is %v, want %v", m, i%m, i/m, got, want[i])
			}
		}
	})
}

func TestComplexPivotsWhoseMagnitudesOverflow(t *testing.T) {
	dt.Both(t, testOverflowingMagnitudes[complex64], testOverflowingMagnitudes[complex128])
}

// Two magnitudes tie at infinity, so a multiplier is 2. The strip that follows must not take it for the mark of a pivot.
func testOverflowingMagnitudes[T device.Complex](t *testing.T) {
	largest, z := device.TypeOf[T]().Largest(), luShape{1, 390, 9}
	half := math.Ldexp(1, device.TypeOf[T]().ExponentBias())
	data := make([]T, z.len())
	for j := range z.n {
		data[j*z.n+j] = 1
	}
	data[0], data[100*z.n], data[z.n-1] = T(complex(half, half)), T(complex(largest, largest)), 0.25
	r := runGetrf(t, dt.Stream(t), dt.Packed, z, data)
	dt.WantClose(t, r.piv, noSwaps(1, z.n), 0)
	dt.WantClose(t, []T{r.lu[100*z.n], r.lu[101*z.n-1]}, []T{2, -0.5}, 4*dt.Epsilon[T]())
}

func TestComplexQuotientsAsSolves(t *testing.T) {
	dt.Both(t, testComplexQuotients[complex64], testComplexQuotients[complex128])
}

func testComplexQuotients[T device.Complex](t *testing.T) {
	s, m, tiny := dt.Stream(t), device.TypeOf[T]().Largest(), device.TypeOf[T]().SmallestNormal()/64
	turn := cmplx.Rect(0.5, math.Pi/8)
	for _, c := range [][3]complex128{ // a, b and b/a
		{complex(-m/2, -m/2), complex(m/32*17, m/32*17), -1.0625},
		{complex(m, -m), complex(m, m), 1i},
		{complex(tiny, tiny), complex(0, 4*tiny), 2 + 2i},
		{cmplx.Conj(turn), cmplx.Conj(turn) * complex(0.9*m, 0.9*m), complex(0.9*m, 0.9*m)}, // a product with 1/a overflows
	} {
		for _, cols := range []int{1, 9} { // in one launch, and by Getrs
			a, b := dt.Must(device.Upload(s, []T{T(c[0])}))(t), dt.Must(device.Upload(s, slices.Repeat([]T{T(c[1])}, cols), 1, cols))(t)
			dt.Check(t, lapack.Gesv(s, a, device.Matrix[int32]{}, b, device.Matrix[int32]{}))
			x := complex128(dt.Must(device.Download(s, b))(t)[0])
			dt.WantSmall(t, fmt.Sprint(c, cols, x), dt.Abs(x*0.25-c[2]*0.25)/dt.Abs(c[2]*0.25)/dt.Epsilon[T]())
		}
	}
}

func TestComplexDetAtTheExtremes(t *testing.T) {
	dt.Both(t, testComplexDetAtTheExtremes[float32, complex64], testComplexDetAtTheExtremes[float64, complex128])
}

func testComplexDetAtTheExtremes[R dt.Float, T device.Complex](t *testing.T) {
	s, elem, inf := dt.Stream(t), device.TypeOf[T](), math.Inf(1)
	highest, lowest := float64(elem.ExponentBias()), float64(1-elem.ExponentBias()-elem.FractionBits())
	huge, tiny, nan := T(complex(math.Ldexp(1, int(highest)), 0)), T(complex(math.Ldexp(1, int(lowest)), 0)), T(cmplx.NaN())
	for name, c := range map[string]struct {
		diagonal  []T
		det, sign T
		log2      float64
	}{
		"a modulus overflows": {[]T{huge * (1.5 + 1.5i), T(complex(math.Ldexp(1, -int(highest)), 0)), 1 + 1i}, 3i, 1i, math.Log2(3)},
		"subnormal":           {[]T{tiny * 1i, 0.5i, 2}, -tiny, -1, lowest},
		"overflows":           {slices.Repeat([]T{huge * 1i}, 99), T(complex(0, -inf)), -1i, 99 * highest},
		"underflows":          {slices.Repeat([]T{tiny * (1 + 1i)}, 98), 0, 1i, 98 * (lowest + 0.5)},
		"singular":            {[]T{huge, huge * 1i, 0}, 0, 0, -inf},
		"NaN":                 {[]T{0, T(complex(1, math.NaN())), 1}, nan, nan, math.NaN()},
	} {
		t.Run(name, func(t *testing.T) {
			n := len(c.diagonal)
			lu, piv := dt.Must(device.New[T](s, n, n))(t), dt.Must(device.Upload(s, noSwaps(1, n)))(t)
			results, logAbs := dt.Must(device.New[T](s, 2))(t), dt.Must(device.New[R](s, 1))(t)
			dt.Check(t, device.UploadTo(s, c.diagonal, lu.Diag(0)))
			dt.Check(t, lapack.Det(s, lu, piv, results.Row(0)))
			dt.Check(t, lapack.SlogDetOf(s, lu, piv, results.Row(1), logAbs))
			dt.WantClose(t, dt.Must(device.Download(s, results))(t), []T{c.det, c.sign}, 0)
			dt.WantClose(t, dt.Must(device.Download(s, logAbs))(t), []R{R(c.log2 * math.Ln2)}, 4*dt.Epsilon[T]())
		})
	}
}

func TestComplexGeconFollowsHagersSearch(t *testing.T) {
	dt.Both(t, testComplexGecon[float32, complex64], testComplexGecon[float64, complex128])
}

// hager returns the estimate of ‖B‖₁ after four rounds of the search, and Higham's probe.
func hager(b dt.Host[complex128]) (estimate float64) {
	n := b.Shape[1]
	times := func(m dt.Host[complex128], x func(j int) complex128) (y []complex128, sum float64) {
		y = make([]complex128, n)
		for i := range y {
			for j := range n {
				y[i] += m.At(0, i, j) * x(j)
			}
			sum += cmplx.Abs(y[i])
		}
		return y, sum
	}
	y, estimate := times(b, func(int) complex128 { return complex(1/float64(n), 0) })
	for range 4 {
		z, _ := times(dt.ConjAll(b.T()), func(j int) complex128 { return cmplx.Rect(1, cmplx.Phase(y[j])) })
		peak := slices.Index(z, slices.MaxFunc(z, func(u, v complex128) int { return cmp.Compare(cmplx.Abs(u), cmplx.Abs(v)) }))
		identity, sum := lutest.Identity[complex128](n), 0.0
		y, sum = times(b, func(j int) complex128 { return identity[peak*n+j] })
		estimate = max(estimate, sum)
	}
	_, sum := times(b, func(j int) complex128 { return complex(float64(1-j%2*2)*(1+float64(j)/float64(n-1)), 0) })
	return max(estimate, sum/(1.5*float64(n)))
}

// Any probe gives a bound, so only a comparison with the same search shows one that goes the wrong way.
func testComplexGecon[R dt.Float, T device.Complex](t *testing.T) {
	const batch, n = 30, 12
	s, a := dt.Stream(t), dt.RandomHost[T](1, dt.Shape{batch, n, n})
	factors, piv := lutest.Factor(a)
	for row, p := range piv.Data { // Gecon does not know the interchanges, so it searches P·A.
		for j := range n {
			member := a.Member(row / n)
			member[row%n*n+j], member[int(p)*n+j] = member[int(p)*n+j], member[row%n*n+j]
		}
	}
	lu := dt.Must(device.Upload(s, factors.Data, batch, n, n))(t)
	for norm, op := range map[lapack.MatrixNorm]blas.Transpose{lapack.MaxColumnSum: blas.NoTrans, lapack.MaxRowSum: blas.ConjTrans} {
		norms := dt.Convert[R](lutest.Norms(norm, a).Data)
		rcond, want := dt.Must(device.New[R](s, batch))(t), make([]R, batch)
		dt.Check(t, lapack.GeconOf(s, norm, lu, dt.Must(device.Upload(s, norms))(t), rcond))
		for member := range want {
			inverse := dt.Host[complex128]{Shape: dt.Shape{1, n, n}, Data: lutest.Inverse(n, dt.Convert[complex128](a.Member(member)))}
			want[member] = 1 / (norms[member] * R(hager(lutest.Op(op, inverse))))
		}
		dt.WantClose(t, dt.Must(device.Download(s, rcond))(t), want, 1e-3)
	}
}

func TestRealResultsHaveThePrecisionOfTheFactors(t *testing.T) {
	s := dt.Stream(t)
	lu, piv, sign := dt.Must(device.Zeros[complex64](s, 2, 2))(t), dt.Must(device.Zeros[int32](s, 2))(t), dt.Must(device.Zeros[complex64](s, 1))(t)
	numbers := dt.Must(device.Zeros[float64](s, 2))(t)
	dt.WantError(t, lapack.SlogDetOf(s, lu, piv, sign, numbers.Row(0)), "lapack.SlogDetOf: logAbs is f64, and must be f32")
	dt.WantError(t, lapack.GeconOf(s, lapack.MaxRowSum, lu, numbers.Row(0), numbers.Row(1)), "lapack.GeconOf: rcond is f64, and must be f32")
}
