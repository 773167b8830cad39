package multiply

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
)

// Triangles says which parts of a product's operands count. Nothing else of them is read or written.
// Such a product is fastest if A and the transpose of B lie the same way in memory.
type Triangles struct {
	// C is the triangle of a square C that is updated, or empty for all of C.
	C kernels.Uplo
	// RealDiagonal drops the imaginary parts on the diagonal of that triangle, before and after.
	RealDiagonal bool
	// A is the triangle of a square A, beyond which it is taken to be zero, or empty for all of A. alpha must then not be 0.
	A kernels.Uplo
	// Unit takes the diagonal of that triangle to be ones.
	Unit bool
}

func (p *Product[T]) queueTriangles(s *device.Stream, alpha, beta T) error {
	card, isTriangular := launch.Card(s), p.Triangles.A != ""
	if !isTriangular && Orientation(p.C) == kernels.Transposed {
		*p = p.transposed()
	}
	problem, flipped := p.problem(), p.transposed()
	if alpha == 0 {
		return p.launchSum(s, &problem, 0, p.C, 0, beta)
	}
	tiny := flipped.problem() // whose triangular factor is on the right
	if plan, ok := tiny.PlanTriangleTiny(card); ok {
		return flipped.launch(s, plan, alpha, beta, flipped.C)
	}
	if !isTriangular && problem.SuitsDots(card) {
		whole := problem
		whole.OneTriangle = false
		return p.queueInParts(s, &problem, whole.Plan(card), alpha, beta)
	}
	plan := problem.Plan(card)
	if plan.Int("parts") > 1 {
		return p.queueInParts(s, &problem, plan, alpha, beta)
	}
	return p.launch(s, plan, alpha, beta, p.C)
}
