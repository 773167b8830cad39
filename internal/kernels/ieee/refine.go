package ieee

import (
	"github.com/ptxla/ptxla/ptx/builder"
)

// The exact instructions for 1/x and √x branch on extreme arguments, which holds up
// all that waits for them. These start from a seed of 20 bits instead, have no
// branch, and give about an ulp for a normal x. A step of second order is enough
// for F32, and F64 needs one of third.

// Recip returns 1/x in the fewest steps for its type. x may be complex, and must not be one that [IsExtreme].
func Recip(x builder.Value) builder.Value {
	if x.Type().IsComplex() {
		return complexRecip(x)
	}
	if !x.Type().IsDouble() {
		seed, miss := seedRecip(x)
		return seed.MulAdd(miss, seed)
	}
	return CubicRecip(x)
}

// complexRecip returns conj(z)/|z|², with both terms divided by a power of two near |z|, so that the square stays in range.
func complexRecip(z builder.Value) builder.Value {
	t := z.Type().Real()
	bits, fraction := BitsType(t), t.FractionBits()
	exponent := z.Abs1().Bitcast(bits).And(Special(t) << fraction)
	unit := z.Mul(exponent.Neg().Add(2 * t.ExponentBias() << fraction).Bitcast(t))
	return unit.Conj().Mul(Recip(unit.Real().MulAdd(z.Real(), unit.Imag().Mul(z.Imag()))))
}

// CubicRecip returns 1/x by a step of third order.
func CubicRecip(x builder.Value) builder.Value {
	seed, miss := seedRecip(x)
	return seed.MulAdd(miss.MulAdd(miss, miss), seed)
}

// seedRecip returns a rough 1/x, and 1 - x·seed.
func seedRecip(x builder.Value) (seed, miss builder.Value) {
	seed = x.ApproxRecip()
	return seed, x.Neg().MulAdd(seed, 1)
}

// Rsqrt returns 1/√x in the fewest steps for its type.
func Rsqrt(x builder.Value) builder.Value {
	if !x.Type().IsDouble() {
		seed, miss := seedRsqrt(x)
		return seed.Mul(0.5).MulAdd(miss, seed)
	}
	return CubicRsqrt(x)
}

// CubicRsqrt returns 1/√x by a step of third order.
func CubicRsqrt(x builder.Value) builder.Value {
	seed, miss := seedRsqrt(x)
	return seed.Mul(miss).MulAdd(miss.MulAdd(0.375, 0.5), seed)
}

// seedRsqrt returns a rough 1/√x, and 1 - x·seed².
func seedRsqrt(x builder.Value) (seed, miss builder.Value) {
	seed = x.ApproxRsqrt()
	return seed, x.Mul(seed).Neg().MulAdd(seed, 1)
}

// Quotient returns a/b, given about 1/b, by correcting their product.
func Quotient(a, b, overB builder.Value) builder.Value {
	q := a.Mul(overB)
	return q.Neg().MulAdd(b, a).MulAdd(overB, q)
}
