package laswp

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Serial has a thread go through the interchanges in one column. It suits short runs and large batches.
type Serial struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Serial) Name() string { return "laswp-serial" }

// Write implements [kernels.Variant].
func (v Serial) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Interchanges rows i and piv[i] for each i in turn, a thread a column.", "ceil(batch * cols / 256) x 1 x 1 blocks")
	k.RequireThreads(threads)
	batch := k.Param("batch", ptx.S32, "number of matrices")
	s, cols := declareSwaps(k), declareColumns(k, v.DType)

	member, j := splitThread(k, batch, cols.count)
	s.piv = s.piv.Member(member)
	column := cols.column(member, j)
	k.For(0, s.count, 1, func(i builder.Value) {
		row, other := s.pair(i)
		upper, lower := column.At(row, 0), column.At(other, 0)
		x, y := upper.Load(0), lower.Load(0)
		upper.Store(0, y)
		lower.Store(0, x)
	})
}
