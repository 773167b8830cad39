// Package spectrum generates the small steps around an SVD: those that keep its numbers in
// range, and those that give a rank, a condition number or a pseudoinverse.
//
// Beside a complex matrix, linalg keeps real numbers such as singular values and scales in the matrix's own
// type. These kernels read only their real parts, and write imaginary parts of 0. [Moderate] alone takes real operands.
package spectrum

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const threads = 256

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		all = append(all, Scale{t}, ScaleCopy{t}, Cutoff{t}, Moderate{t}, Status{t}, Spread{t}, Exchange{t}, Resolution{t})
	}
	return all
}

// ForEach plans a kernel that has a thread for each element of a packed batch of vectors, of the given length.
func ForEach[V kernels.Variant](v V, batch, length int) kernels.Plan {
	return kernels.NewPlan(v, "count", batch*length, "length", length)
}

// element is a thread's place in a packed batch of vectors.
type element struct{ index, member, position, length builder.Value }

// start declares the first arguments, and ends the threads that have no element.
func start(k *builder.Kernel, summary string) element {
	k.Doc(summary, fmt.Sprintf("ceil(count / %d) x 1 x 1 blocks", threads))
	k.RequireThreads(threads)
	count, length := k.Param("count", ptx.S64, "elements in the whole batch"), k.Param("length", ptx.S64, "elements in a member")
	index := k.GlobalID64()
	k.ReturnIf(index.Ge(count))
	member, position := kernels.DivMod(index, length)
	return element{index, member, position, length}
}

// Cutoff tells the singular values that count from those that do not.
type Cutoff struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Cutoff) Name() string { return "pinv-cutoff" }

// Write implements [kernels.Variant].
func (v Cutoff) Write(k *builder.Kernel, _ ptx.Class) {
	e := start(k, "Counts and inverts the singular values above max(atol / scale, rtol * the largest).")
	atol, rtol := k.Param("atol", ptx.F64, "absolute tolerance"), k.Param("rtol", ptx.F64, "relative tolerance")
	scales := k.Ptr("scale", v.DType, "what each member was divided by")
	sigma := k.Ptr("sigma", v.DType, "the singular values, packed and descending")
	inverse := k.Ptr("inverse", v.DType, "receives their reciprocals, and 0 for those cut off")
	rank := k.Ptr("rank", ptx.S32, "receives how many of each member's are kept")
	cond := k.Ptr("cond", v.DType, "receives each member's largest over its smallest, or infinity if that is 0")

	value, largest, last := sigma.Load(e.index).Real(), sigma.Load(e.index.Sub(e.position)).Real(), e.position.Eq(e.length.Sub(1))
	threshold := atol.Div(scales.Load(e.member).Real().Convert(ptx.F64)).Max(rtol.Mul(largest.Convert(ptx.F64)))
	counts := func(v builder.Value) builder.Pred { return v.Convert(ptx.F64).Gt(threshold) }
	kept, nextKept := counts(value), counts(sigma.At(e.index).When(last.Not()).Load(1).Real())

	inverse.Store(e.index, kept.Select(value.Recip(), 0))
	rank.When(kept.And(nextKept.Not())).Store(e.member, e.position.Convert(ptx.S32).Add(1))
	rank.When(kept.Not().And(e.position.Eq(0))).Store(e.member, 0)
	cond.When(last).Store(e.member, value.Eq(0).Select(math.Inf(1), largest.Div(value)))
}
