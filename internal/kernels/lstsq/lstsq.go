// Package lstsq generates the kernels that solve least-squares problems of full rank by QR.
//
// The rank is full if the smallest singular value is above max(atol, rtol·σmax). A has the singular
// values of its triangular factor R, so norms of R and of its inverse bound them:
//
//	σmax ≤ ‖R‖    σmin ≥ 1/‖R⁻¹‖
//
// for the Frobenius norm or any other Schatten norm. The whole inverse is formed, so unlike
// a condition estimate the bound cannot miss a direction. A member whose bounds
// do not clear the cut-off is reported, and the host gives it to the SVD.
//
// Norms are real, so [Certify] and [CertifyGram] serve complex problems too.
//
// A member keeps its solution if the bounds clear the cut-off by 3% and by 8·ε times A's Frobenius norm, which allows for
// rounding. For this test rtol is at least its default.
//
// The bounds start as Frobenius norms, which overstate the condition number of a random matrix by about √n/2. That matters
// in single precision, where the default cut-off is near. If they leave enough of a batch in doubt, the host squares R and
// R⁻¹ five times. That gives Schatten norms of order 64, which are within a few percent of the 2-norms of a random matrix.
package lstsq

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	all = append(all, CertifyGram{})
	for _, t := range kernels.Floats {
		all = append(all, Certify{t})
	}
	for _, t := range kernels.Numbers {
		for _, rows := range kernels.Doublings(leastSmall, mostSmall) {
			for _, cols := range kernels.Doublings(leastSmall, rows) {
				all = append(all, Small{t, rows, cols})
			}
		}
	}
	return all
}

// Rounding moves the singular values of R away from those of A, and those that the SVD would
// find as well. These margins leave to the SVD every member that it might judge otherwise.
const (
	relativeMargin = 1 + 1.0/32 // on the cut-off
	roundingErrors = 8          // of A's Frobenius norm, added to the cut-off
)

// cutoff is the rule for a member.
type cutoff struct{ atol, rtol builder.Value }

func declareCutoff(k *builder.Kernel, t ptx.Type) cutoff {
	return cutoff{k.Param("atol", t, "absolute tolerance of the cut-off"), k.Param("rtol", t, "relative tolerance of the cut-off")}
}

// clearedBy returns whether a member with that Frobenius norm surely has full rank, given
// upper bounds on σmax and on 1/σmin. It is false if any of them is infinite or NaN.
func (c cutoff) clearedBy(frobenius, largest, overSmallest builder.Value) builder.Pred {
	rounding := frobenius.Mul(roundingErrors * frobenius.Type().Epsilon())
	threshold := c.atol.Max(c.rtol.Mul(largest)).MulAdd(relativeMargin, rounding)
	return threshold.Mul(overSmallest).Lt(1)
}
