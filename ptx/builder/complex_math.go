package builder

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
)

// The elementary functions of complex values are made of the real ones. For a finite argument each is right to a
// few ulp of the result's modulus, and overflows only if a part of the result does. Branch cuts are those of package cmplx.

// Atan2 returns the angle of the point (x, v), from -π to π, within 3 ulp. It has the special cases of package math.
func (v Value) Atan2(x Value) Value {
	if !v.isRealFloat("Atan2") {
		return v
	}
	const tanEighth, reach = math.Sqrt2 - 1, 0.172 // reach bounds the square of the first
	k, t := kernelOf(v), v.Type()
	steep := v.Abs().Gt(x.Abs())
	ratio := ratioOfMagnitudes(steep.Select(x, v), steep.Select(v, x))
	far := ratio.Gt(tanEighth)
	r := far.Select(ratio.Sub(1).Div(ratio.Add(1)), ratio)
	term := func(power int) float64 { return float64(power%2*2-1) / float64(2*power+3) }
	square := r.Mul(r)
	angle := economize(term, 0, reach, t.Epsilon()/2).at(square).Mul(square).MulAdd(r, r)

	// The result is a whole number of eighths of a turn, plus or minus that angle.
	eighths := far.Select(k.Const(t, 1), 0)
	eighths, angle = steep.Select(eighths.Neg().Add(2), eighths), steep.Select(angle.Neg(), angle)
	left := topWord(x).Lt(0)
	eighths, angle = left.Select(eighths.Neg().Add(4), eighths), left.Select(angle.Neg(), angle)
	unit := expansion(halfPi(), t, 2)
	return eighths.MulAdd(unit[0]/2, eighths.MulAdd(unit[1]/2, angle)).CopySign(v)
}

// ratioOfMagnitudes returns |small / large|, but 0 for two zeros and 1 for two infinities.
func ratioOfMagnitudes(small, large Value) Value {
	small, large = small.Abs(), large.Abs()
	return small.Eq(large).Select(small.Eq(0).Select(small, 1), small.Div(large))
}

// splitExp is exp(x) as the product of two factors, each of which is finite well beyond where that is.
type splitExp struct{ first, second Value }

func newSplitExp(x Value) splitExp {
	large := x.Gt(float64(x.Type().ExponentBias()-1) * math.Ln2)
	first := large.Select(x.Mul(0.5), x).Exp()
	return splitExp{first, large.Select(first, 1)}
}

// times returns c·exp(x), which for a c of zero is c.
func (e splitExp) times(c Value) Value { return c.Eq(0).Select(c, c.Mul(e.first).Mul(e.second)) }

// splitCosh returns cosh(x) in that form. Where there is a second factor, exp(-|x|) is negligible.
func splitCosh(x Value) splitExp {
	e := newSplitExp(x.Abs())
	return splitExp{e.first.Add(e.first.Recip()).Mul(0.5), e.second}
}

func complexExp(z Value) Value {
	sin, cos := z.Imag().Sincos()
	e := newSplitExp(z.Real())
	return FromParts(e.times(cos), e.times(sin))
}

// complexLog takes log|z| as log(large) + log(1 + (small/large)²)/2, for the magnitudes of the parts.
func complexLog(z Value) Value {
	re, im := z.Real().Abs(), z.Imag().Abs()
	steep := im.Gt(re)
	large := steep.Select(im, re)
	ratio := ratioOfMagnitudes(steep.Select(re, im), large)
	sum := ratio.MulAdd(ratio, 1)
	lost := ratio.MulAdd(ratio, sum.Sub(1).Neg()) // in rounding the sum
	return FromParts(sum.Log().Add(lost).MulAdd(0.5, large.Log()), z.Imag().Atan2(z.Real()))
}

func (k *Kernel) complexSqrt(z Value) Value {
	t := z.Type().Real()
	// A power of four keeps the sum below from overflowing, and a subnormal modulus from being rounded.
	tiny := z.Abs1().Lt(t.SmallestNormal() / t.Epsilon())
	root := tiny.Select(k.Const(t, 1/t.Epsilon()), 0.5)
	scaled := z.Mul(root.Mul(root))
	larger := scaled.Real().Abs().Add(scaled.Abs()).Mul(0.5).Sqrt().Mul(tiny.Select(k.Const(t, t.Epsilon()), 2))
	smaller := z.Imag().Eq(0).Select(0, z.Imag().Abs().Div(larger.Add(larger)))
	left := z.Real().Lt(0)
	return k.Complex(left.Select(smaller, larger), left.Select(larger, smaller).CopySign(z.Imag()))
}

func complexSincos(z Value) (sin, cos Value) {
	s, c := z.Real().Sincos()
	cosh, tanh := splitCosh(z.Imag()), z.Imag().Tanh()
	return FromParts(cosh.times(s), cosh.times(c.Mul(tanh))), FromParts(cosh.times(c), cosh.times(s.Mul(tanh)).Neg())
}

// complexTanh is (sinh a·cosh a + i·sin b·cos b) / (sinh² a + cos² b), divided through by cosh² a. Nothing in it cancels.
func complexTanh(z Value) Value {
	sin, cos := z.Imag().Sincos()
	tanh, cosh := z.Real().Tanh(), splitCosh(z.Real())
	sech := cosh.first.Mul(cosh.second).Recip()
	damped := cos.Mul(sech)
	return FromParts(tanh, sin.Mul(sech).Mul(damped)).Div(damped.MulAdd(damped, tanh.Mul(tanh)))
}

// complexPow is exp(w·log z), but exact where w is 0, or where z is 0 and w is to the right of it.
func (k *Kernel) complexPow(t ptx.Type, z Value, exponent Operand) Value {
	w := k.Const(t, exponent)
	z = k.value(t, z)
	power := complexExp(w.Mul(complexLog(z)))
	return w.Eq(0).Select(1, z.Eq(0).And(w.Real().Gt(0)).Select(0, power))
}
