package builder

import (
	"math"
	"math/big"
	"slices"
	"sync"

	"github.com/ptxla/ptxla/ptx"
)

// The elementary functions take their constants from here. Every step rounds in
// the same way on every host, so that a kernel's text does not depend on it.

// polynomial is a list of coefficients, from the constant on.
type polynomial []float64

// economize returns the shortest polynomial that Chebyshev economization finds
// within tolerance of a power series on [low, high]. It is close to the minimax one.
func economize(term func(power int) float64, low, high, tolerance float64) polynomial {
	const terms = 20 // the series here have converged by then
	middle, quarter := (low+high)/2, (high-low)/4

	// These are the monic Chebyshev polynomials of the interval. That of degree n stays within ±2·quarterⁿ.
	monic := []polynomial{{2}, {-middle, 1}}
	bounds := []float64{2, 2 * quarter}
	for n := 2; n < terms; n++ {
		next := slices.Concat(polynomial{0}, monic[n-1])
		next.subtract(middle, monic[n-1])
		next.subtract(quarter*quarter, monic[n-2])
		monic, bounds = append(monic, next), append(bounds, bounds[n-1]*quarter)
	}

	change := make(polynomial, terms) // kept apart from the series, whose first terms would round it away
	degree := terms - 1
	for ; degree > 0; degree-- {
		leading := term(degree) + change[degree]
		if tolerance = math.FMA(-math.Abs(leading), bounds[degree], tolerance); tolerance < 0 {
			break
		}
		change.subtract(leading, monic[degree])
	}
	for power := range degree + 1 {
		change[power] += term(power)
	}
	return change[:degree+1]
}

func (p polynomial) subtract(factor float64, q polynomial) {
	for i, c := range q {
		p[i] = math.FMA(-factor, c, p[i])
	}
}

// at evaluates p by Horner's rule.
func (p polynomial) at(x Value) Value {
	sum := kernelOf(x).Const(x.Type(), p[len(p)-1])
	for _, c := range slices.Backward(p[:len(p)-1]) {
		sum = sum.MulAdd(x, c)
	}
	return sum
}

func factorial(n int) float64 {
	product := 1.0
	for i := 2; i <= n; i++ {
		product *= float64(i)
	}
	return product
}

// constantPrecision is in bits. Reducing the largest F64 modulo π/2 takes 1216 of them.
const constantPrecision = 1344

func bigFloat(x float64) *big.Float { return big.NewFloat(x).SetPrec(constantPrecision) }

var (
	ln2 = sync.OnceValue(func() *big.Float { return oddSeries(2, 3, 1) })

	// halfPi is by Machin's formula.
	halfPi = sync.OnceValue(func() *big.Float { return bigFloat(0).Sub(oddSeries(8, 5, -1), oddSeries(2, 239, -1)) })
)

// oddSeries returns factor·arctan(1/q) for a sign of -1, and factor·artanh(1/q) for 1.
func oddSeries(factor, q, sign float64) *big.Float {
	sum, power := bigFloat(0), bigFloat(0).Quo(bigFloat(factor), bigFloat(q))
	for n := 1.0; power.MantExp(nil) > -constantPrecision; n += 2 {
		sum.Add(sum, bigFloat(0).Quo(power, big.NewFloat(n)))
		power.Quo(power, big.NewFloat(sign*q*q))
	}
	return sum
}

// expansion returns count numbers of type t, each the nearest to what those before it leave of x.
func expansion(x *big.Float, t ptx.Type, count int) []float64 {
	rest, terms := new(big.Float).Copy(x), make([]float64, count)
	for i := range terms {
		term := new(big.Float).SetPrec(uint(t.FractionBits() + 1)).Set(rest)
		terms[i], _ = term.Float64() // it is exact
		rest.Sub(rest, term)
	}
	return terms
}
