package lstsq

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// CertifyGram is [Certify] for G = AᴴA = RᴴR, in float64. It also reports the members that are too
// ill-conditioned for refinement to make up for the squaring, and those that are near the ends of the range.
//
// The host has scaled G to H = D⁻¹·G·D⁻¹, whose diagonal lies in [1, 4), and inverted that. The squared Frobenius
// norms of R and R⁻¹ are the traces of G and G⁻¹. Rounding in sums of m terms changes H by at most m·ε·trace(H),
// so while that times ‖H⁻¹‖ is small, the computed inverse is positive definite and as near to the true one.
type CertifyGram struct{}

const (
	// gramError is the most that the worst case of rounding may change H⁻¹ by.
	gramError = 1.0 / 32
	// fewestTerms stands in for a smaller m, so that rounding of the usual size changes H⁻¹ by less than
	// 1e-6. Each correction gains as much, and two bring a solution to working precision.
	fewestTerms = 1 << 16
	// Within these bounds on D, nothing overflows, and what underflows is far below a rounding error.
	leastScale, mostScale = 0x1p-400, 0x1p400
)

// Name implements [kernels.Variant].
func (CertifyGram) Name() string { return "lstsq-certify-gram" }

// Write implements [kernels.Variant].
func (CertifyGram) Write(k *builder.Kernel, class ptx.Class) {
	const t = ptx.F64
	k.Doc("Reports the members that may lack full rank, or that their Gram matrix does not solve accurately.",
		fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", certifyThreads/builder.WarpSize))
	k.RequireThreads(certifyThreads)
	warp, member := tile.Lanes(k, class, builder.WarpSize), kernels.Over(k.GlobalID64(), builder.WarpSize)
	batch, rows, rule := k.Param("batch", ptx.S64, "number of members"), k.Param("rows", ptx.S32, "real terms in each sum of the Gram matrix"), declareCutoff(k, t)
	scales := tile.DeclareMatrix(k, "scale", t, "the diagonal of D, as a row").Member(member)
	diagonal := tile.DeclareView(k, "diagonal", t, "that of H, as a column").Member(member)
	inverse := tile.DeclareView(k, "inverse", t, "the inverse of H, or its real part").Member(member)
	inverseNorm := tile.DeclareView(k, "inverse_norm", t, "its Frobenius norm").Member(member)
	status := failure.Declare(k)
	k.ReturnIf(member.Ge(batch))

	ofH, ofG, ofInverse, extreme := k.Var(t, 0), k.Var(t, 0), k.Var(t, 0), k.Var(ptx.S32, 0)
	k.For(warp.Rank(), scales.Cols, builder.WarpSize, func(j builder.Value) {
		scale, h := scales.At(0, j).Load(0), diagonal.At(j, 0).Load(0)
		square := scale.Mul(scale)
		ofH.Set(h.Add(ofH))
		ofG.Set(h.MulAdd(square, ofG))
		ofInverse.Set(inverse.At(j, j).Load(0).Div(square).Add(ofInverse))
		extreme.Set(scale.Lt(leastScale).Or(scale.Gt(mostScale)).Select(1, extreme))
	})
	accurate := warp.Sum(ofH.Get()).Mul(inverseNorm.First.Load(0)).Mul(rows.Max(fewestTerms).Convert(t)).Lt(gramError / t.Epsilon())
	norm, overSmallest := warp.Sum(ofG.Get()).Sqrt(), warp.Sum(ofInverse.Get()).Mul(1/(1-gramError)).Sqrt()
	status.Report(accurate.And(rule.clearedBy(norm, norm, overSmallest)).Not().Or(extreme.Get().Ne(0)), member, failure.Undecided)
}
