// Package trsm generates the kernels that solve a triangular system for many columns.
//
// They all run forward substitution on a lower triangle with any strides, to
// which swapped and negated strides reduce every other case. None inverts a
// block, so they are backward stable whatever the triangle's condition.
package trsm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	warps   = 4
	threads = warps * builder.WarpSize

	summary = "Solves A X = alpha B in place for each member of a batch.\n" +
		"Only the lower triangle of A is read. A zero on its diagonal gives infinities or NaN."
)

// Variants lists the family.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Floats {
		for _, diag := range kernels.Diags {
			for _, size := range kernels.Doublings(minSmall, MaxSmall) {
				all = append(all, Small{t, diag, size})
			}
		}
		for _, size := range kernels.Doublings(minSmall, MaxSmall) {
			all = append(all, CheckedSmall{t, size})
		}
		if hasChain(class) {
			for _, width := range kernels.Doublings(minWidth, maxWidth) {
				all = append(all, Chain{t, width})
			}
			for _, medium := range mediumClasses {
				all = append(all, Medium{t, medium.size})
			}
		}
	}
	return all
}

// hasChain reports whether class has the tensor cores and the shared memory for [Chain].
func hasChain(class ptx.Class) bool { return class.HasFloat64MMA() }

// system is a batch of lower triangular systems as a kernel's arguments give it.
type system struct {
	batch, n, cols, alpha builder.Value
	a, b                  tile.View
}

func declareSystem(k *builder.Kernel, t ptx.Type) system {
	return system{
		batch: k.Param("batch", ptx.S32, "number of systems, at least 1"),
		n:     k.Param("n", ptx.S32, "order of each, at least 1"),
		cols:  k.Param("cols", ptx.S32, "columns of B, at least 1"),
		alpha: k.Param("alpha", t, "the factor of B"),
		a:     tile.DeclareView(k, "a", t, "A; swap or negate strides for a transposed or upper triangle"),
		b:     tile.DeclareView(k, "b", t, "B on entry, and X on return"),
	}
}

func declareUnit(k *builder.Kernel) builder.Pred {
	return k.Param("unit", ptx.S32, "1 to take the diagonal to be ones and not read it, else 0").Ne(0)
}
