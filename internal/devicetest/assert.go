package devicetest

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
)

// Threshold is what LAPACK's own tests allow a scaled residual.
const Threshold = 30

// Epsilon returns the distance from 1 to the next T.
func Epsilon[T Number]() float64 { return device.TypeOf[T]().Epsilon() }

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must unwraps a result: m := Must(device.New[T](s, n))(t).
func Must[V any](v V, err error) func(testing.TB) V {
	return func(t testing.TB) V {
		t.Helper()
		Check(t, err)
		return v
	}
}

// WantError checks that err is an error whose message has every one of parts.
func WantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}

// WantClose checks that each element of got is within tolerance·|want| of want.
// A NaN matches a NaN, and a tolerance of 0 asks for equality.
func WantClose[T device.Scalar](t testing.TB, got, want []T, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d elements, want %d", len(got), len(want))
	}
	for i := range got {
		g, w := As[complex128](got[i]), As[complex128](want[i])
		near := tolerance > 0 && !cmplx.IsInf(w) && cmplx.Abs((g-w)/2) <= tolerance*cmplx.Abs(w/2) // whole, a modulus could overflow
		if !same(got[i], want[i]) && !near {
			t.Fatalf("element %d is %v, want %v", i, got[i], want[i])
		}
	}
}

// WantSmall checks that a scaled residual is below [Threshold], which NaN is not.
func WantSmall(t testing.TB, what string, ratio float64) {
	t.Helper()
	if ratio >= Threshold || math.IsNaN(ratio) {
		t.Fatalf("%s: scaled error %.3g, want below %d", what, ratio, Threshold)
	}
}

// Random returns n numbers with each part drawn evenly from [-1, 1), the same for the same seed.
func Random[T Number](seed uint64, n int) []T {
	source, values := rand.NewPCG(seed, 0), make([]T, n)
	part := func() float64 { return float64(int64(source.Uint64())) / (1 << 63) }
	for i := range values {
		values[i] = fromParts[T](part)
	}
	return values
}
