// Package scaling generates the kernels that balance a square matrix before it is
// factored, by dividing its rows and columns by powers of two, which is exact.
//
// The scaling is that of Olschowka and Neumaier. It brings the elements of the
// determinant's greatest term near 1, and leaves no element much larger. Whatever the
// rows and columns were multiplied by, the balanced matrix has about the same determinant,
// and only elements that are too small to matter underflow.
//
// One block searches for a member's powers, which for a large matrix takes much longer than the factorization. So the host
// first just equilibrates the rows and columns of a large one, and searches only if that leaves a small pivot.
package scaling

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		all = append(all, Match{t}, Apply{t, Balance}, Apply{t, Normalize}, Apply{t, Restore})
	}
	return all
}

// Step is what [Apply] does with the exponents of [Match].
type Step string

// The steps.
const (
	Balance   Step = "balance"   // divides the rows and columns of A
	Normalize Step = "normalize" // divides all of A by 2^top
	Restore   Step = "restore"   // turns LU factors of A balanced into factors of A normalized
)

// Apply multiplies each element of a batch of square matrices by a power of two.
type Apply struct {
	DType ptx.Type
	Step  Step
}

// Plan plans a launch for n×n members.
func (v Apply) Plan(batch, n int) kernels.Plan { return kernels.NewPlan(v, "batch", batch, "n", n) }

// Name implements [kernels.Variant].
func (Apply) Name() string { return "lu-scale" }

// Write implements [kernels.Variant].
func (v Apply) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Multiplies each element by a power of two, for the step \""+string(v.Step)+"\".", "ceil(batch * n * n / 256) x 1 x 1 blocks")
	k.RequireThreads(256)
	batch, n := k.Param("batch", ptx.S64, "number of matrices"), k.Param("n", ptx.S64, "order of each, at least 1")
	line, j := kernels.DivMod(k.GlobalID64(), n)
	member, i := kernels.DivMod(line, n)
	k.ReturnIf(member.Ge(batch))
	vector := func(name, doc string) func(i builder.Operand) builder.Value {
		view := tile.DeclareView(k, name, ptx.S32, doc).Member(member)
		return func(i builder.Operand) builder.Value { return view.At(i, 0).Load(0) }
	}
	rows, cols, top := vector("rows", rowsDoc), vector("cols", colsDoc), vector("top", topDoc)

	var exponent builder.Value
	switch v.Step {
	case Balance:
		exponent = rows(i).Add(cols(j)).Neg()
	case Normalize:
		exponent = top(0).Neg()
	case Restore:
		// With R and C the scalings, and Q = P·R·Pᵀ, P·A = (Q·L·Q⁻¹)·(Q·U·C).
		perm := vector("perm", "the row of A that the pivots bring to each place")
		exponent = rows(perm(i)).Add(j.Lt(i).Select(rows(perm(j)).Neg(), cols(j).Sub(top(0))))
	}
	src, dst := tile.DeclareView(k, "src", v.DType, "the matrices"), tile.DeclareView(k, "dst", v.DType, "receives the products; may be src")
	dst.Member(member).At(i, j).Store(0, ieee.Ldexp(k, src.Member(member).At(i, j).Load(0), exponent))
}

const (
	rowsDoc = "balancing divides row i by 2^rows[i]"
	colsDoc = "balancing divides column j by 2^cols[j]"
	topDoc  = "the exponent of the greatest element"
)
