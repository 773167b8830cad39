package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kronecker"
	"github.com/ptxla/ptxla/internal/multiply"
)

// KronMul sets dst = (A₁⊗…⊗A_d)·X for each member, without forming the Kronecker product. The factors
// may have any shapes mᵢ×nᵢ. X has ∏nᵢ rows and dst ∏mᵢ. The product of no factors is the 1×1 identity.
//
// It allocates at most two intermediate results, neither larger than the larger of x and dst. For a large x
// it also forms the products of adjacent factors of order 2, four at a time, which must be in T's range.
func KronMul[T Number](s *device.Stream, factors []device.Matrix[T], x, dst device.Matrix[T]) error {
	in, out := check.In("x", x), check.Out("dst", dst)
	_, err := check.Operands(s, append(kronecker.Operands("factors", factors), in, out)...)
	rows, mismatch := kronecker.CheckProduct(factors, "x", x)
	switch err = cmp.Or(err, mismatch); {
	case err != nil:
	case dst.Rows() != rows || dst.Cols() != x.Cols():
		err = bad.Shape("%v must be %d×%d to go with %v and the %s", out, rows, x.Cols(), in, kronecker.Describe(factors))
	case dst.Len() == 0:
	case x.Rows() == 0:
		err = Fill(s, 0, dst)
	case len(factors) == 0:
		err = Copy(s, x, dst)
	default:
		err = kronecker.Operator[T]{Factors: factors, Large: func(a device.Matrix[T], _ device.Matrix[int32], src, dst device.Matrix[T]) error {
			return multiply.Product[T]{A: a, B: src, C: dst}.Queue(s, 1, 0)
		}}.Apply(s, x, dst)
	}
	return check.Named("blas.KronMul", err)
}
