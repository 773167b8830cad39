package builder

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
)

// The elementary functions are made of exactly rounded instructions in their
// argument's own precision. So they give the same bits on every GPU and on the
// emulator, and F32 stays quick on cards whose F64 is slow.

// Floor returns the greatest whole number that is not above the float v.
func (v Value) Floor() Value {
	if !v.isRealFloat("Floor") {
		return v
	}
	return v.apply(ptx.OpFloor, v.Type())
}

// Round returns the whole number nearest to the float v, and for a half the one further from zero.
func (v Value) Round() Value {
	if !v.isRealFloat("Round") {
		return v
	}
	belowHalf := 0.5 - v.Type().Epsilon()/4 // adding 0.5 would carry this number itself up to 1
	return v.Abs().Add(belowHalf).Floor().CopySign(v)
}

// isRealFloat reports whether v is an F32 or F64, and records a mistake if it is not.
func (v Value) isRealFloat(function string) bool {
	if !v.Type().IsFloat() {
		kernelOf(v).Fail("%s is defined on f32 and f64, not on %v", function, v.Type())
	}
	return v.Type().IsFloat()
}

// nearestMultiple returns the whole number nearest to x/unit, as a float and as an S32
// that has its low bits. Adding a large constant rounds it, which is quicker than a conversion.
func nearestMultiple(x Value, unit float64) (n, low Value) {
	shift := 1.5 / x.Type().Epsilon()
	shifted := x.MulAdd(1/unit, shift)
	if x.Type().Size() == 8 {
		low, _ = shifted.Split()
		return shifted.Sub(shift), low.Bitcast(ptx.S32)
	}
	return shifted.Sub(shift), shifted.Bitcast(ptx.S32).Sub(int32(math.Float32bits(float32(shift))))
}

// lessMultiple returns x - n·unit, for a unit that is the sum of the given terms.
func lessMultiple(x, n Value, unit []float64) Value {
	for _, term := range unit {
		x = n.MulAdd(-term, x)
	}
	return x
}

// topFractionBits returns how many bits lie below the exponent in the top 32 of a float of type t.
func topFractionBits(t ptx.Type) int { return t.FractionBits() % 32 }

// topWord returns the 32 bits of x that have its sign and exponent, as an S32.
func topWord(x Value) Value {
	if x.Type().Size() == 8 {
		_, x = x.Split()
	}
	return x.Bitcast(ptx.S32)
}

// withTopWord returns x with another [topWord].
func withTopWord(x, top Value) Value {
	if x.Type().Size() == 8 {
		low, _ := x.Split()
		return kernelOf(x).Join(x.Type(), low, top.Bitcast(ptx.U32))
	}
	return top.Bitcast(x.Type())
}

// powerOfTwo returns 2ⁿ in type t, for an S32 n that makes it a normal number.
func powerOfTwo(t ptx.Type, n Value) Value {
	return withTopWord(kernelOf(n).Const(t, 0), n.Add(t.ExponentBias()).Shl(topFractionBits(t)))
}

// doubleWord is the sum of two floats, which has about twice the precision of one.
type doubleWord struct{ high, low Value }

// exactProduct returns a·b.
func exactProduct(a Value, b Operand) doubleWord {
	high := a.Mul(b)
	return doubleWord{high, a.MulAdd(b, high.Neg())}
}

// exactSum returns a + b, for an a that is zero or has at least the exponent of b.
func exactSum(a, b Value) doubleWord {
	high := a.Add(b)
	return doubleWord{high, a.Sub(high).Add(b)}
}

// plus returns a + b, on the condition of [exactSum].
func (a doubleWord) plus(b doubleWord) doubleWord {
	sum := exactSum(a.high, b.high)
	return doubleWord{sum.high, sum.low.Add(a.low.Add(b.low))}
}

func (a doubleWord) times(b doubleWord) doubleWord {
	product := exactProduct(a.high, b.high)
	return doubleWord{product.high, a.high.MulAdd(b.low, a.low.MulAdd(b.high, product.low))}
}
