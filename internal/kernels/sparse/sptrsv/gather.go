package sptrsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	sourcesDoc      = "for each coefficient the index of its value, or -1 for 0, or -2 for 1"
	coefficientsDoc = "the coefficients of the slots' records"
)

// Gather copies a matrix's values into the slots, and looks for zeros on the diagonal.
type Gather struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Gather) Name() string { return "sparse-gather" }

// Write implements [kernels.Variant].
func (v Gather) Write(k *builder.Kernel, _ ptx.Class) {
	slot, _ := index.Each(k, "Copies the values of a matrix into the slots' records.", "slots")
	entries := k.Param("entries", ptx.S32, entriesDoc)
	sources, values := record(k.Ptr("sources", ptx.S32, sourcesDoc), slot, entries), k.Ptr("values", v.DType, "of the matrix")
	coefficients := record(k.Ptr("coefficients", v.DType, "written; "+coefficientsDoc), slot, entries)
	links := record(k.Ptr("links", ptx.S32, linksDoc), slot, entries)
	fault := k.Ptr("fault", ptx.S32, "-1 on entry. If a diagonal is zero, twice the first such row on return,", "plus 1 if the entry is missing")
	conj := kernels.DeclareConjugation(k, v.DType, "the values")

	gathered := kernels.Unroll(maxEntries+1, func(e int) builder.Value {
		source := sources.When(entries.Ge(e)).LoadOr(e*warpSize, none)
		return conj.Apply(values.When(source.Ge(0)).LoadOr(source, source.Eq(one).Select(k.Const(v.DType, 1), 0)))
	})
	diagonal := gathered[0]
	for e, value := range gathered {
		coefficients.When(entries.Ge(e)).Store(e*warpSize, value)
		diagonal = entries.Eq(e).Select(value, diagonal)
	}
	k.If(diagonal.Eq(0), func() {
		last := entries.Mul(warpSize)
		missing := sources.Load(last).Eq(none).Select(1, 0)
		fault.As(ptx.U32).AtomicMin(0, links.Load(last).MulAdd(2, missing).Bitcast(ptx.U32))
	})
}
