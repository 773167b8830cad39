package devicetest

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
)

// Float is an element type that the library computes in.
type Float interface{ float32 | float64 }

// Threshold is what LAPACK's own tests allow a scaled residual.
const Threshold = 30

// Epsilon returns the distance from 1 to the next T.
func Epsilon[T Float]() float64 { return kernels.Epsilon(device.TypeOf[T]()) }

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
func WantClose[T device.Elem](t testing.TB, got, want []T, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d elements, want %d", len(got), len(want))
	}
	for i := range got {
		g, w := float64(got[i]), float64(want[i])
		near := tolerance > 0 && !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*math.Abs(w)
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

// Random returns n numbers drawn evenly from [-1, 1), the same for the same seed.
func Random[T Float](seed uint64, n int) []T {
	source, values := rand.NewPCG(seed, 0), make([]T, n)
	for i := range values {
		values[i] = T(float64(int64(source.Uint64())) / (1 << 63))
	}
	return values
}

// Convert returns values in another type, such as float64 for a reference.
func Convert[To, From device.Elem](values []From) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}
