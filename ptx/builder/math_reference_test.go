package builder_test

import (
	"math"
	"math/big"
	"sync"
)

// Package math is off by many ulp in places, such as for large powers, so these work in math/big.

const (
	referenceBits = 128
	angleBits     = 1280 // enough to reduce any float64
)

func newReference() *big.Float { return new(big.Float).SetPrec(referenceBits) }

// taylor sums the terms xⁿ/n! for n = first, first+step, ..., each with sign times the sign of the one before.
func taylor(x *big.Float, first, step int, sign float64) *big.Float {
	sum, term, factor := newReference(), newReference().SetInt64(1), 1.0
	for n := 0; term.Sign() != 0 && (n <= first || term.MantExp(nil) > sum.MantExp(nil)-referenceBits); n++ {
		if n >= first && (n-first)%step == 0 {
			sum.Add(sum, newReference().Mul(term, big.NewFloat(factor)))
			factor *= sign
		}
		term.Mul(term, x).Quo(term, big.NewFloat(float64(n+1)))
	}
	return sum
}

func bigExp(x *big.Float) *big.Float {
	const halvings = 16
	power := taylor(newReference().SetMantExp(x, -halvings), 0, 1, 1)
	for range halvings {
		power.Mul(power, power)
	}
	return power
}

// bigLog corrects package math's result by a step of Newton's method.
func bigLog(x float64) *big.Float {
	fraction, exponent := math.Frexp(x)
	guess := math.Log(fraction) + float64(exponent)*math.Ln2
	if 0.5 < x && x < 2 {
		guess = math.Log1p(x - 1)
	}
	ratio := newReference().Quo(big.NewFloat(x), bigExp(big.NewFloat(guess)))
	return ratio.Sub(ratio, big.NewFloat(1)).Add(ratio, big.NewFloat(guess))
}

func bigTanh(x float64) *big.Float {
	twice := big.NewFloat(2 * max(-50, min(x, 50)))
	grown := newReference().Sub(bigExp(twice), big.NewFloat(1))
	if math.Abs(x) < 0.01 {
		grown = taylor(twice, 1, 1, 1)
	}
	return grown.Quo(grown, newReference().Add(grown, big.NewFloat(2)))
}

// twoPi is by the arithmetic-geometric mean, which the builder does not use.
var twoPi = sync.OnceValue(func() *big.Float {
	wide := func(x float64) *big.Float { return big.NewFloat(x).SetPrec(angleBits) }
	a, b, sum := wide(1), wide(0).Sqrt(wide(0.5)), wide(0.25)
	for i := range 12 {
		gap := wide(0).Sub(a, b)
		sum.Sub(sum, gap.SetMantExp(gap.Mul(gap, gap), i-2))
		a, b = wide(0).Quo(wide(0).Add(a, b), wide(2)), wide(0).Sqrt(wide(0).Mul(a, b))
	}
	return a.Mul(a, a).Quo(a, sum).Mul(a, wide(2))
})

// withinATurn returns x less its whole turns.
func withinATurn(x float64) *big.Float {
	turns, _ := new(big.Float).Quo(big.NewFloat(x), twoPi()).Int(nil)
	whole := new(big.Float).Mul(new(big.Float).SetInt(turns), twoPi())
	return newReference().Sub(big.NewFloat(x), whole)
}
