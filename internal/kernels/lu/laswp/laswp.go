// Package laswp generates the kernels that apply LAPACK's row interchanges:
// row i with row piv[i], for each i in turn.
//
// An interchange whose pivot is not a row of the matrix is skipped.
package laswp

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const threads = 256

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		all = append(all, Serial{t}, Gather{t}, Identity{t}, Copy{t})
	}
	return append(all, Serial{ptx.S32}, Gather{ptx.S32}, Permutation{})
}

// swaps is a run of interchanges, as a kernel's arguments give it.
type swaps struct {
	rows, first, step, count builder.Value
	piv                      tile.View
}

func declareSwaps(k *builder.Kernel) swaps {
	return swaps{
		rows:  k.Param("rows", ptx.S32, "rows of a member"),
		first: k.Param("first", ptx.S32, "the row of the first interchange"),
		step:  k.Param("step", ptx.S32, "1 or -1, from one interchange's row to the next one's"),
		count: k.Param("count", ptx.S32, "number of interchanges"),
		piv:   tile.DeclareView(k, "piv", ptx.S32, "the vector of pivots, from row 0"),
	}
}

// pair returns the rows of interchange i. They are equal if it is to be skipped or is past the last.
func (s swaps) pair(i builder.Value) (row, other builder.Value) {
	row = i.MulAdd(s.step, s.first)
	pivot := s.piv.At(row, 0).When(i.Lt(s.count)).LoadOr(0, -1)
	return row, kernels.InRange(pivot, s.rows).Select(pivot, row)
}

// columns are those of a matrix, but for a gap. A factorization swaps on both sides of its panel at once.
type columns struct {
	count, gapStart, gapWidth builder.Value
	a                         tile.View
}

func declareColumns(k *builder.Kernel, t ptx.Type) columns {
	return columns{
		count:    k.Param("cols", ptx.S32, "columns to swap in, at least 1"),
		gapStart: k.Param("gap_start", ptx.S32, "the first column to leave out"),
		gapWidth: k.Param("gap_width", ptx.S32, "how many to leave out; cols does not count them"),
		a:        tile.DeclareView(k, "a", t, "the matrix"),
	}
}

func (c columns) column(member, j builder.Value) tile.View {
	return c.a.Member(member).From(0, j.Add(j.Ge(c.gapStart).Select(c.gapWidth, 0)))
}

// splitThread gives each thread one item of a member, and ends the threads that are left over.
func splitThread(k *builder.Kernel, batch, items builder.Value) (member, item builder.Value) {
	id, size := k.GlobalID64(), items.Convert(ptx.S64)
	member = id.Div(size)
	k.ReturnIf(member.Ge(batch.Convert(ptx.S64)))
	return member, id.Sub(member.Mul(size)).Convert(ptx.S32)
}
