package builder

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
)

// Exp returns e to the power of the float v, within 1.5 ulp.
//
// Like [Value.Log], [Value.Pow], [Value.Tanh], [Value.Sin] and [Value.Cos], it takes any
// F32 or F64, has the special cases of package math, and gives the same bits on every device.
//
// Each also takes a finite complex value, with the branch cuts of package cmplx. The result is then right to a
// few ulp of its modulus, but the error of Pow grows with |w·log v|.
func (v Value) Exp() Value {
	if v.Type().IsComplex() {
		return complexExp(v)
	}
	if !v.isRealFloat("Exp") {
		return v
	}
	x, _ := clamp(v, expLimit(v.Type()))
	return expOf(reduceByLn2(x))
}

// Tanh returns the hyperbolic tangent of the float v, within 3 ulp.
func (v Value) Tanh() Value {
	if v.Type().IsComplex() {
		return complexTanh(v)
	}
	if !v.isRealFloat("Tanh") {
		return v
	}
	const saturated = 20 // from here on the result rounds to 1
	x, _ := clamp(v.Abs(), saturated)
	r, n := reduceByLn2(x.Add(x))
	scale := powerOfTwo(v.Type(), n)
	grown := expm1Near0(r).MulAdd(scale, scale.Sub(1)) // exp(2x) - 1, without cancellation
	return grown.Div(grown.Add(2)).CopySign(v)
}

// Log returns the natural logarithm of the float v, within 2 ulp.
func (v Value) Log() Value {
	if v.Type().IsComplex() {
		return complexLog(v)
	}
	if !v.isRealFloat("Log") {
		return v
	}
	n, u := reduceForLog(v)
	square, log2 := u.high.Mul(u.high), expansion(ln2(), v.Type(), 2)
	series := economize(logTerm, 0, logReach, v.Type().Epsilon()/2).at(square)
	small := series.Mul(square).MulAdd(u.high, n.MulAdd(log2[1], u.low))
	return withLogCases(v, n.MulAdd(log2[0], u.high.Add(small)))
}

// Pow returns the float v to the power of w, within 2 ulp.
func (v Value) Pow(w Operand) Value {
	if v.Type().IsComplex() || v.Type().IsFloat() && isComplex(w) {
		return kernelOf(v).complexPow(v.Type().Real().Complex(), v, w)
	}
	if !v.isRealFloat("Pow") {
		return v
	}
	if exponent, ok := register(w); ok && exponent.Type() != v.Type() {
		kernelOf(v).Fail("mixed types: Pow of %v has an exponent of type %v", v.Type(), exponent.Type())
		return v
	}
	y, base := kernelOf(v).Const(v.Type(), w), v.Abs()

	// An absolute error in y·log(base) is a relative one in the result, so that takes two words.
	log := doubleWordLog(base)
	product := exactProduct(withLogCases(base, log.high), y)
	x, clamped := clamp(product.high, expLimit(v.Type()))
	r, n := reduceByLn2(x)
	magnitude := expOf(r.Add(clamped.Select(0, log.low.MulAdd(y, product.low))), n)
	magnitude = y.Eq(0).Or(base.Eq(1)).Select(1, y.Eq(1).Select(base, magnitude))

	half := y.Mul(0.5)
	whole, odd := y.Floor().Eq(y), half.Floor().Ne(half)
	undefined := whole.Not().And(v.Lt(0)).And(base.Lt(math.Inf(1)))
	return undefined.Select(math.NaN(), whole.And(odd).Select(magnitude.CopySign(v), magnitude))
}

// expLimit returns a magnitude from which on exp is infinite or zero in type t.
func expLimit(t ptx.Type) float64 {
	return math.Ceil(float64(t.ExponentBias()+t.FractionBits()+2) * math.Ln2)
}

