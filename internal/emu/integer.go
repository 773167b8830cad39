package emu

import (
	"math/bits"

	"github.com/ptxla/ptxla/ptx"
)

// integerAction carries out arithmetic on T, whose 64-bit counterpart is Wide.
func integerAction[T, Wide integer](o operation) action {
	switch o.Op {
	case ptx.OpMulAdd:
		return ternary(o, multiplyAdd[T, T])
	case ptx.OpMulAddWide:
		return ternary(o, multiplyAdd[T, Wide])
	case ptx.OpMulHigh:
		return scalar2(o, func(a, b T) T {
			if o.Type.Size() == 4 {
				return T(uint64(Wide(a)*Wide(b)) >> 32)
			}
			high, _ := bits.Mul64(uint64(a), uint64(b))
			return T(high)
		})
	case ptx.OpDiv, ptx.OpRem:
		return scalar2(o, func(a, b T) T {
			switch {
			case b == 0:
				return ^b
			case o.Op == ptx.OpRem:
				return a % b
			}
			return a / b
		})
	case ptx.OpAbs:
		return scalar(o, func(a T) T { return max(a, -a) })
	case ptx.OpMin:
		return scalar2(o, func(a, b T) T { return min(a, b) })
	case ptx.OpMax:
		return scalar2(o, func(a, b T) T { return max(a, b) })
	}
	if act := bitAction[T](o); act != nil {
		return act
	}
	return numberAction[T](o)
}

func multiplyAdd[T, Sum integer](d *[warpSize]Sum, a, b *[warpSize]T, c *[warpSize]Sum) {
	for i := range d {
		d[i] = Sum(a[i])*Sum(b[i]) + c[i]
	}
}

func bitAction[T integer](o operation) action {
	unused := 64 - 8*o.Type.Size() // high bits of a uint64 that holds a T
	switch o.Op {
	case ptx.OpAnd:
		return binary(o, func(d, a, b *[warpSize]T) {
			for i := range d {
				d[i] = a[i] & b[i]
			}
		})
	case ptx.OpOr:
		return scalar2(o, func(a, b T) T { return a | b })
	case ptx.OpXor:
		return scalar2(o, func(a, b T) T { return a ^ b })
	case ptx.OpNot:
		return scalar(o, func(a T) T { return ^a })
	case ptx.OpShl:
		return scalar2(o, func(a T, n uint32) T { return a << n })
	case ptx.OpShr:
		return scalar2(o, func(a T, n uint32) T { return a >> n })
	case ptx.OpOnesCount:
		return scalar(o, func(a T) int32 { return int32(bits.OnesCount64(uint64(a) << unused)) })
	case ptx.OpLeadingZeros:
		return scalar(o, func(a T) int32 { return int32(min(bits.LeadingZeros64(uint64(a)<<unused), 64-unused)) })
	case ptx.OpReverseBits:
		return scalar(o, func(a T) T { return T(bits.Reverse64(uint64(a) << unused)) })
	}
	return nil
}
