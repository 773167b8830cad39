package kernels

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Divisor divides a U32 below 2³¹ with a multiplication and a shift.
type Divisor struct{ Value, magic, shift builder.Value }

const magicSuffix = "_magic"

// DeclareDivisor declares three arguments. A plan gives the first, a positive number, and the launch works out the others.
func DeclareDivisor(k *builder.Kernel, name, doc string) Divisor {
	return Divisor{
		k.Param(name, ptx.U32, doc),
		k.Param(name+magicSuffix, ptx.U32, fmt.Sprintf("floor(2^(31 + %s_shift) / %s) + 1", name, name)),
		k.Param(name+"_shift", ptx.U32, fmt.Sprintf("ceil(log2(%s))", name)),
	}
}

// magic returns the arguments that follow d for a [Divisor].
func magic(d int) (multiplier, shift int) {
	shift = CeilLog2(d)
	return 1<<(31+shift)/d + 1, shift
}

// AppendDivisor appends the three arguments for d, for a launch that has no plan.
func AppendDivisor(numbers []int, d int) []int {
	multiplier, shift := magic(d)
	return append(numbers, d, multiplier, shift)
}

// Divide returns n / d and n % d.
func (d Divisor) Divide(n builder.Value) (quotient, remainder builder.Value) {
	quotient = n.Shl(1).MulHigh(d.magic).Shr(d.shift)
	return quotient, n.Sub(quotient.Mul(d.Value))
}

// OffsetOf splits a U32 into digits with the given extents, from the lowest on, and returns
// the sum of each times its stride, an S64. The highest digit has a stride, and no extent.
func OffsetOf(n builder.Value, extents []Divisor, strides []builder.Value) builder.Value {
	terms := Unroll(len(strides), func(i int) builder.Value {
		digit := n
		if i < len(extents) {
			n, digit = extents[i].Divide(n)
		}
		return digit.Convert(ptx.S64).Mul(strides[i])
	})
	return Sum(terms...)
}
