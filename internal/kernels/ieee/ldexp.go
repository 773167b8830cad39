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
