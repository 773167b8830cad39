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
	for _, t := range kernels.Numbers {
		for _, size := range kernels.Doublings(minSmall, maxSmall(t)) {
			all = append(all, Small{t, kernels.NonUnit, size}, Small{t, kernels.Unit, size}, CheckedSmall{t, size})
		}
		for _, width := range kernels.Doublings(minWidth, maxWidth) {
			all = append(all, Chain{t, width})
		}
		for _, medium := range mediumClasses {
			if medium.size <= maxMedium(class, t) {
				all = append(all, Medium{t, medium.size})
			}
		}
	}
	return all
}

// system is a batch of lower triangular systems as a kernel's arguments give it.
type system struct {
	batch, n, cols, alpha builder.Value
	a, b                  tile.View
	conj                  kernels.Conjugation // of A
}

func declareSystem(k *builder.Kernel, t ptx.Type) system {
	sys := system{
		batch: k.Param("batch", ptx.S32, "number of systems, at least 1"),
		n:     k.Param("n", ptx.S32, "order of each, at least 1"),
		cols:  k.Param("cols", ptx.S32, "columns of B, at least 1"),
		alpha: k.Param("alpha", t, "the factor of B"),
		a:     tile.DeclareView(k, "a", t, "A; swap or negate strides for a transposed or upper triangle"),
		b:     tile.DeclareView(k, "b", t, "B on entry, and X on return"),
		conj:  kernels.DeclareConjugation(k, t, "A"),
	}
	sys.a.Rows, sys.b.Rows, sys.b.Cols = sys.n, sys.n, sys.cols
	return sys
}

func declareUnit(k *builder.Kernel) builder.Pred {
	return k.Param("unit", ptx.S32, "1 to take the diagonal to be ones and not read it, else 0").Ne(0)
}
