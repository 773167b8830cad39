package builder

import "math"

// The formulas for |z| and 1/z square the parts of z, which overflows or underflows
// over half of the type's range. So z is first scaled to about 1 by a power of two.

// normalized is the complex number unit·2^exponent.
type normalized struct {
	unit     Value // its larger part is below 4, and at least 1 unless the number was subnormal
	exponent Value // an S32; 2 to the power of it, and of its negative, are normal floats
	larger   Value // of the magnitudes of the parts, before scaling
}

func (k *Kernel) normalize(z Value) normalized {
	t := z.Type().Real()
	n := normalized{larger: z.Real().Abs().Max(z.Imag().Abs())}
	bias := t.ExponentBias()
	n.exponent = topWord(n.larger).Shr(topFractionBits(t)).Sub(bias).Max(1 - bias).Min(bias - 1)
	n.unit = z.Mul(powerOfTwo(t, n.exponent.Neg()))
	return n
}

func (k *Kernel) complexAbs(z Value) Value {
	n := k.normalize(z)
	return n.unit.AbsSq().Sqrt().Mul(powerOfTwo(z.Type().Real(), n.exponent))
}

func (k *Kernel) complexRecip(z Value) Value {
	t, n := z.Type().Real(), k.normalize(z)
	recip := n.unit.Conj().Mul(n.unit.AbsSq().Recip()).Mul(powerOfTwo(t, n.exponent.Neg()))
	special, limit := k.limitOfRecip(n)
	return special.Select(limit, recip)
}

func (k *Kernel) complexQuotient(v Value, w Operand) Value {
	if !isComplex(w) {
		return v.eachPart(func(part Value) Value { return part.Div(w) })
	}
	t := v.Type().Real()
	x, y := k.normalize(v.Convert(t.Complex())), k.normalize(k.value(t.Complex(), w))
	a, b, c, d := x.unit.Real(), x.unit.Imag(), y.unit.Real(), y.unit.Imag()
	// The real part rounds as AbsSq does, and the other is not fused, so that z/z is exactly 1.
	unit := k.Complex(b.MulAdd(d, a.Mul(c)), b.Mul(c).Sub(a.Mul(d))).Div(y.unit.AbsSq())
	// The difference of the exponents may be beyond a float's, but its halves are not.
	exponent := x.exponent.Sub(y.exponent)
	half := exponent.Shr(1)
	quotient := unit.Mul(powerOfTwo(t, half)).Mul(powerOfTwo(t, exponent.Sub(half)))
	special, limit := k.limitOfRecip(y)
	return special.Select(v.Mul(limit), quotient)
}

// limitOfRecip returns whether n is zero or infinite, where the formulas give NaN, and then its real reciprocal.
func (k *Kernel) limitOfRecip(n normalized) (special Pred, limit Value) {
	zero := n.unit.AbsSq().Eq(0)
	return zero.Or(n.larger.Eq(math.Inf(1))), zero.Select(k.Const(n.larger.Type(), math.Inf(1)), 0)
}
