// Package eightest has the matrices and the checks that tests of the Hermitian eigensolver share.
package eightest

import (
	"math"
	"math/cmplx"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
)

// Kind is a kind of Hermitian matrix.
type Kind struct {
	Name string
	// lower gives the elements on and below the diagonal.
	lower func(r recipe) func(i, j int) complex128
}

// recipe is what a matrix of any kind is made from.
type recipe struct {
	n                int
	epsilon, largest float64
	random           []complex128 // n×n of them, and real for a real type
}

// fraction runs from 0 to 1 as i runs over the indices.
func (r recipe) fraction(i int) float64 { return float64(i) / float64(max(1, r.n-1)) }

// sign is 1 or -1 at random.
func (r recipe) sign(i int) float64 { return math.Copysign(1, real(r.random[i])) }

// Random has elements that are drawn evenly.
var Random = weighted("random", func(recipe, int, int) float64 { return 1 })

// Kinds has those of LAPACK's tests, and others on which solvers have been seen to fail.
var Kinds = []Kind{
	Random,
	diagonal("zero", func(recipe, int) float64 { return 0 }),
	diagonal("identity", func(recipe, int) float64 { return 1 }),
	diagonal("zeros and a one", func(r recipe, i int) float64 { return math.Floor(r.fraction(i)) }),
	diagonal("geometric diagonal", geometric),
	similar("evenly spaced", func(r recipe, i int) float64 { return r.sign(i) * (1 - r.fraction(i)*(1-r.epsilon)) }),
	similar("geometric", geometric),
	similar("clustered at 0", func(r recipe, i int) float64 { return r.sign(i) * max(r.epsilon, math.Floor(r.fraction(i))) }),
	similar("clustered at 1", func(r recipe, i int) float64 { return 1 + float64(i)*r.epsilon }),
	similar("repeated", func(_ recipe, i int) float64 { return float64(i%3 - 1) }),
	similar("wide", func(r recipe, i int) float64 { return math.Copysign(1e-3*math.Pow(2e9, r.fraction(i)), float64(-i)) }),
	weighted("near overflow", func(r recipe, _, _ int) float64 { return r.largest / float64(2*r.n) }),
	weighted("near underflow", func(r recipe, _, _ int) float64 { return 64 / r.largest }),
	weighted("graded down", func(r recipe, i, j int) float64 { return math.Pow(r.largest, -(r.fraction(i)+r.fraction(j))/2) }),
	weighted("graded up", func(r recipe, i, j int) float64 { return math.Pow(r.largest, (r.fraction(i)+r.fraction(j))/2-1) }),
	weighted("banded", func(_ recipe, i, j int) float64 { return indicator(i-j <= 3) }),
	weighted("tridiagonal", func(_ recipe, i, j int) float64 { return indicator(i-j <= 1) }),
	weighted("arrow", func(_ recipe, i, j int) float64 { return indicator(i == j || j == 0) }),
	weighted("nearly diagonal", func(r recipe, i, j int) float64 { return max(indicator(i == j), 1/math.Sqrt(r.largest)) }),
	{"ones", func(recipe) func(int, int) complex128 { return func(int, int) complex128 { return 1 } }},
	{"glued Wilkinson", gluedWilkinson},
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func geometric(r recipe, i int) float64 { return r.sign(i) * math.Pow(r.epsilon, r.fraction(i)) }

func weighted(name string, weight func(r recipe, i, j int) float64) Kind {
	return Kind{name, func(r recipe) func(int, int) complex128 {
		return func(i, j int) complex128 { return r.random[i*r.n+j] * complex(weight(r, i, j), 0) }
	}}
}

func diagonal(name string, value func(r recipe, i int) float64) Kind {
	return Kind{name, func(r recipe) func(int, int) complex128 {
		return func(i, j int) complex128 { return complex(indicator(i == j)*value(r, i), 0) }
	}}
}

// similar has the given eigenvalues, and is made dense by a few random reflections from both sides.
func similar(name string, value func(r recipe, i int) float64) Kind {
	return Kind{name, func(r recipe) func(int, int) complex128 {
		n, a := r.n, make([]complex128, r.n*r.n)
		for i := range n {
			a[i*n+i] = complex(value(r, i), 0)
		}
		for turn := range min(n, 4) {
			u := r.random[turn*n:][:n]
			tau, y := 2/dot(u, u), times(a, u)
			shift := tau / 2 * dot(u, y)
			for e := range a {
				i, j := e/n, e%n
				a[e] -= tau * (u[i]*cmplx.Conj(y[j]-shift*u[j]) + (y[i]-shift*u[i])*cmplx.Conj(u[j]))
			}
		}
		return func(i, j int) complex128 { return a[i*n+j] }
	}}
}

// gluedWilkinson has copies of W⁺ of order 21, whose values are nearly pairs, joined by small elements.
func gluedWilkinson(r recipe) func(int, int) complex128 {
	const order = 21
	return func(i, j int) complex128 {
		switch {
		case i == j:
			return complex(math.Abs(float64(i%order-order/2)), 0)
		case i%order == 0:
			return complex(indicator(i == j+1)*math.Sqrt(r.epsilon), 0)
		}
		return complex(indicator(i == j+1), 0)
	}
}

// Batch returns a whole Hermitian matrix of order n for each kind.
func Batch[T dt.Number](seed uint64, n int, kinds ...Kind) dt.Host[T] {
	t, elements := device.TypeOf[T](), make([]func(int, int) complex128, len(kinds))
	for member, kind := range kinds {
		elements[member] = kind.lower(recipe{n, t.Epsilon(), t.Largest(), dt.Convert[complex128](dt.Random[T](seed+uint64(member), n*n))})
	}
	return dt.Tabulate(dt.Shape{len(kinds), n, n}, func(member, i, j int) T {
		switch element := elements[member](max(i, j), min(i, j)); {
		case i == j:
			return dt.As[T](real(element))
		case i < j:
			return dt.As[T](cmplx.Conj(element))
		default:
			return dt.As[T](element)
		}
	})
}

// Stored returns a with NaN in all that a routine must not read: the other triangle, and the imaginary parts of the diagonal.
func Stored[T dt.Number](a dt.Host[T], uplo blas.Uplo) dt.Host[T] {
	return dt.Tabulate(a.Shape, func(member, i, j int) T {
		switch element := a.At(member, i, j); {
		case i == j:
			return dt.As[T](complex(dt.As[float64](element), math.NaN()))
		case (i > j) == (uplo == blas.Lower):
			return element
		}
		return dt.As[T](cmplx.NaN())
	})
}
