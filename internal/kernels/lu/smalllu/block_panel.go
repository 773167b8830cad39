package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// A panel passes between global memory, where a warp should touch a row, and
// the registers, where it holds columns, in slabs of a row a lane.

func (b *blockKernel) slabPitch() int { return b.stripLength()*b.lanes + 1 }

func (b *blockKernel) bufferLength() int {
	if b.job == Invert {
		return b.lanes * b.slabPitch()
	}
	return max(b.lanes*b.slabPitch(), 2*b.replayBatch()*b.replayPitch())
}

// strip is a thread's share of a row of a panel: every 32nd element.
type strip []builder.Value

func (b *blockKernel) stripLength() int { return kernels.CeilDiv(b.panelWidth(), b.lanes) }

// stripsPerSlab is how many of a slab's rows each warp moves.
func (b *blockKernel) stripsPerSlab() int { return b.lanes / b.warps }

// stripRow returns the row of the warp's strip s.
func (b *blockKernel) stripRow(s int) builder.Value { return b.warp.Add(s * b.warps) }

// stripInSlab returns where the warp's strip s lies in the buffer.
func (b *blockKernel) stripInSlab(s int) builder.Ptr {
	return b.buffer.Offset(b.warp, b.slabPitch()).At(b.lane).At(s % b.stripsPerSlab() * b.warps * b.slabPitch())
}

// stripElements returns a function that points at a strip's elements in a row
// of the panel at left, each with a When for the last row and for columns from right on.
func (b *blockKernel) stripElements(view tile.View, left, right builder.Value) func(s int, row builder.Value) []builder.Ptr {
	count := b.stripLength()
	cols := kernels.Unroll(count, func(h int) builder.Value { return left.Add(b.lane).Add(h * b.lanes) })
	tops := kernels.Unroll(count, func(h int) builder.Ptr { return view.First.Offset(cols[h], view.ColStride) })
	rows := kernels.Unroll(count, func(h int) builder.Value { return cols[h].Lt(right).Select(b.rows.Sub(b.warp), 0) })
	return func(s int, row builder.Value) []builder.Ptr {
		offset := row.Convert(ptx.S64).Mul(view.RowStride)
		return kernels.Unroll(count, func(h int) builder.Ptr { return tops[h].At(offset).When(rows[h].Gt(s * b.warps)) })
	}
}

// fetch reads the warp's strips of the panel at left, padded with zeros.
func (b *blockKernel) fetch(left, right builder.Value) []strip {
	elements := b.stripElements(b.a, left, right)
	return kernels.Unroll(b.size/b.warps, func(s int) (values strip) {
		for _, element := range elements(s, b.stripRow(s)) {
			values = append(values, element.Load(0))
		}
		return values
	})
}

func (b *blockKernel) load(left, right builder.Value) panel {
	b.k.Comment("Load a panel.")
	strips, own := b.fetch(left, right), b.buffer.Offset(b.lane, b.slabPitch()).At(b.warp)
	p := panel{make([][]builder.Var, b.width), left, right.Sub(left)}
	for r := range b.depth {
		for s, values := range strips[r*b.stripsPerSlab():][:b.stripsPerSlab()] {
			for h, v := range values {
				b.stripInSlab(s).Store(h*b.lanes, v)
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
	own, first := b.buffer.Offset(b.lane, b.slabPitch()), kernels.Over(steps, b.warps).MulAdd(b.warps, b.warp)
	places := kernels.Unroll(b.width, func(c int) builder.Ptr {
		col := first.Add(c * b.warps)
		col = col.Lt(b.panelWidth()).Select(col, col.Sub(b.panelWidth()))
		if b.job == Invert {
			// The column of a step belongs where the row of its pivot says.
			taken := col.Lt(steps)
			col = taken.Select(choice{b.choices.When(taken).Load(col)}.row(), col)
		}
		return own.At(col)
	})
	elements := b.stripElements(b.out, p.left, p.left.Add(p.cols))
	for r := range b.depth {
		finish := b.finisher(r)
		for c, column := range p.columns {
			places[c].Store(0, finish(column[r].Get()))
		}
		b.k.Barrier()
		for s := r * b.stripsPerSlab(); s < (r+1)*b.stripsPerSlab(); s++ {
			for h, element := range elements(s, destination(b.stripRow(s))) {
				element.Store(0, b.stripInSlab(s).Load(h*b.lanes))
			}
		}
		b.k.Barrier()
	}
}

// finisher returns what remains to be done to the elements of the lane's row r.
func (b *blockKernel) finisher(r int) func(builder.Value) builder.Value {
	if b.job == Factor {
		return func(v builder.Value) builder.Value { return v }
	}
	position := b.newPosition(b.row(r))
	scale := rowScale(b.pivots.When(position.Ne(absent)).LoadOr(position, 1), b.firstZero.Load(0).Lt(b.size))
	return func(v builder.Value) builder.Value { return v.Mul(scale) }
}

// reorder moves the rows of the panel at left to their positions.
func (b *blockKernel) reorder(left, right builder.Value) {
	b.k.Comment("Put the rows of an earlier panel in order.")
	strips, elements := b.fetch(left, right), b.stripElements(b.a, left, right)
	b.k.Barrier()
	for s, values := range strips {
		for h, element := range elements(s, b.newPosition(b.stripRow(s))) {
			element.Store(0, values[h])
		}
	}
}
