package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// quad is a value for each of a thread's four columns.
type quad = []builder.Value

func eachCol[T any](f func(c int) T) []T { return kernels.Unroll(threadCols, f) }

// team is a [Team] as one of its threads sees it: the [cyclic] layout of a tile, in which each thread has four columns.
type team struct {
	cyclic
	scope Scope
	index builder.Value // of the team, or of its block, in the grid; an S64

	// For sums over several warps: see [team.collect].
	collects      builder.Pred
	own, gathered partials // of the block's threads, and of the blocks of an [exchange]
	results       builder.Ptr
}

func declareTeam(k *builder.Kernel, class ptx.Class, scope Scope) *team {
	t := &team{cyclic: cyclic{k: k, class: class, thread: tile.Lanes(k, class, 1)}, scope: scope, index: k.BlockID(builder.X).Convert(ptx.S64)}
	t.across = k.Param("across", ptx.S32, "threads across a team, a power of two; each has 4 columns")
	t.down = k.Param("down", ptx.S32, "threads down a team in one block, a power of two")
	t.firstCol, t.firstRow = k.ThreadID().And(t.across.Sub(1)), k.ThreadID().Shr(t.across.TrailingZeros()).And(t.down.Sub(1))
	if scope == Warp {
		t.index = k.GlobalID64().Shr(t.across.Mul(t.down).TrailingZeros())
	}
	return t
}

func (t *team) width() builder.Value { return t.across.Mul(threadCols) }

// place returns the team's member, and where its piece starts, if every member's
// extent is cut into pieces of the given size, a power of two.
func (t *team) place(extent, size builder.Value) (member, start builder.Value) {
	member, piece := kernels.DivMod(t.index, extent.Sub(1).Shr(size.TrailingZeros()).Add(1).Convert(ptx.S64))
	return member, piece.Convert(ptx.S32).Mul(size)
}

// window is where a thread's elements of a tile lie in a matrix. Those outside it read as zero and are not
// written. Unlike a [tile.View] it can have its columns in rotated order, as a panel has them between turns.
type window struct {
	*team
	first          []builder.Ptr // of each column
	hasCol         []builder.Pred
	step, rowsLeft builder.Value // elements from one of the thread's rows to the next, and rows of the matrix from its first on
}

// window places a tile at the start of a, with the thread's columns rotated left by turn.
func (t *team) window(a tile.View, turn builder.Operand) window {
	col := eachCol(func(c int) builder.Value { return t.col(t.k.Const(ptx.S32, c).Add(turn).And(threadCols - 1)) })
	first, step := eachCol(func(c int) builder.Ptr { return a.At(t.firstRow, col[c]) }), t.down.Convert(ptx.S64).Mul(a.RowStride)
	return window{t, first, eachCol(func(c int) builder.Pred { return col[c].Lt(a.Cols) }), step, t.k.Const(ptx.S32, a.Rows).Sub(t.firstRow)}
}

// each visits the elements of x with their places. It goes row by row, to use each sector of a row-major matrix at once.
func (w window) each(x tile.Registers, visit func(r, c int, element builder.Var, place builder.Ptr)) {
	for r, row := range x.Vars() {
		hasRow := w.down.Mul(r).Lt(w.rowsLeft)
		for c, element := range row {
			visit(r, c, element, w.first[c].When(hasRow.And(w.hasCol[c])))
		}
		w.first = eachCol(func(c int) builder.Ptr { return w.first[c].At(w.step) })
	}
}

func (w window) load(rows int) tile.Registers {
	x := w.thread.Zeros(w.first[0].Elem(), dense(rows, threadCols))
	w.each(x, func(_, _ int, element builder.Var, place builder.Ptr) { element.Set(place.Load(0)) })
	return x
}

func (w window) store(x tile.Registers) {
	w.each(x, func(_, _ int, element builder.Var, place builder.Ptr) { place.Store(0, element) })
}
