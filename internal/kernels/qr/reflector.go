package qr

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// limits are the ends of the range in which scaled columns are worked on.
type limits struct {
	// top is the exponent that a column's largest element is given: as high as
	// lets the squares of 2³¹ elements be added, to leave the most room below it.
	top int
	// negligible is the squared norm of a scaled column below which its terms may
	// have underflowed. It is far below a rounding error of the column.
	negligible float64
}

var limitsOf = map[ptx.Type]limits{ptx.F32: {40, 0x1p-100}, ptx.F64: {480, 0x1p-960}}

// Scaling returns the power of two that brings a column's largest part near the top of the range that suits [NewReflector], and its reciprocal.
func Scaling(k *builder.Kernel, largest builder.Value) (scale, unscale builder.Value) {
	t := largest.Type()
	shift := ieee.Exponent(largest).Neg().Add(t.ExponentBias() + limitsOf[t].top).Min(t.ExponentBias() - 1)
	return ieee.Pow2(k, t, shift), ieee.Pow2(k, t, shift.Neg())
}

// Reflector is H = I - tau·v·vᴴ, for which Hᴴ takes the column (alpha, x) to (beta, 0) with a real beta.
// With gap = alpha - beta, v is (1, x/gap) and tau is -gap/beta. For u = (gap, x) that makes
//
//	Hᴴ = I + u·uᴴ/(gap·beta).
type Reflector struct {
	Identity          builder.Pred // there is nothing to eliminate, and all but Beta are 0
	Beta, Gap         builder.Value
	OverBeta, OverGap builder.Value // the reciprocals
	Tau               builder.Value
}

// NewReflector takes alpha and the squared norm of x, which is real, of a scaled column. Every
// update waits for it, and scaling has ruled out the extremes, so it does without the exact instructions.
func NewReflector(alpha, squares builder.Value) Reflector {
	if alpha.Type().IsComplex() { // the imaginary part is eliminated with x
		squares = alpha.Imag().MulAdd(alpha.Imag(), squares)
	}
	head := alpha.Real()
	total := head.MulAdd(head, squares)
	identity := squares.Eq(0).Or(total.Lt(limitsOf[head.Type()].negligible))
	norm, overNorm := root(total)
	beta, overBeta := norm.CopySign(head).Neg(), overNorm.CopySign(head).Neg()
	gap := alpha.Sub(beta)
	overGap := reciprocal(gap)
	return Reflector{
		Identity: identity,
		Beta:     identity.Select(head, beta),
		Gap:      identity.Select(0, gap),
		OverBeta: identity.Select(0, overBeta),
		OverGap:  identity.Select(0, overGap),
		Tau:      identity.Select(0, ieee.Quotient(gap.Neg(), beta, overBeta)),
	}
}

// product returns vᴴ·y, given the first element of y, and xᴴ times the rest.
func (h Reflector) product(head, rest builder.Value) builder.Value {
	return rest.MulAdd(h.OverGap.Conj(), head)
}

// rate returns the number for which Hᴴ·y = y + u·rate·(vᴴ·y). It is conj(gap)/(gap·beta).
func (h Reflector) rate() builder.Value {
	if !h.Gap.Type().IsComplex() {
		return h.OverBeta
	}
	return h.Tau.Conj().Neg().Mul(h.OverGap)
}

// reciprocal returns 1/x, for an x whose square is in range.
func reciprocal(x builder.Value) builder.Value {
	if !x.Type().IsComplex() {
		return ieee.CubicRecip(x)
	}
	return x.Conj().Mul(ieee.CubicRecip(x.AbsSq()))
}

// couplingDiagonal returns 1/tau. If tau is 0 the reflector is stored as zeros, and any number but 0 will do.
func couplingDiagonal(tau builder.Value) builder.Value { return tau.Eq(0).Select(1, tau).Recip() }

// root returns √x and its reciprocal.
func root(x builder.Value) (root, overRoot builder.Value) {
	overRoot = ieee.CubicRsqrt(x)
	root = x.Mul(overRoot)
	return root.Neg().MulAdd(root, x).MulAdd(overRoot.Mul(0.5), root), overRoot
}
