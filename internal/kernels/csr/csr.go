// Package csr generates the kernels that work on a whole matrix in compressed
// sparse rows: products, new values and the transpose.
package csr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Variants lists the family.
func Variants(ptx.Target) []kernels.Variant {
	all := []kernels.Variant{Transpose{}}
	for _, t := range kernels.Floats {
		all = append(all, Multiply{t}, Assemble{t})
	}
	return all
}

// Pattern is where a matrix has entries. Each row's columns ascend, and none repeats.
type Pattern struct{ RowPtr, ColIdx builder.Ptr }

// DeclarePattern declares two arguments, which the kernel must not write.
func DeclarePattern(k *builder.Kernel) Pattern {
	return Pattern{
		k.Ptr("row_ptr", ptx.S32, "each row's first entry, and then the number of entries").Cached(ptx.CacheReadOnly),
		k.Ptr("col_idx", ptx.S32, "each entry's column; ascending within a row").Cached(ptx.CacheReadOnly),
	}
}

// Row returns the range of a row's entries, which is empty unless the row exists.
func (p Pattern) Row(row builder.Value, exists builder.Pred) (from, to builder.Value) {
	at := p.RowPtr.At(row).When(exists)
	return at.Load(0), at.Load(1)
}

// Find returns the first entry of [from, to), within one row, whose column is
// not less than col, and whether it is col.
func (p Pattern) Find(k *builder.Kernel, from, to, col builder.Value) (entry builder.Value, found builder.Pred) {
	entry = index.Search(k, from, to, func(i builder.Value) builder.Pred { return p.ColIdx.Load(i).Ge(col) })
	return entry, p.ColIdx.When(entry.Lt(to)).LoadOr(entry, -1).Eq(col)
}

// Assemble copies values into a matrix, reordering them and adding up duplicates.
type Assemble struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Assemble) Name() string { return "sparse-assemble" }

// Write implements [kernels.Variant].
func (v Assemble) Write(k *builder.Kernel, _ ptx.Target) {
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

// Transpose writes the pattern of the transpose, once the entries are sorted by column.
type Transpose struct{}

// Name implements [kernels.Variant].
func (Transpose) Name() string { return "sparse-transpose" }

// Write implements [kernels.Variant].
func (Transpose) Write(k *builder.Kernel, _ ptx.Target) {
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
