package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// threadTile is a thread's rows.
type threadTile []quad

// window is where a thread's part of a tile lies in memory. Elements outside
// the matrix read as zero and are not written.
type window struct {
	firstRow []builder.Ptr
	step     builder.Value // elements from one of the thread's rows to the next
	hasCol   []builder.Pred
	groups   builder.Value
	rowsLeft builder.Value // from the thread's first on
}

// window places a tile at the start of a, which has rows×cols elements. The
// thread's quad begins with its column number turn, and wraps around.
func (t *team) window(a tile.View, rows, cols builder.Value, turn builder.Operand) window {
	col := eachCol(func(c int) builder.Value { return t.col(t.k.Const(ptx.S32, c).Add(turn).And(threadCols - 1)) })
	return window{
		firstRow: eachCol(func(c int) builder.Ptr { return a.At(t.g, col[c]) }),
		step:     t.groups.Convert(ptx.S64).Mul(a.RowStride),
		hasCol:   eachCol(func(c int) builder.Pred { return col[c].Lt(cols) }),
		groups:   t.groups,
		rowsLeft: rows.Sub(t.g),
	}
}

// each visits the elements of the thread's first n rows.
func (w window) each(n int, visit func(r, c int, element builder.Ptr)) {
	row := w.firstRow
	for r := range n {
		hasRow := w.groups.Mul(r).Lt(w.rowsLeft)
		for c, element := range row {
			visit(r, c, element.When(hasRow.And(w.hasCol[c])))
		}
		row = eachCol(func(c int) builder.Ptr { return row[c].At(w.step) })
	}
}

func (w window) load(rows int) threadTile {
	x := make(threadTile, rows)
	w.each(rows, func(r, _ int, element builder.Ptr) { x[r] = append(x[r], element.Load(0)) })
	return x
}

func (w window) store(x threadTile) {
	w.each(len(x), func(r, c int, element builder.Ptr) { element.Store(0, x[r][c]) })
}

// with returns f of every element.
func (x threadTile) with(f func(r, c int, v builder.Value) builder.Value) threadTile {
	return kernels.Unroll(len(x), func(r int) quad {
		return eachCol(func(c int) builder.Value { return f(r, c, x[r][c]) })
	})
}

// dots returns vᵀ·x over the thread's rows.
func (x threadTile) dots(v []builder.Value) quad {
	return eachCol(func(c int) builder.Value {
		sum := v[0].Mul(x[0][c])
		for r := 1; r < len(x); r++ {
			sum = v[r].MulAdd(x[r][c], sum)
		}
		return sum
	})
}

// plusOuter returns x + v·fᵀ.
func (x threadTile) plusOuter(v []builder.Value, f quad) threadTile {
	return x.with(func(r, c int, element builder.Value) builder.Value { return v[r].MulAdd(f[c], element) })
}

// registers is a tile that changes in a loop.
type registers [][]builder.Var

func hold(k *builder.Kernel, x threadTile) registers {
	return kernels.Unroll(len(x), func(r int) []builder.Var { return kernels.Vars(k, x[r]) })
}

func (held registers) get() threadTile {
	return kernels.Unroll(len(held), func(r int) quad { return kernels.Get(held[r]) })
}

func (held registers) set(x threadTile) {
	for r := range held {
		kernels.Set(held[r], x[r])
	}
}
