package mtx

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	negativeZero = math.Copysign(0, -1)
	sameBits     = cmp.Comparer(func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) })
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one containing %q", err, want)
	}
}

func TestDenseSumsDuplicatesAndKeepsNegativeZero(t *testing.T) {
	m := Matrix{2, 3, []Entry{{1, 0, 2}, {0, 2, negativeZero}, {1, 0, 0.5}, {1, 2, 0}}}
	got, err := m.Dense()
	if diff := cmp.Diff([]float64{0, 0, negativeZero, 2.5, 0, 0}, got, sameBits); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestDenseRefuses(t *testing.T) {
	for want, m := range map[string]*Matrix{
		"matrix is nil":                 nil,
		"size -1 x 2 is negative":       {Rows: -1, Cols: 2},
		"16385 x 16384 matrix exceeds":  {Rows: 16385, Cols: 16384},
		"limit of 268435456 elements":   {Rows: math.MaxInt32, Cols: math.MaxInt32},
		"entry 0 at (0, 2) is outside":  {2, 2, []Entry{{0, 2, 1}}},
		"entry 0 at (-1, 0) is outside": {2, 2, []Entry{{-1, 0, 1}}},
	} {
		_, err := m.Dense()
		wantError(t, err, want)
	}
}

func TestFromDense(t *testing.T) {
	got, err := FromDense(2, 3, []float64{0, 1, 0, negativeZero, 0, 2})
	want := &Matrix{2, 3, []Entry{{0, 1, 1}, {1, 0, negativeZero}, {1, 2, 2}}}
	if diff := cmp.Diff(want, got, sameBits); err != nil || diff != "" {
		t.Error(err, diff)
	}
	_, err = FromDense(2, 3, make([]float64, 5))
	wantError(t, err, "needs 6 values, got 5")
	_, err = FromDense(-1, -1, make([]float64, 1))
	wantError(t, err, "negative")
}
