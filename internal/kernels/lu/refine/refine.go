// Package refine generates the kernel that steers iterative refinement.
package refine

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// MostSteps is how many corrections a column gets, as in LAPACK's dsgesv.
const MostSteps = 30

// Variants lists the family.
func Variants(ptx.Class) []kernels.Variant { return []kernels.Variant{Judge{}} }

// Judge decides for each column of X whether it is solved, is worth another correction, or needs
// factors in double precision. A column that stops gets corrections of 0, so later steps judge it the same way.
//
// The backward error goes by norms, and one large column of A would hide the error in the other unknowns. So it
// is taken twice, for A as it is and with its columns scaled to one size, and the larger counts.
type Judge struct{}

// Plan plans the judgement after so many corrections, for systems of order n whose A has so many members.
func (v Judge) Plan(batch, cols, members, step int) kernels.Plan {
	return kernels.NewPlan(v, "batch", batch, "cols", cols, "members", members, "step", step)
}

// Tolerance is the backward error at which a column of a system of order n is solved. It is
// dsgesv's, but for the smallest orders, where rounding X and the residual can exceed that.
func Tolerance(n int) float64 { return 0x1p-53 * max(2, math.Sqrt(float64(n))) }

// Name implements [kernels.Variant].
func (Judge) Name() string { return "refine-judge" }

// Write implements [kernels.Variant].
func (Judge) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Decides which columns of a refined solve go on.", "ceil(batch * cols / 128) x 1 x 1 blocks")
	k.RequireThreads(128)
	batch, cols := k.Param("batch", ptx.S64, "number of systems"), k.Param("cols", ptx.S64, "columns of each")
	members, step := k.Param("members", ptx.S64, "of A: batch or 1"), k.Param("step", ptx.S32, "corrections so far")
	tolerance := k.Param("tolerance", ptx.F64, "the backward error to reach")
	member, col := kernels.DivMod(k.GlobalID64(), cols)
	view := func(name, doc string) tile.View { return tile.DeclareView(k, name, ptx.F64, doc).Member(member) }
	number := func(name, doc string) builder.Ptr { return view(name, doc).At(0, col) }
	misfits := view("misfit", "the largest residual, each over the 1-norm of its row of A; in a second row, with scaled columns")
	sizes := view("size", "the largest element of X, in two rows likewise")
	previous := number("error", "the backward error of the step before; receives this one's")
	scale, unscale := number("scale", "receives a power of two that takes misfit to about 1, or 0 to stop"), number("unscale", "receives its inverse, or 0")
	more, status := k.Ptr("more", ptx.S32, "element step receives 1 if any column goes on"), failure.Declare(k)
	k.ReturnIf(member.Ge(batch))

	misfit, size := misfits.At(0, col).Load(0), sizes.At(0, col).Load(0)
	scaledMisfit, scaledSize := misfits.At(1, col).Load(0), sizes.At(1, col).Load(0)
	backward, finite := misfit.Div(size).Max(scaledMisfit.Div(scaledSize)), ieee.AllFinite([]builder.Value{misfit, size, scaledMisfit, scaledSize})
	solved := finite.And(misfit.Le(size.Mul(tolerance))).And(scaledMisfit.Le(scaledSize.Mul(tolerance)))
	gains := step.Le(1).Or(backward.Lt(previous.When(step.Gt(1)).Load(0).Mul(0.5)))
	goesOn := solved.Not().And(finite).And(gains).And(step.Lt(MostSteps))
	previous.Store(0, backward)
	status.Report(solved.Or(goesOn).Not(), member.Min(members.Sub(1)), failure.Undecided)
	more.Ordered(ptx.Relaxed, ptx.GPU).When(goesOn).Store(step, 1)

	exponent := ieee.NormalLogb(misfit)
	scale.Store(0, goesOn.Select(ieee.Pow2(k, ptx.F64, exponent.Neg()), 0))
	unscale.Store(0, goesOn.Select(ieee.Pow2(k, ptx.F64, exponent), 0))
}
