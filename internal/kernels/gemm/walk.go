package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// walk takes the threads of a block over a matrix that lies in both global and
// shared memory, in the order of the former. They cover as many whole lines at a
// time as they can, so lines of any length keep them busy.
type walk struct {
	k              *builder.Kernel
	alongRows      builder.Pred
	line, position builder.Value // of the thread's first element
	lines          builder.Value // that the block covers at a time
}

// place is where an element lies, if it is inside the matrix.
type place struct {
	global, shared builder.Ptr
	inside         builder.Pred
	diagonal       func() builder.Value // its column minus its row
}

// newWalk prepares for matrices of at most rows×cols, whose lines are no longer than the block.
func newWalk(k *builder.Kernel, alongRows builder.Pred, rows, cols builder.Value) walk {
	length := alongRows.Select(cols, rows).Max(1)
	line, position := kernels.SmallDivMod(k.ThreadID(), length)
	lines, _ := kernels.SmallDivMod(k.BlockSize(), length)
	return walk{k, alongRows, line, position, lines}
}

// each visits the thread's elements of a rows×cols matrix, so many together.
func (w walk) each(global, shared tile.View, rows, cols builder.Value, together int, visit func([]place)) {
	busy := w.position.Lt(w.alongRows.Select(cols, rows)).And(w.line.Lt(w.lines))
	count := busy.Select(w.alongRows.Select(rows, cols), 0).Sub(w.line)
	nextGlobal, nextShared := w.cursor(global, ptx.S64), w.cursor(shared, ptx.S32)
	w.k.For(0, count, w.lines.Mul(together), func(done builder.Value) {
		left := count.Sub(done)
		visit(kernels.Unroll(together, func(i int) place {
			return place{nextGlobal(), nextShared(), left.Gt(w.lines.Mul(i)), func() builder.Value {
				ahead := w.position.Sub(w.lines.MulAdd(i, w.line.Add(done)))
				return w.alongRows.Select(ahead, ahead.Neg())
			}}
		}))
	})
}

// cursor returns a function that gives the thread's elements of v in turn. t is the type of v's strides.
func (w walk) cursor(v tile.View, t ptx.Type) func() builder.Ptr {
	row, col := w.k.Const(t, v.RowStride), w.k.Const(t, v.ColStride)
	across, along := w.alongRows.Select(row, col), w.alongRows.Select(col, row)
	next, step := w.k.PtrVar(v.First.Offset(w.line, across).Offset(w.position, along)), w.lines.Convert(t).Mul(across)
	return func() builder.Ptr {
		defer next.Advance(step)
		return next.Get()
	}
}
