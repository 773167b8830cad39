package csr

import (
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Transpose writes the pattern of the transpose, once the entries are sorted by column.
type Transpose struct{}

// Name implements [kernels.Variant].
func (Transpose) Name() string { return "sparse-transpose" }

// Write implements [kernels.Variant].
func (Transpose) Write(k *builder.Kernel, _ ptx.Class) {
	i, _ := index.Each(k, "Writes the pattern of the transpose of A, given A's entries sorted stably by column.", "entries, or cols + 1 if that is more")
	rows, cols := k.Param("rows", ptx.S32, "of A"), k.Param("cols", ptx.S32, "of A")
	rowPtr := k.Ptr("row_ptr", ptx.S32, "of A")
	columns, origin := k.Ptr("columns", ptx.S32, "the sorted columns"), k.Ptr("origin", ptx.S32, "the entry of A that each came from")
	newRowPtr, newColIdx := k.Ptr("new_row_ptr", ptx.S32, "written"), k.Ptr("new_col_idx", ptx.S32, "written")

	entries := rowPtr.Load(rows)
	k.If(i.Le(cols), func() {
		newRowPtr.Store(i, index.Search(k, 0, entries, func(j builder.Value) builder.Pred { return columns.Load(j).Ge(i) }))
	})
	k.If(i.Lt(entries), func() {
		entry := origin.Load(i)
		newColIdx.Store(i, index.Search(k, 0, rows, func(row builder.Value) builder.Pred { return rowPtr.At(row).Load(1).Gt(entry) }))
	})
}
