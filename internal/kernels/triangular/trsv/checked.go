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

// CheckedSmall is the same for [Small].
type CheckedSmall Small

// maxCheckedSmall is the largest order for which a long batch goes to [Small] and not to [Batched].
const maxCheckedSmall = side / 2

// Checked plans a solve by one of those two, or reports that neither suits.
func (p Problem) Checked(card tuning.Card) (_ kernels.Plan, ok bool) {
	if p.suitsBatched(card) || p.N > maxSmall(p.DType) && p.N <= tuning.Trsv.For(card).CheckedOrder.Of(p.DType) {
		return plan(CheckedBatched{p.DType, p.Diag}, p), true
	}
	if p.N <= maxCheckedSmall {
		return plan(CheckedSmall{p.DType, p.Diag, max(minSmall, kernels.CeilPow2(p.N))}, p), true
	}
	return kernels.Plan{}, false
}

// Name implements [kernels.Variant].
func (CheckedBatched) Name() string { return "trsv-batched-checked" }

// Write implements [kernels.Variant].
func (v CheckedBatched) Write(k *builder.Kernel, _ ptx.Class) { writeChecked(k, v, Batched(v).write) }

// Name implements [kernels.Variant].
func (CheckedSmall) Name() string { return "trsv-small-checked" }

// Write implements [kernels.Variant].
func (v CheckedSmall) Write(k *builder.Kernel, _ ptx.Class) {
	writeChecked(k, CheckedBatched{v.DType, v.Diag}, Small(v).write)
}

// writeChecked declares the arguments for v's type and diagonal, and has write do the rest.
func writeChecked(k *builder.Kernel, v CheckedBatched, write func(k *builder.Kernel, doc string, sys system, b tile.View, checks *failure.Triangle)) {
	sys := declareSizes(k, v.Diag)
	sys.a = tile.DeclareView(k, "a", v.DType, "A; swap or negate strides for a transposed or upper triangle")
	b := tile.DeclareView(k, "b", v.DType, "the vector b")
	sys.x = tile.DeclareView(k, "x", v.DType, "receives the vector x")
	sys.conj = kernels.DeclareConjugation(k, v.DType, "A")
	checks := failure.DeclareTriangle(k)
	write(k, "Solves A x = b for each member of a batch, and reports those whose\nlower triangle is singular or not finite.", sys, b, &checks)
}
