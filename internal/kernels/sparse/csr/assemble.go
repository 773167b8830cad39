package csr

import (
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Assemble copies values into a matrix, reordering them and adding up duplicates.
type Assemble struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Assemble) Name() string { return "sparse-assemble" }

// Write implements [kernels.Variant].
func (v Assemble) Write(k *builder.Kernel, _ ptx.Class) {
	entry, _ := index.Each(k, "Sets values[i] to the sum of given[order[j]] for j in [groups[i], groups[i+1]), from the left.", "values")
	groups, order := k.Ptr("groups", ptx.S32, "count + 1 rising bounds, or null for groups of one"), k.Ptr("order", ptx.S32, "a permutation, or null for the identity")
	given, stride := k.Ptr("given", v.DType, "a vector"), k.Param("stride", ptx.S64, "elements from one of given to the next")
	values := k.Ptr("values", v.DType, "written")

	term := func(j builder.Value) builder.Value { return given.Offset(index.Follow(order, j), stride).Load(0) }
	from, to := index.Follow(groups, entry), index.Follow(groups, entry.Add(1))
	sum := k.Var(v.DType, term(from))
	k.For(from.Add(1), to, 1, func(j builder.Value) { sum.Set(sum.Get().Add(term(j))) })
	values.Store(entry, sum)
}
