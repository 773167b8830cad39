package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/tile"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// prefetch asks for a tile of C, if now holds, so that it is in the cache when the sums are ready.
// The tile has so many rows, and at most width columns.
func (r result) prefetch(k *builder.Kernel, threads builder.Operand, now builder.Pred, rows builder.Value, width int) {
	line := 128 / r.c.First.Elem().Size()
	k.If(now.And(r.beta.Ne(0)), func() {
		across := kernels.CeilPow2(kernels.CeilDiv(width, line))
		first, col := kernels.Coordinates(k.ThreadID(), across)
		col = col.Mul(line)
		k.For(first, rows, kernels.Over(k.Const(ptx.S32, threads), across), func(row builder.Value) {
			r.c.At(row, col).When(col.Lt(r.n)).Prefetch(0)
		})
	})
}

// update writes the warp's piece of C.
func (b *block) update() {
	b.k.Comment("Update C.")
	row, col := b.row.Add(b.product.Row), b.col.Add(b.product.Col)
	c, rows, cols := b.c.From(row, col), b.m.Sub(row), b.n.Sub(col)
	inPairs := b.c.Aligned(b.k, 2).And(b.n.Min(b.cols).And(1).Eq(0))
	b.k.IfElse(inPairs, func() {
		c := c
		c.ColStride = 1
		b.updateBy(2, c, rows, cols)
	}, func() { b.updateBy(1, c, rows, cols) })
}

// updateBy updates the lane's elements width at a time. It reads many before it
// writes any, since no load can be moved ahead of a store.
func (b *block) updateBy(width int, c tile.View, rows, cols builder.Value) {
	type piece struct {
		at   builder.Ptr
		old  []builder.Value
		sums []builder.Var
	}
	const together = 16
	var pieces []piece
	for i, sums := range b.product.Sums {
		line, inside := c.From(8*i, 0), rows.Gt(8*i)
		for j := 0; j < len(sums); j += width {
			at := line.At(0, tile.ColumnOf(j)).When(inside.And(cols.Gt(tile.ColumnOf(j))))
			pieces = append(pieces, piece{at, b.old(at).LoadVec(0, width), sums[j:]})
		}
		if len(pieces) < together && i+1 < len(b.product.Sums) {
			continue
		}
		for _, p := range pieces {
			p.at.StoreVec(0, kernels.Unroll(width, func(e int) builder.Value { return b.updated(p.old[e], p.sums[e].Get()) })...)
		}
		pieces = nil
	}
}