// clamp limits the magnitude of x, and tells whether it had to. Unlike Min, it keeps a NaN.
func clamp(x Value, limit float64) (Value, Pred) {
	beyond := x.Abs().Gt(limit)
	return beyond.Select(kernelOf(x).Const(x.Type(), limit).CopySign(x), x), beyond
}

// expReach bounds what [reduceByLn2] leaves: it is a little over ln(2)/2.
const expReach = 0.347

// reduceByLn2 returns r and an S32 n such that x = r + n·ln(2).
func reduceByLn2(x Value) (r, n Value) {
	multiple, n := nearestMultiple(x, math.Ln2)
	return lessMultiple(x, multiple, expansion(ln2(), x.Type(), 2)), n
}

// expm1Near0 returns exp(r) - 1, for an r within [expReach].
func expm1Near0(r Value) Value {
	term := func(power int) float64 { return 1 / factorial(power+2) }
	return economize(term, -expReach, expReach, r.Type().Epsilon()*0.75).at(r).MulAdd(r.Mul(r), r)
}

// expOf returns exp(r)·2ⁿ. It scales in two halves, so that only the last product can overflow or be subnormal.
func expOf(r, n Value) Value {
	half := n.Shr(1)
	first := powerOfTwo(r.Type(), half)
	return expm1Near0(r).MulAdd(first, first).Mul(powerOfTwo(r.Type(), n.Sub(half)))
}

// logReach bounds the square of the u of [reduceForLog].
const logReach = 0.118

// logTerm gives the series in u² of (2·artanh(u/2) - u) / u³.
func logTerm(power int) float64 { return math.Ldexp(1/float64(2*power+3), -2*power-2) }

// reduceForLog returns a whole float n and u such that log(x) = n·ln(2) + 2·artanh(u/2), for
// a finite x > 0. With x = m·2ⁿ and m between √½ and √2, that u is 2(m - 1)/(m + 1).
func reduceForLog(x Value) (n Value, u doubleWord) {
	k, t := kernelOf(x), x.Type()
	subnormal := x.Lt(t.SmallestNormal())
	x = subnormal.Select(x.Mul(1/t.Epsilon()), x)
	top := topWord(x)
	exponent := top.Sub(topWord(k.Const(t, math.Sqrt2/2))).Shr(topFractionBits(t))
	m := withTopWord(x, top.Sub(exponent.Shl(topFractionBits(t))))

	f, recip := m.Sub(1), m.Add(1).Recip()
	u.high = f.Add(f).Mul(recip)
	gap := f.Sub(u.high) // exact, as the two are close
	u.low = u.high.Neg().MulAdd(f, gap.Add(gap)).Mul(recip)
	return subnormal.Select(exponent.Sub(t.FractionBits()), exponent).Convert(t), u
}

// withLogCases returns log where x is finite and positive, and elsewhere what package math does.
func withLogCases(x, log Value) Value {
	special := x.Eq(0).Select(math.Inf(-1), x.Lt(0).Select(math.NaN(), x))
	return x.Gt(0).And(x.Lt(math.Inf(1))).Select(log, special)
}

// doubleWordLog returns log(x), for a finite x > 0, with about 11 more bits than a float has.
// From the fifth power of u on, the series is small enough for single words.
func doubleWordLog(x Value) doubleWord {
	k, t := kernelOf(x), x.Type()
	n, u := reduceForLog(x)
	square := u.times(u)
	rest := economize(func(power int) float64 { return logTerm(power + 1) }, 0, logReach, 8*t.Epsilon()/expLimit(t))
	twelfth := expansion(bigFloat(0).Quo(bigFloat(1), bigFloat(12)), t, 2)
	series := exactSum(k.Const(t, twelfth[0]), rest.at(square.high).MulAdd(square.high, twelfth[1]))

	log2 := expansion(ln2(), t, 2)
	whole := exactProduct(n, log2[0])
	whole.low = n.MulAdd(log2[1], whole.low)
	return whole.plus(u.plus(square.times(u).times(series)))
}
