package factors

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// scaled is the number mantissa·2^exponent, an F64 or C128 and an S64. The magnitude of the mantissa, or of
// its larger part, is in [1, 2), unless it is zero, infinite or NaN: then the exponent means nothing.
type scaled struct{ mantissa, exponent builder.Value }

// isOrdinary returns whether v is finite and not zero.
func isOrdinary(v builder.Value) builder.Pred { return v.Abs().Gt(0).And(v.Abs().Lt(math.Inf(1))) }

func withoutNegativeZero(v builder.Value) builder.Value {
	if v.Type().IsComplex() {
		return v.Add(0i)
	}
	return v.Add(0)
}

// split returns an F64 or C128 as a scaled number.
func split(v builder.Value) scaled {
	if v.Type().IsComplex() {
		larger := ieee.LargerPart(v)
		exponent := isOrdinary(larger).Select(split(larger).exponent, 0)
		return scaled{scaled{v, exponent.Neg()}.value(), exponent}
	}
	const lift = 64 // makes any subnormal number normal
	fractionBits := ptx.F64.FractionBits()
	subnormal := v.Abs().Lt(ptx.F64.SmallestNormal())
	bits := subnormal.Select(v.Mul(math.Ldexp(1, lift)), v).Bitcast(ptx.S64)
	exponent := bits.Shr(fractionBits).And(ieee.Special(ptx.F64)).Sub(ptx.F64.ExponentBias())
	mantissa := bits.Sub(exponent.Shl(fractionBits)).Bitcast(ptx.F64)
	return scaled{isOrdinary(v).Select(mantissa, v), subnormal.Select(exponent.Sub(lift), exponent)}
}

// value returns the nearest float64 or complex128. It scales in two halves, so that each factor is normal and only the last rounds.
func (s scaled) value() builder.Value {
	const beyondAnyFloat = 1100
	exponent := s.exponent.Max(-beyondAnyFloat).Min(beyondAnyFloat)
	half := exponent.Shr(1)
	return s.mantissa.Mul(ieee.WidePow2(half)).Mul(ieee.WidePow2(exponent.Sub(half)))
}

// sign returns the number over its magnitude, or the number itself if it is 0 or NaN.
func (s scaled) sign(k *builder.Kernel) builder.Value {
	if s.mantissa.Type().IsComplex() {
		size := s.mantissa.AbsSq().Sqrt()
		return s.mantissa.Div(size.Eq(0).Select(1, size))
	}
	return s.mantissa.Abs().Gt(0).Select(k.Const(ptx.F64, 1).CopySign(s.mantissa), s.mantissa)
}

// logAbs returns the logarithm of the magnitude. With the mantissa m brought
// within a factor √2 of 1, log m = 2·(z + z³/3 + z⁵/5 + ...) for z = (m-1)/(m+1).
func (s scaled) logAbs(k *builder.Kernel) builder.Value {
	if s.mantissa.Type().IsComplex() {
		square := split(s.mantissa.AbsSq())
		return scaled{square.mantissa, s.exponent.MulAdd(2, square.exponent)}.logAbs(k).Mul(0.5)
	}
	const terms = 11 // z² < 0.03, so the next is below 2⁻⁵⁵
	k.Comment("Take the logarithm.")
	size := s.mantissa.Abs()
	high := size.Gt(math.Sqrt2)
	m, exponent := high.Select(size.Mul(0.5), size), high.Select(s.exponent.Add(1), s.exponent)
	z := m.Sub(1).Div(m.Add(1))
	square, series := z.Mul(z), k.Const(ptx.F64, 0)
	for i := terms - 1; i >= 0; i-- {
		series = series.MulAdd(square, 2/float64(2*i+1))
	}
	log := exponent.Convert(ptx.F64).MulAdd(math.Ln2, series.Mul(z))
	return isOrdinary(size).Select(log, size.Eq(0).Select(math.Inf(-1), size))
}
