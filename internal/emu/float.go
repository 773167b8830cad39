package emu

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
)

// floatAction gives the bits that a GPU gives, but for approximations and the payloads of NaNs.
func floatAction[T float](o operation) action {
	switch o.Op {
	case ptx.OpMulAdd:
		if o.Type == ptx.F32 {
			return ternary(o, fma32)
		}
		return ternary(o, fma64)
	case ptx.OpDiv:
		return scalar2(o, func(a, b T) T { return a / b })
	case ptx.OpRecip:
		return scalar(o, func(a T) T { return 1 / a })
	case ptx.OpSqrt:
		return scalar(o, func(a T) T { return T(math.Sqrt(float64(a))) })
	case ptx.OpFloor:
		return scalar(o, func(a T) T { return T(math.Floor(float64(a))) })
	case ptx.OpAbs:
		return scalar(o, func(a T) T { return T(math.Abs(float64(a))) })
	case ptx.OpCopySign:
		return scalar2(o, func(sign, a T) T { return T(math.Copysign(float64(a), float64(sign))) })
	case ptx.OpMin:
		return scalar2(o, func(a, b T) T { return min(orElse(a, b), orElse(b, a)) })
	case ptx.OpMax:
		return scalar2(o, func(a, b T) T { return max(orElse(a, b), orElse(b, a)) })
	case ptx.OpApproxRecip:
		return scalar(o, func(a T) T { return T(rough(1/rough(float64(a), o.Type), o.Type)) })
	case ptx.OpApproxRsqrt:
		return scalar(o, func(a T) T { return T(rough(1/math.Sqrt(rough(float64(a), o.Type)), o.Type)) })
	}
	return numberAction[T](o)
}

// orElse returns a unless it is NaN.
func orElse[T float](a, b T) T {
	if math.IsNaN(float64(a)) {
		return b
	}
	return a
}

// rough flushes subnormals and drops the bits that the hardware's
// approximations get wrong, so that a kernel cannot come to rely on them.
func rough(x float64, t ptx.Type) float64 {
	smallest, dropped := 0x1p-1022, 32
	if t == ptx.F32 {
		smallest, dropped = 0x1p-126, 30
	}
	if math.Abs(x) < smallest {
		return math.Copysign(0, x)
	}
	return math.Float64frombits(math.Float64bits(x) >> dropped << dropped)
}

func fma64(d, a, b, c *[warpSize]float64) {
	for i := range d {
		d[i] = math.FMA(a[i], b[i], c[i])
	}
}

// fma32 works in float64, where the product is exact. Rounding the sum twice
// goes wrong only if the first rounding lands on a tie of the second, so such
// sums are nudged towards the exact one.
func fma32(d, a, b, c *[warpSize]float32) {
	const belowTie = 1<<28 - 1
	for i := range d {
		product, addend := float64(a[i])*float64(b[i]), float64(c[i])
		sum := product + addend
		if math.Float64bits(sum)&belowTie == 0 {
			part := sum - product
			if lost := (product - (sum - part)) + (addend - part); lost > 0 || lost < 0 {
				sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
			}
		}
		d[i] = float32(sum)
	}
}
