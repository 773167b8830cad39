package blas_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// triangle is how a solve is told to read its matrix.
type triangle struct {
	uplo  blas.Uplo
	trans blas.Transpose
	diag  blas.Diag
}

var plainLower = triangle{blas.Lower, blas.NoTrans, blas.NonUnit}

func (tri triangle) String() string { return fmt.Sprintf("%c%c%c", tri.uplo, tri.trans, tri.diag) }

func triangles() (all []triangle) {
	for _, uplo := range []blas.Uplo{blas.Lower, blas.Upper} {
		for _, trans := range []blas.Transpose{blas.NoTrans, blas.Trans} {
			for _, diag := range []blas.Diag{blas.NonUnit, blas.Unit} {
				all = append(all, triangle{uplo, trans, diag})
			}
		}
	}
	return all
}

// someTriangles is all of them for a real type. Complex ones, which take longer, get a third
// of the twelve with ConjTrans, and another third for the next i.
func someTriangles[T blas.Number](i int) (some []triangle) {
	if !dt.IsComplex[T]() {
		return triangles()
	}
	for j, tri := range triangles() {
		if tri.trans == blas.NoTrans {
			tri.trans = []blas.Transpose{blas.NoTrans, blas.Trans, blas.ConjTrans}[(i+j)%3]
			some = append(some, tri)
		}
	}
	return some
}

// reads reports whether stored element (i, j) belongs to the triangle.
func (tri triangle) reads(i, j int) bool {
	if i == j {
		return tri.diag == blas.NonUnit
	}
	return (i > j) == (tri.uplo == blas.Lower)
}

// fillTriangles returns a batch of n×n matrices with NaN wherever a solve must not read.
func fillTriangles[T blas.Number](tri triangle, batch, n int, element func(i, j int, random T) T) []T {
	a := dt.Random[T](uint64(n), batch*n*n)
	for at, random := range a {
		a[at] = dt.As[T](cmplx.NaN())
		if i, j := at/n%n, at%n; tri.reads(i, j) {
			a[at] = element(i, j, random)
		}
	}
	return a
}

// randomTriangles are well conditioned at any size.
func randomTriangles[T blas.Number](tri triangle, batch, n int) []T {
	return fillTriangles[T](tri, batch, n, func(i, j int, random T) T {
		if i == j {
			return random + dt.As[T](math.Copysign(1, dt.As[float64](random)))
		}
		return random / dt.As[T](math.Sqrt(float64(n)))
	})
}

// illConditionedTriangle has a condition number that grows like 1.5ⁿ.
func illConditionedTriangle[T blas.Number](tri triangle, n int) []T {
	return fillTriangles[T](tri, 1, n, func(i, j int, random T) T {
		if i == j {
			return 1 + random/8
		}
		return -0.5 + random/8
	})
}

func identity[T blas.Number](n int) []T {
	return fillTriangles(plainLower, 1, n, func(i, j int, _ T) T { return dt.As[T](float64(1 - min(i-j, 1))) })
}

func isFinite[T blas.Number](v T) bool { return v-v == 0 }

// eachExtremeSystem runs test on lower triangles that substitution solves exactly,
// and that scaling with the diagonal's reciprocal ruins.
func eachExtremeSystem[T blas.Number](t *testing.T, test func(t *testing.T, n int, a, b, want []T)) {
	top := device.TypeOf[T]().ExponentBias()
	power := func(fraction float64) T { return dt.As[T](math.Ldexp(1, int(fraction*float64(top)))) }
	subnormal, big, small := dt.As[T](math.Ldexp(1, -top-10)), power(0.75), power(-0.75)
	for name, c := range map[string]struct{ pivot, below, x0, x1 T }{
		"reciprocal overflows":  {subnormal, 1, 2, 1},
		"reciprocal underflows": {power(1) * 1.5, 1, 1, 1},
		"quotient overflows":    {small, big, power(-0.25), power(0.5)},
		"quotient underflows":   {big, small, 1, small},
	} {
		for _, n := range []int{2, 100} {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				a := identity[T](n)
				b := slices.Repeat([]T{1}, n)
				want := slices.Clone(b)
				a[(n-2)*n+n-2], a[(n-1)*n+n-2] = c.pivot, c.below
				b[n-2], b[n-1], want[n-2], want[n-1] = c.pivot*c.x0, c.below*c.x0+c.x1, c.x0, c.x1
				test(t, n, a, b, want)
			})
		}
	}
}

// multiplyTriangle returns op(A)·x and |op(A)|·|x| in double precision, for an n×cols x.
func multiplyTriangle[T blas.Number](tri triangle, n int, a, x []T) (product []complex128, magnitude []float64) {
	cols, wideA, wideX := len(x)/n, dt.Convert[complex128](a[:n*n]), dt.Convert[complex128](x)
	product, magnitude = make([]complex128, len(x)), make([]float64, len(x))
	for i := range n {
		for j := range n {
			element := wideA[i*n+j]
			if i == j && tri.diag == blas.Unit {
				element = 1
			} else if !tri.reads(i, j) {
				continue
			}
			row, col := i, j
			if tri.trans != blas.NoTrans {
				row, col = j, i
			}
			if tri.trans == blas.ConjTrans {
				element = cmplx.Conj(element)
			}
			for c, v := range wideX[col*cols:][:cols] {
				term := element * v
				product[row*cols+c] += term
				magnitude[row*cols+c] += max(math.Abs(real(term)), math.Abs(imag(term)))
			}
		}
	}
	return product, magnitude
}

// backwardError returns the largest |b - op(A)·x| / (ε·|op(A)|·|x|) of a batch.
// It is componentwise, so stricter than LAPACK's ratio, and scaling cannot hide an error from it.
func backwardError[T blas.Number](tri triangle, batch, n int, a, x, b []T) float64 {
	worst, members := 0.0, slices.Collect(slices.Chunk(a, n*n))
	for m := range batch {
		first := m * len(x) / batch
		product, magnitude := multiplyTriangle(tri, n, members[m%len(members)], x[first:][:len(x)/batch])
		for i := range product {
			if residual := cmplx.Abs(dt.As[complex128](b[first+i]) - product[i]); residual != 0 {
				worst = max(worst, residual/magnitude[i]/dt.Epsilon[T]())
			}
		}
	}
	return worst
}
