package lapack

import (
	"cmp"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kronecker"
)

// KronGetrs sets x so that (A₁⊗…⊗A_d)·X = B for each member, without forming the Kronecker product. lu[i] and
// piv[i] are what [Getrf] has made of the square factor Aᵢ, and b and x have ∏nᵢ rows. x may be b itself.
//
// It substitutes along each axis and inverts no factor, so the residual is as small as that of [Getrs],
// however ill-conditioned the factors are. A singular one gives infinities or NaN. It needs no workspace for X.
func KronGetrs[T blas.Number](s *device.Stream, lu []device.Matrix[T], piv []device.Matrix[int32], b, x device.Matrix[T]) error {
	factors, pivots, in, out := kronecker.Operands("lu", lu), kronecker.Operands("piv", piv), check.In("b", b).MayAlias(), check.Out("x", x)
	_, err := check.Operands(s, slices.Concat(factors, pivots, []check.Operand{in, out})...)
	if err == nil && len(lu) != len(piv) {
		err = bad.Shape("lu has %d factors, but piv has %d", len(lu), len(piv))
	}
	err = cmp.Or(err, kronecker.CheckSystem(lu, factors, b), check.Shape(out, b.Rows(), b.Cols(), in))
	for i := 0; err == nil && i < len(lu); i++ {
		err = check.Shape(pivots[i], lu[i].Rows(), 1, factors[i])
	}
	switch {
	case err != nil || x.Len() == 0:
	case len(lu) == 0:
		err = blas.Copy(s, b, x)
	default:
		err = kronecker.Operator[T]{Factors: lu, Pivots: piv, Large: func(lu device.Matrix[T], piv device.Matrix[int32], b, x device.Matrix[T]) error {
			if b.Address() != x.Address() {
				if err := blas.Copy(s, b, x); err != nil {
					return err
				}
			}
			return Getrs(s, blas.NoTrans, lu, piv, x)
		}}.Apply(s, b, x)
	}
	return check.Named("lapack.KronGetrs", err)
}
