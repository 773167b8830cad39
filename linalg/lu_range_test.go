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
	"github.com/ptxla/ptxla/internal/lutest"
	"github.com/ptxla/ptxla/linalg"
)

// measures are what the functions and LU's methods tell of each member.
type measures struct{ det, sign, logAbs, rcond []float64 }

// measure also checks that the functions and the methods agree.
//
// A complex a is a real matrix that [lutest.Rotated] has turned, and the measures are those of the real one.
func measure[T dt.Number](t *testing.T, s *device.Stream, a device.Matrix[T]) measures {
	t.Helper()
	before := s.Device().Stats().BytesInUse
	det := dt.Must(linalg.Det(s, a))(t)
	sign, logAbs, err := slogDet(s, a)
	dt.Check(t, err)
	lu, err := linalg.NewLU(s, a)
	if !errors.As(err, new(linalg.BatchError)) { // the factors themselves may be out of range
		dt.Check(t, err)
	}
	luSign, luLogAbs, err := lu.SlogDet(s)
	dt.Check(t, err)
	dt.WantClose(t, slices.Concat(dt.Must(lu.Det(s))(t), luSign, luLogAbs), slices.Concat(det, sign, logAbs), 0)
	rcond := dt.Must(lu.Rcond(s))(t)
	dt.Check(t, lu.Free())
	if leaked := s.Device().Stats().BytesInUse - before; leaked != 0 {
		t.Errorf("%d bytes leak", leaked)
	}
	n, turn := a.Rows(), 1+0i
	for i, v := range lutest.Rotated[T](n, n, lutest.Identity[float64](n)) {
		if i%(n+1) == 0 {
			turn *= dt.As[complex128](v)
		}
	}
	turnedBack := func(values []T) (parts []float64) {
		for _, z := range dt.Convert[complex128](values) {
			along, across := real(z), imag(z)
			if real(turn) == 0 {
				along, across = across, along
			}
			if math.Abs(across) > 0 {
				t.Errorf("%v is no multiple of %v", z, turn)
			}
			parts = append(parts, along*(real(turn)+imag(turn)))
		}
		return parts
	}
	return measures{turnedBack(det), turnedBack(sign), dt.Convert[float64](logAbs), dt.Convert[float64](rcond)}
}

// slogDet is SlogDetOf with the logarithms in the type of a.
func slogDet[T dt.Number](s *device.Stream, a device.Matrix[T]) (sign, logAbs []T, err error) {
	if device.TypeOf[T]().IsDouble() {
		sign, logAbs, err := linalg.SlogDetOf[float64](s, a)
		return sign, dt.Convert[T](logAbs), err
	}
	sign, single, err := linalg.SlogDetOf[float32](s, a)
	return sign, dt.Convert[T](single), err
}

func wantBetween(t *testing.T, name string, got, least, most float64) {
	t.Helper()
	if !(got >= least && got <= most) {
		t.Errorf("%s is %g, want %g to %g", name, got, least, most)
	}
}

func TestMeasuresAtTheEndsOfTheRange(t *testing.T) {
	dt.Four(t, testMeasuresAtTheEndsOfTheRange[float32], testMeasuresAtTheEndsOfTheRange[float64],
		testMeasuresAtTheEndsOfTheRange[complex64], testMeasuresAtTheEndsOfTheRange[complex128])
}

