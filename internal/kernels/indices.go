package kernels

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// DivMod returns a / b and a % b for the price of one division.
func DivMod(a, b builder.Value) (quotient, remainder builder.Value) {
	quotient = a.Div(b)
	return quotient, a.Sub(quotient.Mul(b))
}

// SmallDivMod is [DivMod] in a quarter of the instructions, for an S32 a below 2¹⁷. The half
// keeps the quotient farther from an integer than the reciprocal's error can move it.
func SmallDivMod(a, b builder.Value) (quotient, remainder builder.Value) {
	quotient = a.Convert(ptx.F32).Add(0.5).Mul(b.Convert(ptx.F32).ApproxRecip()).Convert(ptx.S32)
	return quotient, a.Sub(quotient.Mul(b))
}

// Over returns i / d for a power of two d, without Div's care for a negative i.
func Over(i builder.Value, d int) builder.Value { return i.Shr(CeilLog2(d)) }

// Coordinates returns the row and column of the ith cell of a grid whose width is a power of two.
func Coordinates(i builder.Value, width int) (row, col builder.Value) {
	return Over(i, width), i.And(width - 1)
}

// Wrap returns i % n for an i below 2·n.
func Wrap(i, n builder.Value) builder.Value { return i.Ge(n).Select(i.Sub(n), i) }

// IndexBits is [CeilLog2] on the device, for a positive S32.
func IndexBits(n builder.Value) builder.Value { return n.Sub(1).LeadingZeros().Neg().Add(32) }

// InRange returns whether 0 ≤ i < n by one comparison: a negative i is huge once unsigned.
func InRange(i, n builder.Value) builder.Pred { return i.Bitcast(ptx.U32).Lt(n.Bitcast(ptx.U32)) }

// Swapped returns where an interchange of a and b takes what is at the given place.
func Swapped(place, a, b builder.Value) builder.Value {
	return place.Eq(a).Select(b, place.Eq(b).Select(a, place))
}
