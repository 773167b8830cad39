package eightest

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// Want checks that w and v are eigenpairs of the whole matrices a, or some of them: that the values ascend, that the vectors
// keep the sign rule, and that ‖A·V - V·diag(w)‖₁ / (n·ε·‖A‖₁) and ‖Vᴴ·V - I‖₁ / (n·ε) are small. Of many vectors
// it takes a few, and a random combination of all.
func Want[R dt.Float, T dt.Number](t testing.TB, a dt.Host[T], w dt.Host[R], v dt.Host[T]) {
	t.Helper()
	want(t, a, w, v, func(int) operator { return func(x []complex128) []complex128 { return x } })
}

// WantGeneralized is [Want] for A·x = λ·B·x, with ‖A·V - B·V·diag(w)‖ / (n·ε·‖A‖·‖V‖) and ‖Vᴴ·B·V - I‖ / (n·ε). B must be well conditioned.
func WantGeneralized[R dt.Float, T dt.Number](t testing.TB, a, b dt.Host[T], w dt.Host[R], v dt.Host[T]) {
	t.Helper()
	want(t, a, w, v, func(member int) operator {
		elements := dt.Convert[complex128](b.Member(member % b.Shape[0]))
		return func(x []complex128) []complex128 { return times(elements, x) }
	})
}

// operator multiplies a vector by B.
type operator func([]complex128) []complex128

func want[R dt.Float, T dt.Number](t testing.TB, a dt.Host[T], w dt.Host[R], v dt.Host[T], b func(member int) operator) {
	t.Helper()
	for member := range w.Shape[0] {
		what := fmt.Sprintf("member %d of order %d", member, a.Shape[1])
		if !slices.IsSorted(w.Member(member)) {
			t.Fatalf("%s: the values do not ascend: %v", what, w.Member(member))
		}
		residual, orthogonality := errorsOf(a.Member(member%a.Shape[0]), b(member), w.Member(member), v.Member(member))
		dt.WantSmall(t, what+": residual", residual)
		dt.WantSmall(t, what+": orthogonality", orthogonality)
		if col := breaksSignRule(v.Member(member), w.Shape[1]); col >= 0 {
			t.Fatalf("%s: the largest element of vector %d is not real and positive", what, col)
		}
	}
}

func errorsOf[R dt.Float, T dt.Number](matrix []T, b operator, values []R, vectors []T) (residual, orthogonality float64) {
	count := len(values)
	if count == 0 {
		return 0, 0
	}
	n, a, v := len(vectors)/count, dt.Convert[complex128](matrix), dt.Convert[complex128](vectors)
	norm := 0.0
	for row := range slices.Chunk(a, n) {
		norm = max(norm, distance(row, make([]complex128, n)))
	}
	// A subnormal value is right only to the spacing of such numbers.
	norm, unit := max(norm, device.TypeOf[T]().SmallestNormal()), float64(n)*dt.Epsilon[T]()
	for _, x := range probes(n, count) {
		scaled, back, combination := make([]complex128, count), make([]complex128, count), times(v, x)
		for j := range x {
			scaled[j] = x[j] * complex(float64(values[j]), 0)
		}
		image, length := b(combination), math.Sqrt(real(dot(combination, combination)))
		for e, element := range v {
			back[e%count] += cmplx.Conj(element) * image[e/count]
		}
		residual = max(residual, distance(times(a, combination), b(times(v, scaled)))/length/norm/unit)
		orthogonality = max(orthogonality, distance(back, x)/unit)
	}
	return residual, orthogonality
}

// probes returns the combinations of count vectors of length n that are checked, each of length 1.
func probes(n, count int) (all [][]complex128) {
	step := min(1+n*n*count>>17, (count+1)/2)
	for j := 0; j < count; j += step {
		all = append(all, make([]complex128, count))
		all[len(all)-1][j] = 1
	}
	mixed := make([]complex128, count)
	for j, x := range dt.Random[float64](1, count) {
		mixed[j] = complex(math.Copysign(1/math.Sqrt(float64(count)), x), 0)
	}
	return append(all, mixed)
}

// breaksSignRule returns a column that has no positive element which is its largest but for rounding, or -1.
func breaksSignRule[T dt.Number](v []T, count int) int {
	largest, positive := make([]float64, count), make([]float64, count)
	for e, element := range v {
		z, col := dt.As[complex128](element), e%count
		if largest[col] = max(largest[col], cmplx.Abs(z)); imag(z) == 0 {
			positive[col] = max(positive[col], real(z))
		}
	}
	for col := range largest {
		if positive[col] < largest[col]*(1-8*dt.Epsilon[T]()) {
			return col
		}
	}
	return -1
}

// WantValues checks got against the values of all from index first on, relative to n·ε times the largest of those in magnitude.
func WantValues[R dt.Float](t testing.TB, got, all dt.Host[R], first int) {
	t.Helper()
	for member := range got.Shape[0] {
		want, worst := dt.Convert[float64](all.Member(member)), 0.0
		for i, value := range got.Member(member) {
			largest := max(-want[0], want[len(want)-1], device.TypeOf[R]().SmallestNormal())
			worst = max(worst, math.Abs(float64(value)-want[first+i])/largest/float64(len(want))/dt.Epsilon[R]())
		}
		dt.WantSmall(t, fmt.Sprintf("member %d: the values from %d on", member, first), worst)
	}
}

// dot returns xᴴ·y.
func dot(x, y []complex128) (sum complex128) {
	for i := range x {
		sum += cmplx.Conj(x[i]) * y[i]
	}
	return sum
}

// times returns A·x for a row-major A.
func times(a, x []complex128) []complex128 {
	y := make([]complex128, len(a)/len(x))
	for i := range y {
		for j, element := range a[i*len(x):][:len(x)] {
			y[i] += element * x[j]
		}
	}
	return y
}

// distance returns ‖x - y‖₁.
func distance(x, y []complex128) (sum float64) {
	for i := range x {
		sum += cmplx.Abs(x[i] - y[i])
	}
	return sum
}
