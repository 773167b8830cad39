// Package lutest draws linear systems, and judges their factors, solutions and inverses on the host.
//
// Slices are packed row-major batches. Errors are scaled as LAPACK's tests
// scale them, are the worst of the batch, and are NaN if any member's is. They
// come from products with a random vector, so they cost no more than reading the data.
package lutest

import (
	"math"
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// FactorError returns ‖P·A - L·U‖ / (max(m, n)·‖A‖·ε) for m×n members. It is +Inf if
// a pivot is out of range or a multiplier shows that the pivot was not the largest.
func FactorError[T dt.Number](m, n int, a, lu []T, piv []int32) (worst float64) {
	steps, x, mostMultiplier := min(m, n), probe(n), ByType[T](1, math.Sqrt2) // |re| + |im| is up to √2 times the modulus
	for member := range len(a) / max(1, m*n) {
		a, lu := a[member*m*n:][:m*n], lu[member*m*n:][:m*n]
		rest, ux := multiply(a, x), make([]complex128, steps)
		for i, p := range piv[member*steps:][:steps] {
			if int(p) < i || int(p) >= m {
				return math.Inf(1)
			}
			rest[i], rest[p] = rest[p], rest[i]
			ux[i] = dot(lu[i*n+i:][:n-i], x[i:])
			rest[i] -= ux[i]
		}
		for i := range rest {
			multipliers := lu[i*n:][:min(i, steps)]
			if norm(multipliers, 1) > mostMultiplier*(1+4*dt.Epsilon[T]()) {
				return math.Inf(1)
			}
			rest[i] -= dot(multipliers, ux)
		}
		worst = max(worst, scaled[T](rest, norm(a, n), max(m, n)))
	}
	return worst
}

// SolveError returns ‖B - A·X‖ / (n·‖A‖·‖X‖·ε) for n×n members of a, or one for
// the whole batch, and n×cols members of x and b.
func SolveError[T dt.Number](n, cols int, a, x, b []T) (worst float64) {
	v := probe(cols)
	for member := range len(b) / max(1, n*cols) {
		a, x := a[member*n*n%len(a):][:n*n], x[member*n*cols:][:n*cols]
		rest := multiply(b[member*n*cols:][:n*cols], v)
		for i, product := range multiply(a, multiply(x, v)) {
			rest[i] -= product
		}
		worst = max(worst, scaled[T](rest, norm(a, n)*norm(x, cols), n))
	}
	return worst
}

// WantSolved checks the shape and the [SolveError] of x.
func WantSolved[T dt.Number](t testing.TB, a, x, b dt.Host[T]) {
	t.Helper()
	if x.Shape != b.Shape {
		t.Fatalf("x is %v, want %v", x.Shape, b.Shape)
	}
	dt.WantSmall(t, "x", SolveError(b.Shape[1], b.Shape[2], a.Data, x.Data, b.Data))
}

// InverseError returns ‖I - A·X‖ / (n·‖A‖·‖X‖·ε) for n×n members.
func InverseError[T dt.Number](n int, a, x []T) float64 {
	return SolveError(n, n, a, x, slices.Repeat(Identity[T](n), len(a)/max(1, n*n)))
}

// Identity returns the n×n identity.
func Identity[T dt.Number](n int) []T {
	a := make([]T, n*n)
	for i := range n {
		a[i*n+i] = 1
	}
	return a
}

// Transpose returns the transposes of m×n members.
func Transpose[T dt.Number](m, n int, a []T) []T {
	t := make([]T, len(a))
	for e, v := range a {
		t[e-e%(m*n)+e%n*m+e/n%m] = v
	}
	return t
}

// probe returns a vector whose magnitudes are in [½, 1], so that every column counts.
func probe(n int) []complex128 {
	x := dt.Random[float64](0x10, n)
	for i, v := range x {
		x[i] = (v + math.Copysign(1, v)) / 2
	}
	return dt.Convert[complex128](x)
}

func wide[T dt.Number](v T) complex128 { return dt.As[complex128](v) }

func dot[T dt.Number](row []T, x []complex128) (sum complex128) {
	for j, v := range row {
		sum += wide(v) * x[j]
	}
	return sum
}

func multiply[T dt.Number](a []T, x []complex128) []complex128 {
	y := make([]complex128, len(a)/len(x))
	for i := range y {
		y[i] = dot(a[i*len(x):][:len(x)], x)
	}
	return y
}

// norm returns the largest sum of magnitudes over a row.
func norm[T dt.Number](a []T, cols int) (largest float64) {
	for ; len(a) > 0; a = a[cols:] {
		sum := 0.0
		for _, v := range a[:cols] {
			sum += dt.Abs(v)
		}
		largest = max(largest, sum)
	}
	return largest
}

func scaled[T dt.Number](rest []complex128, size float64, n int) float64 {
	if worst := norm(rest, 1); worst != 0 {
		return worst / size / (float64(n) * dt.Epsilon[T]())
	}
	return 0
}
