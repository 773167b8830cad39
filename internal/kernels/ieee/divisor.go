package ieee

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// leastModerate returns the least magnitude for which [Recip] holds. Its reciprocal is the bound above.
func leastModerate(t ptx.Type) float64 {
	if t.IsComplex() {
		return 4 * t.SmallestNormal()
	}
	return t.SmallestNormal()
}

// ModerateWords returns the range of the top words of the magnitudes for which [Recip] holds: from least
// to below most. The magnitude of a complex number is |re| + |im|.
func ModerateWords(t ptx.Type) (least, most int) {
	return TopWordOf(t, leastModerate(t)), TopWordOf(t, 1/leastModerate(t))
}

// IsExtreme returns whether the top word of a magnitude lies outside [ModerateWords].
func IsExtreme(t ptx.Type, word builder.Value) builder.Pred {
	least, most := ModerateWords(t)
	return word.Bitcast(ptx.U32).Sub(least).Ge(most - least)
}

// Divisor divides by a number of any magnitude with two products and no branch. The first is by a power
// of two, which is 1 unless the number [IsExtreme]. Dividing by zero or by an infinity gives zero.
type Divisor struct{ Scale, Reciprocal builder.Value }

// NewDivisor prepares to divide by x, which is real or complex.
func NewDivisor(k *builder.Kernel, x builder.Value) Divisor { return DivisorOf(k, x.Abs1(), x) }

// DivisorOf is [NewDivisor] for a caller that has the magnitude of x already. Of a real x it reads only the sign.
func DivisorOf(k *builder.Kernel, magnitude, x builder.Value) Divisor {
	t, least, up, down := magnitude.Type(), leastModerate(x.Type()), 1/x.Type().Epsilon(), 0.25
	if x.Type().IsComplex() { // whose magnitude may have overflowed
		up, down = 4*up, down/8
	}
	scale := magnitude.Lt(least).Select(up, magnitude.Ge(1/least).Select(down, k.Const(t, 1)))
	if !x.Type().IsComplex() {
		return Divisor{scale, magnitude.Eq(0).Or(magnitude.Eq(math.Inf(1))).Select(0, Recip(magnitude.Mul(scale))).CopySign(x)}
	}
	x = x.Mul(scale)
	return Divisor{scale, magnitude.Eq(0).Or(x.Abs1().Eq(math.Inf(1))).Select(0, Recip(x))}
}

// Divide returns v over the divisor.
func (d Divisor) Divide(v builder.Value) builder.Value { return v.Mul(d.Scale).Mul(d.Reciprocal) }
