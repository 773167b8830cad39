package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx/builder"
)

// pivotRoot returns √pivot and its reciprocal, with no division and no branch. Both are
// NaN unless the pivot is positive and finite, and so is then every pivot after it.
func pivotRoot(pivot builder.Value) (root, overRoot builder.Value) {
	overRoot = overRootOfAny(pivot)
	return rootOf(pivot, overRoot), overRoot
}

// overRootOfAny is [ieee.Rsqrt] for subnormal numbers too, at the price of a longer chain of instructions.
func overRootOfAny(pivot builder.Value) builder.Value {
	const lift = 0x1p32 // whose square makes a subnormal number normal
	subnormal := pivot.Lt(pivot.Type().SmallestNormal())
	overRoot := ieee.Rsqrt(subnormal.Select(pivot.Mul(lift*lift), pivot))
	return subnormal.Select(overRoot.Mul(lift), overRoot)
}

// rootOf returns √pivot, given about its reciprocal. It is exact for the square of a short number.
func rootOf(pivot, overRoot builder.Value) builder.Value {
	rough := pivot.Mul(overRoot)
	return rough.MulSub(rough, pivot).MulAdd(overRoot.Mul(0.5), rough)
}
