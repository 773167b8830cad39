package linalg

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kronecker"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/solver"
)

// KronMul returns (A₁⊗…⊗A_d)·X for factors of any shapes, as [blas.KronMul] defines it.
func KronMul[T blas.Number](s *device.Stream, factors []device.Matrix[T], x device.Matrix[T]) (y device.Matrix[T], err error) {
	batch, err := check.Operands(s, append(kronecker.Operands("factors", factors), check.In("x", x))...)
	rows, mismatch := kronecker.CheckProduct(factors, "x", x)
	if err = cmp.Or(err, mismatch); err == nil {
		y, err = compute(s, batch, rows, x.Cols(), func(y device.Matrix[T]) error { return blas.KronMul(s, factors, x, y) })
	}
	return named("linalg.KronMul", y, err)
}

// KronSolve returns X such that (A₁⊗…⊗A_d)·X = B, where factor Aᵢ is nᵢ×nᵢ, and b and X have ∏nᵢ rows. It factors each
// Aᵢ as [Solve] does, and is as stable: ‖B − A·X‖ is a small multiple of ε·‖A‖·‖X‖, for the product A. The condition
// number of A is the product of the factors', so X can still be inaccurate. Nothing is scaled, so the solution
// with each leading or trailing part of the factors must be in T's range. lapack.KronGetrs is the form that does not wait.
//
// A member fails if one of its factors would in [Solve]. Its error names the first of those, and Pivot is in that factor.
func KronSolve[T blas.Number](s *device.Stream, factors []device.Matrix[T], b device.Matrix[T]) (x device.Matrix[T], err error) {
	operands := kronecker.Operands("factors", factors)
	batch, err := check.Operands(s, append(operands, check.In("b", b))...)
	if err = cmp.Or(err, kronecker.CheckSystem(factors, operands, b)); err == nil {
		x, err = compute(s, batch, b.Rows(), b.Cols(), func(x device.Matrix[T]) error { return kronSolve(s, factors, b, x) })
	}
	return named("linalg.KronSolve", x, err)
}

func kronSolve[T blas.Number](s *device.Stream, factors []device.Matrix[T], b, x device.Matrix[T]) error {
	if x.Batch() == 0 {
		return nil
	}
	rehearse(s, "linalg.KronSolve", b, b, func(s *device.Stream, b, _ device.Matrix[T]) {
		_, _ = KronSolve(s, kernels.Unroll(len(factors), func(i int) device.Matrix[T] { return launch.StandIn(s, factors[i]) }), b)
	})
	failures, err := solver.KronSolve(s, factors, b, x)
	var failed BatchError
	for i, ofFactor := range failures {
		for _, e := range batchError(broadcast(ofFactor, factors[i].Batch(), x.Batch())) {
			e.Err = fmt.Errorf("factors[%d]: %w", i, e.Err)
			failed = append(failed, e)
		}
	}
	if err != nil || failed == nil {
		return err
	}
	slices.SortStableFunc(failed, func(a, b *MemberError) int { return cmp.Compare(a.Member, b.Member) })
	return slices.CompactFunc(failed, func(a, b *MemberError) bool { return a.Member == b.Member })
}

// MTTKRP returns the tensor, unfolded along a mode, times the Khatri-Rao product of the other modes'
// factors, as [blas.MTTKRP] defines it. The factors' rows give the tensor's shape, with the last index fastest.
func MTTKRP[T blas.Number](s *device.Stream, tensor device.Matrix[T], factors []device.Matrix[T], mode int) (m device.Matrix[T], err error) {
	_, batch, err := kronecker.CheckMTTKRP(s, tensor, factors, mode)
	if err == nil {
		m, err = compute(s, batch, factors[mode].Rows(), factors[mode].Cols(), func(m device.Matrix[T]) error { return blas.MTTKRP(s, tensor, factors, mode, m) })
	}
	return named("linalg.MTTKRP", m, err)
}
