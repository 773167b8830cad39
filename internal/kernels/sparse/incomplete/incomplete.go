// Package incomplete generates the kernels of ILU(0) and IC(0), the factorizations without fill.
//
// Entry (i, j) of the factors is that of A, less a term for each k below i and j that is in both
// row i of L and column j of U, and then divided by pivot j if it lies below the diagonal. For IC(0),
// U is Lᴴ. Each entry is a task, and tasks are numbered row by row in the order of the lower
// triangle's schedule, so that all which one needs come before it.
package incomplete

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	warpSize = builder.WarpSize
	none     = -1 // in place of a task or a row
)

// Kind is a factorization.
type Kind string

// The kinds.
const (
	LU       Kind = "lu"
	Cholesky Kind = "cholesky" // has tasks only for the lower triangle
)

// Variants lists the family.
func Variants(ptx.Class) []kernels.Variant {
	all := []kernels.Variant{CountTasks{}, ListTasks{}}
	for _, t := range kernels.Numbers {
		all = append(all, Factor{t, LU}, Factor{t, Cholesky}, Chain{t, LU}, Chain{t, Cholesky})
	}
	return all
}

// ChainRows returns how many of n rows to give to [Chain], if the leading block of the given
// order is tridiagonal. Few levels mean many short chains, which [Factor] takes side by side.
func ChainRows(card tuning.Card, t ptx.Type, n, tridiagonal, levels int) int {
	if 2*tridiagonal <= n || tridiagonal/tuning.Sparse.For(card).ChainRowsPerLevel.Of(t) >= levels {
		return 0
	}
	return tridiagonal
}

// rules are what the kinds differ in.
type rules struct {
	kind  Kind
	scale builder.Value // of the diagonal, for Cholesky
	info  builder.Ptr
}

// declareRules declares info, and for Cholesky the scale of the diagonal.
func declareRules(k *builder.Kernel, t ptx.Type, kind Kind) rules {
	r := rules{kind: kind, info: k.Ptr("info", ptx.S32, "0, or on entry 1 + a row without a diagonal; on return 1 + the first row with a bad pivot, if there is one")}
	if kind == Cholesky {
		r.scale = k.Param("scale", t, "its real part multiplies the diagonal first").Real()
	}
	return r
}

// diagonal returns what the factorization takes an entry on A's diagonal to be.
func (r rules) diagonal(entry builder.Value) builder.Value {
	if r.kind == Cholesky {
		return entry.Real().Mul(r.scale)
	}
	return entry
}

// pivot returns the entry of the factors for a diagonal one that has all its terms, and whether the factorization breaks down there.
func (r rules) pivot(rest builder.Value) (entry builder.Value, bad builder.Pred) {
	if r.kind == Cholesky {
		return rest.Real().Sqrt(), rest.Real().Gt(0).Not()
	}
	return rest, rest.Eq(0)
}

func (r rules) report(k *builder.Kernel, row builder.Value, bad builder.Pred) {
	k.If(bad, func() { kernels.ReportFailure(r.info, row.Add(1)) })
}

const valuesDoc = "the matrix on entry, and its factors on return"
