package trsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// CheckedBatched is [Batched] for package linalg: it leaves b alone, and reports the members that fail.
type CheckedBatched Batched

// Checked plans a solve by [CheckedBatched], or reports that it does not suit.
func (p Problem) Checked(card tuning.Card) (_ kernels.Plan, ok bool) {
	if p.suitsBatched(card) || p.N > maxSmall && p.N <= tuning.Trsv.For(card).CheckedOrder.Of(p.DType) {
		return plan(CheckedBatched{p.DType, p.Diag}, p), true
	}
	return kernels.Plan{}, false
}

// Name implements [kernels.Variant].
func (CheckedBatched) Name() string { return "trsv-batched-checked" }

// Write implements [kernels.Variant].
func (v CheckedBatched) Write(k *builder.Kernel, _ ptx.Class) {
	sys := declareSizes(k, v.Diag)
	sys.a = tile.DeclareView(k, "a", v.DType, "A; swap or negate strides for a transposed or upper triangle")
	b := tile.DeclareView(k, "b", v.DType, "the vector b")
	sys.x = tile.DeclareView(k, "x", v.DType, "receives the vector x")
	checks := failure.DeclareTriangle(k)
	Batched(v).write(k, "Solves A x = b for each member of a batch, and reports those whose\nlower triangle is singular or not finite.", sys, b, &checks)
}
