package devicetest

import (
	"math"
	"testing"
)

func TestResidualsSeeADroppedConjugateAndNaN(t *testing.T) {
	a, x := Host[complex64]{Shape{1, 2, 2}, []complex64{1 + 1i, 2, 0, 3i}}, Host[complex64]{Shape{2, 2, 1}, []complex64{1i, 1, 0, 2}}
	b := Host[complex64]{x.Shape, []complex64{1 + 1i, 3i, 4, 6i}}
	WantSmall(t, "A·X = B", SolveError(a, x, b))
	WantSmall(t, "B = 2i·A·X + (1-2i)·B", ProductError(b, 2i, a, x, 1-2i, b))
	if got := SolveError(ConjAll(a), x, b); got < Threshold {
		t.Errorf("the conjugate of A has an error of only %g", got)
	}
	if got := SolveError(a, x, Unset[complex64](b.Shape)); !math.IsNaN(got) {
		t.Errorf("NaN has an error of %g", got)
	}
}

// A power of two times 0.1 is exact, and a plain sum of so many tenths is far from it.
func TestProductErrorOfALongSum(t *testing.T) {
	const depth = 1 << 16
	row := Tabulate(Shape{1, 1, depth}, func(_, _, _ int) float64 { return 0.1 })
	ones := Tabulate(Shape{1, depth, 1}, func(_, _, _ int) float64 { return 1 })
	exact := Host[float64]{Shape: Shape{1, 1, 1}, Data: []float64{depth * row.Data[0]}}
	WantSmall(t, "the exact sum", ProductError(exact, 1, row, ones, 0, exact))
}
