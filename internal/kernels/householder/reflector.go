package householder

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// format is what scaling needs to know of a float type.
type format struct {
	fraction, bias int // bits below the exponent in the top word, and the exponent of 1
	// top is the exponent that a column's largest element is given: as high as
	// lets 2³¹ squares be added, to leave the most room below it.
	top int
	// negligible is the squared norm of a scaled column below which its terms may
	// have underflowed. It is far below a rounding error of the column.
	negligible float64
}

var formats = map[ptx.Type]format{
	ptx.F32: {23, 127, 40, 0x1p-100},
	ptx.F64: {20, 1023, 480, 0x1p-960},
}

// scaling returns the power of two that brings a magnitude near the top, and its reciprocal.
func scaling(k *builder.Kernel, largest builder.Value) (scale, unscale builder.Value) {
	t, f := largest.Type(), formats[largest.Type()]
	word := largest
	if t == ptx.F64 {
		_, word = largest.Split()
	}
	shift := word.Bitcast(ptx.S32).Shr(f.fraction).And(2*f.bias + 1).Neg().Add(f.bias + f.top).Min(f.bias - 1)
	power := func(exponent builder.Value) builder.Value {
		word := exponent.Add(f.bias).Shl(f.fraction)
		if t == ptx.F64 {
			return k.Join(t, 0, word.Bitcast(ptx.U32))
		}
		return word.Bitcast(t)
	}
	return power(shift), power(shift.Neg())
}

// reflector is H = I - tau·v·vᵀ, which takes the column (alpha, x) to (beta, 0).
// With gap = alpha - beta, v is (1, x/gap) and tau is -gap/beta.
type reflector struct {
	identity  builder.Pred // there is nothing to eliminate
	beta, gap builder.Value
	overBeta  builder.Value // the reciprocals, or 0 for the identity
	overGap   builder.Value
	tau       builder.Value // 0 for the identity
}

// newReflector takes alpha and the squared norm of x, of a scaled column.
func newReflector(alpha, squares builder.Value) reflector {
	total := alpha.MulAdd(alpha, squares)
	identity := squares.Eq(0).Or(total.Lt(formats[alpha.Type()].negligible))
	norm, overNorm := root(total)
	beta, overBeta := norm.CopySign(alpha).Neg(), overNorm.CopySign(alpha).Neg()
	gap := alpha.Sub(beta)
	overGap := reciprocal(gap)
	return reflector{
		identity: identity,
		beta:     identity.Select(alpha, beta),
		gap:      identity.Select(0, gap),
		overBeta: identity.Select(0, overBeta),
		overGap:  identity.Select(0, overGap),
		tau:      identity.Select(0, quotient(gap.Neg(), beta, overBeta)),
	}
}

// couplingDiagonal returns 1/tau. If tau is 0 the reflector is stored as zeros, and any number but 0 will do.
func couplingDiagonal(tau builder.Value) builder.Value { return tau.Eq(0).Select(1, tau).Recip() }

// The whole team waits for what follows. Scaling has ruled out the extremes that
// make the exact instructions branch, so a seed of 20 bits and one step of third
// order give full precision sooner.

// root returns √x and its reciprocal.
func root(x builder.Value) (root, overRoot builder.Value) {
	seed := x.ApproxRsqrt()
	miss := x.Mul(seed).Neg().MulAdd(seed, 1)
	overRoot = seed.Mul(miss).MulAdd(miss.MulAdd(0.375, 0.5), seed)
	root = x.Mul(overRoot)
	return root.Neg().MulAdd(root, x).MulAdd(overRoot.Mul(0.5), root), overRoot
}

func reciprocal(x builder.Value) builder.Value {
	seed := x.ApproxRecip()
	miss := x.Neg().MulAdd(seed, 1)
	return seed.MulAdd(miss.MulAdd(miss, miss), seed)
}

// quotient returns a/b, given about 1/b.
func quotient(a, b, overB builder.Value) builder.Value {
	q := a.Mul(overB)
	return q.Neg().MulAdd(b, a).MulAdd(overB, q)
}
