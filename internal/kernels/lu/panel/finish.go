package panel

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const finishThreads = 256

// Finish reports the first zero on the diagonal of U. It also adopts the pivots of
// a last corner of the matrix that was factored as a matrix of its own.
type Finish struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Finish) Name() string { return "getrf-finish" }

// Write implements [kernels.Variant].
func (v Finish) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Sets info to 1 + the index of the first zero on the diagonal, or to 0,\nand adds corner to the pivots from corner on.", "batch x 1 x 1 blocks")
	k.RequireThreads(finishThreads)
	n := k.Param("n", ptx.S32, "number of pivots")
	corner := k.Param("corner", ptx.S32, "first row and column of the corner, or n if there is none")
	piv := tile.DeclareView(k, "piv", ptx.S32, "the vector of pivots").Member(k.BlockID(builder.X))
	diagonal := tile.DeclareView(k, "diagonal", v.DType, "the diagonal of U").Member(k.BlockID(builder.X))
	info := tile.DeclareView(k, "info", ptx.S32, "receives one number a member").Member(k.BlockID(builder.X))

	zero := firstZero(k, diagonal, n, func(i, _ builder.Value) {
		pivot := piv.At(i, 0).When(i.Ge(corner))
		pivot.Store(0, pivot.Load(0).Add(corner))
	})
	info.First.When(k.ThreadID().Eq(0)).Store(0, kernels.Info(zero, n))
}

// FinishInverse is [Finish] for a matrix whose last corner was inverted rather than factored.
type FinishInverse struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (FinishInverse) Name() string { return "inverse-finish" }

// Write implements [kernels.Variant].
func (v FinishInverse) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Sets info to 1 + the index of the first zero on the diagonal, or else adds n to it unless it is 0.\n"+
		"Infinities on the diagonal become NaN, since their reciprocals would pass for rows of zeros.", "batch x 1 x 1 blocks")
	k.RequireThreads(finishThreads)
	n := k.Param("n", ptx.S32, "number of pivots before the corner")
	diagonal := tile.DeclareView(k, "diagonal", v.DType, "the diagonal of U").Member(k.BlockID(builder.X))
	info := tile.DeclareView(k, "info", ptx.S32, "on entry the corner's, one number a member").Member(k.BlockID(builder.X))

	zero := firstZero(k, diagonal, n, func(i, pivot builder.Value) {
		diagonal.At(i, 0).When(ieee.LargerPart(pivot).Eq(math.Inf(1))).Store(0, math.NaN())
	})
	status := info.First.When(k.ThreadID().Eq(0))
	corner := status.Load(0)
	status.Store(0, zero.Lt(n).Select(zero.Add(1), corner.Eq(0).Select(0, corner.Add(n))))
}

// firstZero visits the n elements of a diagonal, and returns the index of the first that is zero, or n.
func firstZero(k *builder.Kernel, diagonal tile.View, n builder.Value, visit func(i, element builder.Value)) builder.Value {
	first := k.Shared("first", ptx.S32, 1)
	first.When(k.ThreadID().Eq(0)).Store(0, n)
	k.Barrier()
	k.For(k.ThreadID(), n, finishThreads, func(i builder.Value) {
		element := diagonal.At(i, 0).Load(0)
		first.When(element.Eq(0)).AtomicMin(0, i)
		visit(i, element)
	})
	k.Barrier()
	return first.Load(0)
}
