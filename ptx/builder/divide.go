package builder

import (
	"math"
	"math/bits"

	"github.com/ptxla/ptxla/ptx"
)

// Div returns v / w. Integers round towards zero, and give no particular value
// for w = 0. A positive constant costs a few instructions, if v has 32 bits or
// the constant is a power of two; any other integer divisor costs dozens.
//
// A complex quotient is right to a few ulp of its modulus, and overflows or
// underflows only if the result does. Dividing by 0 gives no finite part.
func (v Value) Div(w Operand) Value {
	d, ok := v.cheapDivisor(w)
	if !ok {
		return v.apply(ptx.OpDiv, v.Type(), w)
	}
	// ptxas does not do this itself. The multipliers are Granlund and Montgomery's.
	log, top := bits.Len64(uint64(d-1)), 8*v.Type().Size()-1
	switch powerOfTwo, unsigned := d&(d-1) == 0, v.isUnsigned(); {
	case d == 1:
		return v
	case powerOfTwo && unsigned:
		return v.Shr(log)
	case powerOfTwo:
		return v.Add(v.Shr(top).And(d - 1)).Shr(log)
	case unsigned:
		high := v.MulHigh((1<<log-d)<<32/d + 1)
		return v.Sub(high).Shr(1).Add(high).Shr(log - 1)
	}
	return v.MulHigh(1<<(31+log)/d + 1 - 1<<32).Add(v).Shr(log - 1).Sub(v.Shr(top))
}

// Rem returns the integer v % w, at about the cost of [Value.Div].
func (v Value) Rem(w Operand) Value {
	d, ok := v.cheapDivisor(w)
	switch {
	case !ok:
		return v.apply(ptx.OpRem, v.Type(), w)
	case d&(d-1) == 0 && v.isUnsigned():
		return v.And(d - 1)
	}
	return v.Sub(v.Div(d).Mul(d))
}

func (v Value) isUnsigned() bool { return v.Type() == ptx.U32 || v.Type() == ptx.U64 }

func (v Value) cheapDivisor(w Operand) (d int64, ok bool) {
	d, ok = integer(w)
	return d, ok && v.Type().IsInt() && 0 < d && d <= math.MaxInt32 && (v.Type().Size() == 4 || d&(d-1) == 0)
}
