package ieee

import "github.com/ptxla/ptxla/ptx/builder"

// Ldexp returns x·2ⁿ for a real or complex x and any S32 n. Three normal factors span the range, and since
// they all scale the same way, none overflows or underflows unless the result does.
func Ldexp(k *builder.Kernel, x, n builder.Value) builder.Value {
	limit := x.Type().ExponentBias() - 1
	for range 3 {
		part := n.Max(-limit).Min(limit)
		x, n = x.Mul(Pow2(k, x.Type().Real(), part)), n.Sub(part)
	}
	return x
}

// Logb returns the n for which the real x is between 2ⁿ and 2ⁿ⁺¹ in magnitude, as an S32, for a subnormal x too.
// Of 0 it returns an n below that of any number, and of infinities and NaN one above.
func Logb(x builder.Value) builder.Value {
	const lift = 64 // makes a subnormal number normal
	subnormal := x.Abs().Lt(x.Type().SmallestNormal())
	return subnormal.Select(Exponent(x.Mul(float64(1<<lift))).Sub(lift), Exponent(x)).Sub(x.Type().ExponentBias())
}

// NormalLogb is [Logb], limited to the n for which 2ⁿ and 2⁻ⁿ are both normal numbers. So [Pow2] gives
// a single factor that takes x towards 1, and one that takes it back.
func NormalLogb(x builder.Value) builder.Value {
	bias := x.Type().ExponentBias()
	return Exponent(x).Sub(bias).Max(1 - bias).Min(bias - 1)
}
