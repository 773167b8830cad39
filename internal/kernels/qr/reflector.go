package qr

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// limits are the ends of the range in which scaled columns are worked on.
type limits struct {
	// top is the exponent that a column's largest element is given: as high as
	// lets 2³¹ squares be added, to leave the most room below it.
	top int
	// negligible is the squared norm of a scaled column below which its terms may
	// have underflowed. It is far below a rounding error of the column.
	negligible float64
}

var limitsOf = map[ptx.Type]limits{ptx.F32: {40, 0x1p-100}, ptx.F64: {480, 0x1p-960}}

// scaling returns the power of two that brings a magnitude near the top, and its reciprocal.
func scaling(k *builder.Kernel, largest builder.Value) (scale, unscale builder.Value) {
	t := largest.Type()
	shift := ieee.Exponent(largest).Neg().Add(t.ExponentBias() + limitsOf[t].top).Min(t.ExponentBias() - 1)
	return ieee.Pow2(k, t, shift), ieee.Pow2(k, t, shift.Neg())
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

// newReflector takes alpha and the squared norm of x, of a scaled column. Every
// update waits for it, and scaling has ruled out the extremes, so it does without the exact instructions.
func newReflector(alpha, squares builder.Value) reflector {
	total := alpha.MulAdd(alpha, squares)
	identity := squares.Eq(0).Or(total.Lt(limitsOf[alpha.Type()].negligible))
	norm, overNorm := root(total)
	beta, overBeta := norm.CopySign(alpha).Neg(), overNorm.CopySign(alpha).Neg()
	gap := alpha.Sub(beta)
	overGap := ieee.CubicRecip(gap)
	return reflector{
		identity: identity,
		beta:     identity.Select(alpha, beta),
		gap:      identity.Select(0, gap),
		overBeta: identity.Select(0, overBeta),
		overGap:  identity.Select(0, overGap),
		tau:      identity.Select(0, ieee.Quotient(gap.Neg(), beta, overBeta)),
	}
}

// couplingDiagonal returns 1/tau. If tau is 0 the reflector is stored as zeros, and any number but 0 will do.
func couplingDiagonal(tau builder.Value) builder.Value { return tau.Eq(0).Select(1, tau).Recip() }

// root returns √x and its reciprocal.
func root(x builder.Value) (root, overRoot builder.Value) {
	overRoot = ieee.CubicRsqrt(x)
	root = x.Mul(overRoot)
	return root.Neg().MulAdd(root, x).MulAdd(overRoot.Mul(0.5), root), overRoot
}

// declareProduct declares the last arguments of a kernel that multiplies by Q.
func declareProduct(k *builder.Kernel, t ptx.Type) (count builder.Value, transposed builder.Pred, a, tau, c tile.View) {
	count = k.Param("count", ptx.S32, "number of reflectors, from 1 to m")
	transposed = k.Param("transposed", ptx.S32, "0 multiplies by Q, and 1 by its transpose").Ne(0)
	a, tau = declareReflectors(k, t)
	return count, transposed, a, tau, tile.DeclareView(k, "c", t, "the matrix to multiply, in place")
}

func declareReflectors(k *builder.Kernel, t ptx.Type) (a, tau tile.View) {
	return tile.DeclareView(k, "a", t, "has the reflectors below its diagonal, in LAPACK's storage"),
		tile.DeclareView(k, "tau", t, "the reflectors' factors")
}