func testMeasuresAtTheEndsOfTheRange[T dt.Number](t *testing.T) {
	s, largest, quarter, huge, c := dt.Stream(t), device.TypeOf[T]().Largest(), 0x1p126, 2e38, 1e25
	if device.TypeOf[T]().IsDouble() {
		quarter, huge, c = 0x1p1022, 1e308, 1e200
	}
	of := func(elements ...float64) measures {
		n := int(math.Sqrt(float64(len(elements))))
		return measure(t, s, dt.Must(device.Upload(s, lutest.Rotated[T](n, n, elements), n, n))(t))
	}
	wantNear := func(name string, got, want float64) {
		t.Helper()
		slack := 1e-5 * math.Abs(want)
		wantBetween(t, name, got, want-slack, want+slack)
	}
	wantBetween(t, "rcond where the norm overflows", of(0.6*largest, 0, 0.6*largest, 0.6*largest).rcond[0], 0.25, 0.75)
	wantNear("rcond of a tridiagonal", of(2*quarter, -quarter, 0, -quarter, 2*quarter, -quarter, 0, -quarter, 2*quarter).rcond[0], 0.125)
	overflows := of(huge, huge, -huge, huge)
	wantNear("logAbs where the factors overflow", overflows.logAbs[0], math.Ln2+2*math.Log(huge))
	wantNear("rcond where the factors overflow", overflows.rcond[0], 0.5)
	wantNear("det where a multiplier underflows", of(c, c, 1/c, 2/c).det[0], 1)
	wantNear("det where a column hides that", of(c, c, 0, 1/c, 2/c, c, 0, 0, c).det[0], c)
	wantNear("det of a singular matrix whose multiplier underflows", of(quarter, quarter, 1/quarter, 1/quarter).det[0], 0)
	wantNear("det where a large row would be a bad pivot", of(2, c, c, 1, 1, 2, 1, 2, 1).det[0], 2*c)

	// Equilibrating rows and then columns, or the reverse, would lose the middle element.
	for _, graded := range []measures{of(1/c, c, 0, 0, 1/c, c, 0, 0, 1/c), of(1/c, 0, 0, c, 1/c, 0, 0, c, 1/c)} {
		wantNear("logAbs of a graded triangle", graded.logAbs[0], -3*math.Log(c))
		wantNear("rcond of a graded triangle", graded.rcond[0], 0)
	}

	// An exact zero stays one, although balancing would change the pivots.
	const batch, n = 24, 4
	random, data := rand.New(rand.NewPCG(3, 4)), make([]float64, batch*n*n)
	for e := range data {
		if data[e] = float64((random.IntN(9) - 4) << (e / n % n * 2)); e/n%n == n-1 {
			data[e] = data[e-n] + data[e-3*n]
		}
	}
	a := dt.Must(device.Upload(s, lutest.Rotated[T](n, n, data), batch, n, n))(t)
	_, err := linalg.NewLU(s, a)
	var singular linalg.BatchError
	if !errors.As(err, &singular) {
		t.Fatalf("got %v, want singular members", err)
	}
	got := measure(t, s, a)
	for _, e := range singular {
		i := e.Member
		dt.WantClose(t, []float64{got.det[i], got.sign[i], got.logAbs[i], got.rcond[i]}, []float64{0, 0, math.Inf(-1), 0}, 0)
	}
}

// scaledMember is B with row i times 2^rows[i] and column j times 2^cols[j].
type scaledMember struct {
	b          *mat.Dense
	rows, cols []int
}

// drawScaled returns a well-conditioned B, dense or sparse, whose elements have so few bits that they stay exact when subnormal.
func drawScaled(random *rand.Rand, n, lowest, highest, kind int) scaledMember {
	const bits = 4
	m, order := scaledMember{mat.NewDense(n, n, nil), make([]int, n), make([]int, n)}, random.Perm(n)
	shape, diagonal := random.IntN(4), float64(2*n+1)
	for i := range n {
		for j := range n {
			if kept := []bool{true, j >= i, j <= i, random.IntN(n) < 2}[shape]; kept {
				m.b.Set(order[i], j, float64(random.IntN(2<<bits+1)-1<<bits)/(1<<bits))
			}
		}
		m.b.Set(order[i], i, math.Copysign(diagonal, random.NormFloat64()))
	}
	_, headroom := math.Frexp(diagonal)
	lowest, highest = lowest+bits, highest-headroom
	between := func(low, high int) int {
		return []int{low, high, low + random.IntN(high-low+1)}[min(random.IntN(6), 2)]
	}
	whole := between(lowest, highest)
	for i := range n {
		switch kind {
		case 0:
			m.rows[i] = whole
		case 1:
			m.rows[i] = between(lowest, highest)
		case 2:
			m.cols[i] = between(lowest, highest)
		case 3:
			m.rows[i], m.cols[i] = between(lowest/2, highest/2), between(lowest/2, highest/2)
		case 4: // so that the condition is in range
			m.rows[i] = whole/2 + between(-highest/4, highest/4)
		case 5:
			m.cols[i] = whole/2 + between(-highest/4, highest/4)
		}
	}
	return m
}

func (m scaledMember) elements() (a []float64) {
	for i, row := range m.rows {
		for j, col := range m.cols {
			a = append(a, math.Ldexp(m.b.At(i, j), row+col))
		}
	}
	return a
}

func (m scaledMember) slogDet() (sign, logAbs float64) {
	logAbs, sign = mat.LogDet(m.b)
	for i, row := range m.rows {
		logAbs += math.Ln2 * float64(row+m.cols[i])
	}
	return sign, logAbs
}

// rcond is exact if only the rows or only the columns are scaled.
func (m scaledMember) rcond(t *testing.T) float64 {
	var a, inverse mat.Dense
	dt.Check(t, inverse.Inverse(m.b))
	top, bottom := slices.Max(m.rows)+slices.Max(m.cols), slices.Min(m.rows)+slices.Min(m.cols)
	a.Apply(func(i, j int, x float64) float64 { return math.Ldexp(x, m.rows[i]+m.cols[j]-top) }, m.b)
	inverse.Apply(func(i, j int, x float64) float64 { return math.Ldexp(x, bottom-m.cols[i]-m.rows[j]) }, &inverse)
	return math.Ldexp(1/(mat.Norm(&a, 1)*mat.Norm(&inverse, 1)), bottom-top)
}

