package panel

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Finish reports the first zero on the diagonal of U. It also adopts the pivots of
// a last corner of the matrix that was factored as a matrix of its own.
type Finish struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Finish) Name() string { return "getrf-finish" }

// Write implements [kernels.Variant].
func (v Finish) Write(k *builder.Kernel, _ ptx.Target) {
	const threads = 256
	k.Doc("Sets info to 1 + the index of the first zero on the diagonal, or to 0,\nand adds corner to the pivots from corner on.", "batch x 1 x 1 blocks")
	k.RequireThreads(threads)
	n := k.Param("n", ptx.S32, "number of pivots")
	corner := k.Param("corner", ptx.S32, "first row and column of the corner, or n if there is none")
	piv := kernels.DeclareView(k, "piv", ptx.S32, "the vector of pivots").Member(k.BlockID(builder.X))
	diagonal := kernels.DeclareView(k, "diagonal", v.DType, "the diagonal of U").Member(k.BlockID(builder.X))
	info := kernels.DeclareView(k, "info", ptx.S32, "receives one number a member").Member(k.BlockID(builder.X))

	first, leader := k.Shared("first", ptx.S32, 1), k.ThreadID().Eq(0)
	first.When(leader).Store(0, n)
	k.Barrier()
	k.For(k.ThreadID(), n, threads, func(i builder.Value) {
		first.When(diagonal.At(i, 0).Load(0).Eq(0)).AtomicMin(0, i)
		pivot := piv.At(i, 0).When(i.Ge(corner))
		pivot.Store(0, pivot.Load(0).Add(corner))
	})
	k.Barrier()
	info.First.When(leader).Store(0, kernels.Info(first.Load(0), n))
}
