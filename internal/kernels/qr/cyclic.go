package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// cyclic is a two-dimensional cyclic layout, as one thread sees it. A rectangle of threads, down × across, repeats
// over a tile. The launch gives both sizes, powers of two, so that one kernel serves many shapes.
// With 2 down and 4 across, these threads hold the elements:
//
//	0 1 2 3 0 1 2 3 ...
//	4 5 6 7 4 5 6 7
//	0 1 2 3 0 1 2 3
//	4 5 6 7 4 5 6 7
//	:
//
// A thread's own elements are a small dense [tile.Registers]. It keeps its share of the work as rows and columns finish.
type cyclic struct {
	k                  *builder.Kernel
	class              ptx.Class
	thread             tile.Group // this one alone
	down, across       builder.Value
	firstRow, firstCol builder.Value // the thread's place in the rectangle
}

// row returns the row of the tile that is the thread's rth.
func (l cyclic) row(r builder.Operand) builder.Value { return l.down.MulAdd(r, l.firstRow) }

// col returns the column of the tile that is the thread's cth.
func (l cyclic) col(c builder.Operand) builder.Value { return l.across.MulAdd(c, l.firstCol) }

// dense returns the fragment of a tile that one thread holds alone.
func dense(rows, cols int) tile.Fragment {
	return tile.Blocked(tile.Spread{Size: rows}, tile.Spread{Size: cols})
}

// asRow returns values as a row that the thread holds alone.
func (l cyclic) asRow(values []builder.Value) tile.Registers {
	row := l.thread.Zeros(values[0].Type(), dense(1, len(values)))
	kernels.Set(row.Vars()[0], values)
	return row
}

// rowOf returns the values in row r of a thread's tile.
func rowOf(x tile.Registers, r int) []builder.Value { return kernels.Get(x.Vars()[r]) }

// columnOf returns column c of a thread's tile, in the same variables.
func columnOf(x tile.Registers, c int) tile.Registers { return x.Tile(0, c, len(x.Vars()), 1) }

// dots returns uᴴ·x over the thread's rows alone, each sum in so many independent chains.
func dots(u, x tile.Registers, chains int) []builder.Value {
	vector := kernels.Conj(rowOf(u.T(), 0))
	return kernels.Unroll(len(x.Vars()[0]), func(c int) builder.Value { return kernels.DotInChains(vector, rowOf(x.T(), c), chains) })
}

// pairwise returns the function that combines two rows element by element, for [tile.Group.ReduceMany].
func pairwise(op kernels.Combiner) func(a, b []builder.Value) []builder.Value {
	return func(a, b []builder.Value) []builder.Value {
		return kernels.Unroll(len(a), func(c int) builder.Value { return op(a[c], b[c]) })
	}
}