func TestMeasuresAtAnyScale(t *testing.T) {
	dt.Four(t, testMeasuresAtAnyScale[float32], testMeasuresAtAnyScale[float64], testMeasuresAtAnyScale[complex64], testMeasuresAtAnyScale[complex128])
}

func testMeasuresAtAnyScale[T dt.Number](t *testing.T) {
	const kinds, both = 7, 3 // the last kind is not scaled
	s, eps, elem := dt.Stream(t), dt.Epsilon[T](), device.TypeOf[T]()
	lowest, highest := 1-elem.ExponentBias()-elem.FractionBits(), 1+elem.ExponentBias()
	for k, n := range dt.Sizes([]int{1, 2, 3, 6, 17}, 32, 50, 80, 150, 300) {
		random, members, data := rand.New(rand.NewPCG(1, uint64(n))), make([]scaledMember, kinds*max(1, 12/n)), []T{}
		for i := range members {
			members[i] = drawScaled(random, n, lowest, highest, i%kinds)
			data = append(data, lutest.Rotated[T](n, n, members[i].elements())...)
		}
		a := dt.Place(t, s, dt.Layouts[k%len(dt.Layouts)], data, len(members), n, n)
		got := measure(t, s, a.Matrix)
		for i, m := range members {
			name := fmt.Sprintf(" of order %d, member %d", n, i)
			sign, logAbs := m.slogDet()
			slack := dt.Threshold * eps * (float64(n) + math.Abs(logAbs))
			wantBetween(t, "sign"+name, got.sign[i], sign, sign)
			wantBetween(t, "logAbs"+name, got.logAbs[i], logAbs-slack, logAbs+slack)
			least, exp := math.Ldexp(1, lowest), func(x float64) float64 { return dt.As[float64](dt.As[T](math.Exp(x/2) * math.Exp(x/2))) } // math.Exp overflows too soon
			wantBetween(t, "det"+name, sign*got.det[i], exp(logAbs-slack)-least, exp(logAbs+slack)+least)
			if rcond := m.rcond(t); i%kinds != both {
				underflows := math.Ldexp(float64(n), 8-highest)
				wantBetween(t, "rcond"+name, got.rcond[i], 0.99*rcond-underflows, 10*rcond+underflows)
			}
		}
		for i := range min(kinds, 20/n) {
			alone := measure(t, s, a.Member(i))
			dt.WantClose(t, []float64{alone.det[0], alone.logAbs[0], alone.rcond[0]}, []float64{got.det[i], got.logAbs[i], got.rcond[i]}, 0)
		}
		dt.WantClose(t, a.Result(t), data, 0)
	}
}

// A large member is first just equilibrated. That does for member 1, but loses the diagonal of member 2.
func TestLargeMembersAreBalancedAsFarAsTheyNeed(t *testing.T) {
	t.Parallel()
	const n, c = 65, 0x1p80
	s, data := dt.Stream(t), slices.Repeat(lutest.Identity[float32](n), 4)
	data[n*n], data[3*n*n] = c, 0
	for i := range 3 {
		data[2*n*n+i*n+i], data[2*n*n+i*n+i+1] = 1/c, c
	}
	lu, _ := linalg.NewLU(s, dt.Must(device.Upload(s, data, 4, n, n))(t))
	_, logAbs, err := lu.SlogDet(s)
	dt.Check(t, err)
	dt.WantClose(t, dt.Convert[float64](logAbs), []float64{0, math.Log(c), -3 * math.Log(c), math.Inf(-1)}, 1e-6)
	dt.WantClose(t, dt.Must(lu.Rcond(s))(t), []float32{1, 1 / c, 0, 0}, 1e-6)
}

// Partial pivoting doubles the last column of Wilkinson's matrix at each step, whatever its scale.
func TestMeasuresFailWhereTheFactorsGrowOutOfRange(t *testing.T) {
	t.Parallel()
	const n = 130
	s, data := dt.Stream(t), make([]float32, n*n)
	for i := range n {
		copy(data[i*n:], slices.Repeat([]float32{-1}, i))
		data[i*n+i], data[i*n+n-1] = 1, 1
	}
	sign, logAbs, err := linalg.SlogDet(s, dt.Must(device.Upload(s, data, n, n))(t))
	dt.WantError(t, err, "linalg.SlogDet: member 0: elimination overflows")
	dt.WantClose(t, slices.Concat(sign, logAbs), slices.Repeat([]float32{float32(math.NaN())}, 2), 0)
}
