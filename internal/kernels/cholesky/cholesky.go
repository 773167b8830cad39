package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const summary = "Factors each member of a batch as A = L L^H. Only the lower triangle of A is read, and only\n" +
	"the real parts of its diagonal. From a pivot that is not positive and finite on, L holds NaN."

// Variants lists the family.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		all = append(all, HermitianMirror{t}, HermitianNorm{t})
		for _, size := range kernels.Doublings(minSmall, MaxSmall) {
			all = append(all, Small{t, size}, SmallSolve{t, size})
			if size <= maxSmallInverse(t) {
				all = append(all, SmallInverse{t, size})
			}
		}
		if size := maxSmallSolve(t); size > MaxSmall {
			all = append(all, SmallSolve{t, size})
		}
		for _, height := range kernels.Doublings(minHeight, maxHeight(class, t)) {
			all = append(all, Tiled{t, kernels.NoTrans, height}, Tiled{t, kernels.Transposed, height})
		}
		all = append(all, Medium{t}, MediumInverse{t})
	}
	return all
}

// sumType returns the type in which products are summed: tensor cores take double precision.
func sumType(class ptx.Class, t ptx.Type) ptx.Type {
	if class.HasFloat64MMA() {
		return t.Double()
	}
	return t
}

// operands are the arguments of a factorization.
type operands struct {
	batch, n builder.Value
	a, l     tile.View
	zeros    builder.Pred
	info     tile.View
	status   failure.Status
}

func declareSizes(k *builder.Kernel) (batch, n builder.Value) {
	return k.Param("batch", ptx.S32, "number of members, at least 1"), k.Param("n", ptx.S32, "order of each, at least 1")
}

func declareOperands(k *builder.Kernel, t ptx.Type) operands {
	batch, n := declareSizes(k)
	o := operands{
		batch:  batch,
		n:      n,
		a:      tile.DeclareView(k, "a", t, "A; swap the strides for an upper triangle"),
		l:      tile.DeclareView(k, "l", t, "receives L; it is a, or does not overlap it"),
		zeros:  k.Param("zeros", ptx.S32, "1 to write zeros above the diagonal of l, and 0 to leave that alone").Ne(0),
		info:   tile.DeclareView(k, "info", ptx.S32, "receives 0, or 1 + the first pivot that failed; it may be null"),
		status: failure.DeclareOptional(k),
	}
	o.a.Rows, o.a.Cols, o.l.Rows, o.l.Cols = o.n, o.n, o.n, o.n
	return o
}

const inverseSummary = "Inverts L L^H for each member of a batch."

// inverseOperands are the arguments of an inversion.
type inverseOperands struct {
	batch, n builder.Value
	l, inv   tile.View
	mirror   builder.Pred
}

func declareInverse(k *builder.Kernel, t ptx.Type) inverseOperands {
	batch, n := declareSizes(k)
	l := tile.DeclareView(k, "l", t, "L in its lower triangle")
	return inverseOperands{batch, n, l, tile.DeclareView(k, "inv", t, "receives the inverse in its lower triangle; it may be l"), declareMirror(k)}
}
