package lstsq

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const certifyThreads = 128

// Certify reports the members whose norms do not show full rank: as Undecided
// if tighter bounds might, and as Singular if none can.
//
// The norms of a matrix M are f₀ = ‖M‖ and, with G₀ = M/f₀, perhaps those of some squarings:
// fᵢ = ‖Gᵢ₋₁ᴴ·Gᵢ₋₁‖ and Gᵢ = Gᵢ₋₁ᴴ·Gᵢ₋₁/fᵢ. After s squarings, f₀·√(f₁·√(f₂·…)) is the Schatten norm
// of order 2ˢ⁺¹, which falls towards the 2-norm and never below it.
type Certify struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Certify) Name() string { return "lstsq-certify" }

// Write implements [kernels.Variant].
func (v Certify) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Reports the members whose smallest singular value is not surely above max(atol, rtol * the largest).",
		fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", certifyThreads))
	k.RequireThreads(certifyThreads)
	batch, order := k.Param("batch", ptx.S64, "number of members"), k.Param("order", ptx.S32, "rows and columns of R")
	squarings, rule := k.Param("squarings", ptx.S32, "how many norms follow the first"), declareCutoff(k, v.DType)
	member := k.GlobalID64()
	scale := tile.DeclareView(k, "scale", v.DType, "what A was divided by").Member(member)
	ofR := tile.DeclareView(k, "norms", v.DType, "a row of Frobenius norms: of R, and of its normalized squarings").Member(member)
	ofInverse := tile.DeclareView(k, "inverse_norms", v.DType, "the same for the inverse of R").Member(member)
	status := failure.Declare(k)
	k.ReturnIf(member.Ge(batch))

	schatten := func(norms tile.View) builder.Value {
		ratio := k.Var(v.DType, 1)
		k.For(squarings, 0, -1, func(i builder.Value) { ratio.Set(norms.At(0, i).Load(0).Mul(ratio).Sqrt()) })
		return norms.First.Load(0).Mul(ratio)
	}
	rule.atol = rule.atol.Div(scale.First.Load(0))
	frobenius, inverseFrobenius := ofR.First.Load(0), ofInverse.First.Load(0)
	k.ReturnIf(rule.clearedBy(frobenius, schatten(ofR), schatten(ofInverse)))

	k.Comment("No 2-norm is below the Frobenius norm over the root of the order.")
	root := order.Convert(v.DType).Sqrt()
	possible := rule.clearedBy(frobenius, frobenius.Div(root), inverseFrobenius.Div(root))
	status.Report(possible, member, failure.Undecided)
	status.Report(possible.Not(), member, failure.Singular)
}
