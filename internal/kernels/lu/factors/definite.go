package factors

import (
	"fmt"
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// DefiniteEstimate is [Estimate] for Cholesky factors, of any type. The launch chooses the probe.
// It can take the square root of the norm, which is in range whenever A's elements are.
type DefiniteEstimate struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (DefiniteEstimate) Name() string { return "rcond-step-definite" }

// Plan plans the step that writes the given probe.
func (v DefiniteEstimate) Plan(batch, n int, next Probe) kernels.Plan {
	return Plan(v, batch, n).With("next", slices.Index(probes, next))
}

// Write implements [kernels.Variant].
func (v DefiniteEstimate) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("One step of the estimate of each member's reciprocal condition number.\nIt replaces the last solution with a probe.", grid)
	g := declareGroup(k, class)
	next := k.Param("next", ptx.S32, fmt.Sprint("the index of the probe in ", probes))
	x := g.vector("x", v.DType, "the last solution on entry, and the next right-hand side on return")
	norm := g.vector("anorm", ptx.F64, "the norm of A; the estimate is NaN unless it is finite and not negative")(0).When(g.n.Gt(0)).Load(0)
	rooted := k.Param("rooted", ptx.S32, "1 if anorm is the square root of the norm, else 0").Ne(0)
	norm = ieee.IsFinite(norm).And(norm.Ge(0)).Select(norm, math.NaN())
	e := estimator{g, v.DType, x, g.result("rcond", ptx.F64, "the least estimate so far"), norm, rooted.Select(norm, 1)}
	for i, probe := range probes {
		k.If(next.Eq(i), func() { e.step(probe) })
	}
}

// DefiniteLogDet computes the logarithms of determinants from Cholesky factors.
type DefiniteLogDet struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (DefiniteLogDet) Name() string { return "logdet-definite" }

// Write implements [kernels.Variant].
func (v DefiniteLogDet) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Computes the logarithm of the determinant of L L^H for each member.", grid)
	g := declareGroup(k, class)
	diagonal := g.vector("diagonal", v.DType, "the diagonal of L")
	det := g.product(ptx.F64, func(i builder.Value) builder.Value { return diagonal(i).Load(0).Real().Convert(ptx.F64) })
	g.result("log_det", ptx.F64, "receives the natural logarithms").Store(0, det.logAbs(k).Mul(2))
}
