// Package csr generates the kernels that work on a whole matrix in compressed
// sparse rows: products, new values, the diagonal and the transpose.
//
// For a product, the rows and entries are cut into tiles of equal size, a block for each, so an entry costs the same in a
// long row as in a short one. A row that is too long for its tile is split, and an earlier launch sums its other parts.
// Several columns of x share the loads of a tile.
package csr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Variants lists the family.
func Variants(ptx.Class) []kernels.Variant {
	all := []kernels.Variant{Transpose{}, Cut{}, Pack{}}
	for _, t := range kernels.Numbers {
		all = append(all, Multiply{t, 1}, Multiply{t, sharedColumns}, MultiplyAcross{t}, Assemble{t}, Blocks{t})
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
// not less than col, and whether it is col. A col of -1 is found in any empty range.
func (p Pattern) Find(k *builder.Kernel, from, to, col builder.Value) (entry builder.Value, found builder.Pred) {
	entry = index.Search(k, from, to, func(i builder.Value) builder.Pred { return p.ColIdx.Load(i).Ge(col) })
	return entry, p.ColIdx.When(entry.Lt(to)).LoadOr(entry, -1).Eq(col)
}
