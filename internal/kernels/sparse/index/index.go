// Package index generates the integer kernels that sparse structures are built
// with: filling, copying, prefix sums and a stable sort.
package index

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Threads is the size of a block, here and in the kernels that use [Each].
const Threads = 256

const warps = Threads / builder.WarpSize

// Variants lists the family.
func Variants(ptx.Class) []kernels.Variant {
	return []kernels.Variant{Fill{}, Copy{}, Totals{}, Scan{}, CountDigits{}, SortByDigit{}}
}

// Each starts a kernel that gives a thread to each of count things. It declares
// count as an argument, and returns the thread's index along with it.
func Each(k *builder.Kernel, summary, things string) (i, count builder.Value) {
	k.Doc(summary, "ceil(count / 256) x 1 x 1 blocks")
	k.RequireThreads(Threads)
	i, count = k.GlobalID(), k.Param("count", ptx.S32, "number of "+things)
	k.ReturnIf(i.Ge(count))
	return i, count
}

// Search returns the first i in [from, to) where reached holds, or to.
// Once it holds it must hold for every later i.
func Search(k *builder.Kernel, from, to builder.Operand, reached func(i builder.Value) builder.Pred) builder.Value {
	low, high := k.Var(ptx.S32, from), k.Var(ptx.S32, to)
	k.While(func() builder.Pred { return low.Get().Lt(high) }, func() {
		middle := high.Get().Sub(low).Shr(1).Add(low)
		below := reached(middle)
		low.Set(below.Select(low, middle.Add(1)))
		high.Set(below.Select(middle, high))
	})
	return low.Get()
}

// Follow returns element i of an optional permutation: a null pointer stands for the identity.
func Follow(permutation builder.Ptr, i builder.Value) builder.Value {
	return permutation.When(permutation.Address().Ne(0)).LoadOr(i, i)
}
