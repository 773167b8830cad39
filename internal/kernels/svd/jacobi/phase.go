package jacobi

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// The two vectors of a singular value may be multiplied by any number of modulus 1. It is chosen to make the leader
// of one of them real and positive. The leader is the element of largest modulus, and among several
// the one with the greatest real part, and then the greatest imaginary part. So a real tie changes no sign.

// leaderSearch finds the leader of the elements that it is shown, whatever their order.
// For a real type it keeps how far they reach above 0 and below it, which takes no comparison.
type leaderSearch []builder.Value

func noLeader(k *builder.Kernel, t ptx.Type) leaderSearch {
	if t.IsComplex() {
		return leaderSearch{k.Const(t, 0)}
	}
	return leaderSearch{k.Const(t, 0), k.Const(t, 0)}
}

func (s leaderSearch) with(x builder.Value) leaderSearch {
	if x.Type().IsComplex() {
		return mergeSearches(s, leaderSearch{x})
	}
	return mergeSearches(s, leaderSearch{x, x.Neg()})
}

func mergeSearches(a, b []builder.Value) []builder.Value {
	x, y := a[0], b[0]
	if !x.Type().IsComplex() {
		return leaderSearch{x.Max(y), a[1].Max(b[1])}
	}
	leads := x.Imag().Gt(y.Imag())
	for _, key := range []func(builder.Value) builder.Value{builder.Value.Real, builder.Value.AbsSq} {
		ofX, ofY := key(x), key(y)
		leads = ofX.Gt(ofY).Or(ofX.Eq(ofY).And(leads))
	}
	return leaderSearch{leads.Select(x, y)}
}

// phase multiplies a pair of vectors by the number that makes their leader real and positive, or by NaN.
type phase struct {
	factor builder.Value
	leader builder.Value // of a complex type
}

func (s leaderSearch) phase(k *builder.Kernel, of scaling) phase {
	if leader := s[0]; leader.Type().IsComplex() {
		return phase{leader.Conj().Mul(of.orNaN(ieee.Rsqrt(leader.AbsSq()))), leader}
	}
	return phase{factor: of.orNaN(s[0].Ge(s[1]).Select(k.Const(s[0].Type(), 1), -1))}
}

// over returns the phase that also divides by the root of a squared norm.
func (p phase) over(squared builder.Value) phase {
	return phase{p.factor.Mul(ieee.Rsqrt(squared)), p.leader}
}

// apply leaves no rounding error in the imaginary part of the leader.
func (p phase) apply(x builder.Value) builder.Value {
	turned := x.Mul(p.factor)
	if !x.Type().IsComplex() {
		return turned
	}
	return builder.FromParts(turned.Real(), x.Eq(p.leader).Select(0, turned.Imag()))
}
