package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// A panel passes between global memory, where a warp should touch a row, and
// the registers, where it holds columns, in bands of 32 rows.

func (b *blockKernel) bandPitch() int { return b.shareLength()*b.lanes + 1 }

func (b *blockKernel) bufferLength() int {
	if b.job == Invert {
		return b.lanes * b.bandPitch()
	}
	return max(b.lanes*b.bandPitch(), 2*b.chunkLayout().Len())
}

// share is a thread's part of a row of a panel: every 32nd element.
type share []builder.Value

func (b *blockKernel) shareLength() int { return kernels.CeilDiv(b.panelWidth(), b.lanes) }

// sharesPerBand is how many of a band's rows each warp moves.
func (b *blockKernel) sharesPerBand() int { return b.lanes / b.warps }

// shareRow returns the row of the warp's share s.
func (b *blockKernel) shareRow(s int) builder.Value { return b.warp.Add(s * b.warps) }

// shareInBand returns where the warp's share s lies in the buffer.
func (b *blockKernel) shareInBand(s int) builder.Ptr {
	return b.buffer.Offset(b.warp, b.bandPitch()).At(b.lane).At(s % b.sharesPerBand() * b.warps * b.bandPitch())
}

// shareElements returns a function that points at a share's elements in a row
// of the panel at left, each with a When for the last row and for columns from right on.
func (b *blockKernel) shareElements(view tile.View, left, right builder.Value) func(s int, row builder.Value) []builder.Ptr {
	count := b.shareLength()
	cols := kernels.Unroll(count, func(h int) builder.Value { return left.Add(b.lane).Add(h * b.lanes) })
	firsts := kernels.Unroll(count, func(h int) builder.Ptr { return view.First.Offset(cols[h], view.ColStride) })
	rows := kernels.Unroll(count, func(h int) builder.Value { return cols[h].Lt(right).Select(b.rows.Sub(b.warp), 0) })
	return func(s int, row builder.Value) []builder.Ptr {
		offset := row.Convert(ptx.S64).Mul(view.RowStride)
		return kernels.Unroll(count, func(h int) builder.Ptr { return firsts[h].At(offset).When(rows[h].Gt(s * b.warps)) })
	}
}

// fetch reads the warp's shares of the panel at left, padded with zeros.
func (b *blockKernel) fetch(left, right builder.Value) []share {
	elements := b.shareElements(b.a, left, right)
	return kernels.Unroll(b.size/b.warps, func(s int) share {
		row := elements(s, b.shareRow(s))
		return kernels.Unroll(len(row), func(h int) builder.Value { return row[h].Load(0) })
	})
}

func (b *blockKernel) load(left, right builder.Value) panel {
	b.k.Comment("Load a panel.")
	shares, own := b.fetch(left, right), b.buffer.Offset(b.lane, b.bandPitch()).At(b.warp)
	p := panel{make([][]builder.Var, b.width), left, right.Sub(left)}
	for r := range b.depth {
		for s, values := range shares[r*b.sharesPerBand():][:b.sharesPerBand()] {
			for h, v := range values {
				b.shareInBand(s).Store(h*b.lanes, v)
			}
		}
		b.k.Barrier()
		for c := range p.columns {
			p.columns[c] = append(p.columns[c], b.k.Var(b.t, own.Load(c*b.warps)))
		}
		b.k.Barrier()
	}
	return p
}

// store writes each row of a panel that has taken the given steps to its destination.
func (b *blockKernel) store(p panel, steps builder.Value, destination func(row builder.Value) builder.Value) {
	b.k.Comment("Store the panel.")
	own, first := b.buffer.Offset(b.lane, b.bandPitch()), kernels.Over(steps, b.warps).MulAdd(b.warps, b.warp)
	places := kernels.Unroll(b.width, func(c int) builder.Ptr {
		col := kernels.Wrap(first.Add(c*b.warps), b.k.Const(ptx.S32, b.panelWidth()))
		if b.job == Invert {
			// The column of a step belongs where the row of its pivot says.
			taken := col.Lt(steps)
			col = taken.Select(choice{b.choices.When(taken).Load(col)}.row(), col)
		}
		return own.At(col)
	})
	elements := b.shareElements(b.out, p.left, p.left.Add(p.cols))
	for r := range b.depth {
		row := kernels.Unroll(b.width, func(c int) builder.Value { return p.columns[c][r].Get() })
		if b.job != Factor {
			position := b.newPosition(b.row(r))
			scale := rowScale(b.pivots.When(position.Ne(absent)).LoadOr(position, 1), b.firstZero.Load(0).Lt(b.size))
			row = kernels.Unroll(b.width, func(c int) builder.Value { return row[c].Mul(scale) })
		}
		for c, place := range places {
			place.Store(0, row[c])
		}
		b.k.Barrier()
		for s := r * b.sharesPerBand(); s < (r+1)*b.sharesPerBand(); s++ {
			for h, element := range elements(s, destination(b.shareRow(s))) {
				element.Store(0, b.shareInBand(s).Load(h*b.lanes))
			}
		}
		b.k.Barrier()
	}
}

// reorder moves the rows of the panel at left to their positions.
func (b *blockKernel) reorder(left, right builder.Value) {
	b.k.Comment("Put the rows of an earlier panel in order.")
	shares, elements := b.fetch(left, right), b.shareElements(b.a, left, right)
	b.k.Barrier()
	for s, values := range shares {
		for h, element := range elements(s, b.newPosition(b.shareRow(s))) {
			element.Store(0, values[h])
		}
	}
}
