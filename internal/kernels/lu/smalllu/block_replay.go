package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// chunkSteps is how many steps' multipliers are fetched together: 64 bytes of each row.
func (b *blockKernel) chunkSteps() int { return 64 / b.t.Size() }

// chunkLayout has a column for each of those steps. It is padded where multipliers arrive by rows.
func (b *blockKernel) chunkLayout() tile.Layout {
	if b.job == Factor {
		return tile.ColMajor(b.size, b.chunkSteps()).Padded(2)
	}
	return tile.ColMajor(b.size, b.chunkSteps())
}

// replay applies to a panel the steps from start to end. Warps need nothing from each other for that
// but a share in fetching the multipliers, into a ring of two stages. No warp may still be using the buffer.
func (b *blockKernel) replay(p panel, start, end builder.Value) {
	b.k.Comment("Apply steps that have been taken before.")
	ring, fetch := b.block.RingIn(b.buffer, 2, b.chunkLayout()), b.fetchFromL
	if b.job == InvertByPanels {
		fetch = b.fetchFromWork
	}
	ring.Start(end.Sub(start), b.chunkSteps(), func(done builder.Value, stage []tile.Shared) { fetch(stage[0], start.Add(done), end) })
	ring.Each(func(done builder.Value, stage []tile.Shared) {
		first := start.Add(done)
		b.k.For(first, first.Add(b.chunkSteps()).Min(end), 1, func(step builder.Value) {
			multipliers := b.loadColumn(stage[0].At(0, step.Sub(first)))
			b.update(p.columns, b.choice(step).row(), multipliers, func(_ int, u builder.Value) builder.Value { return u })
		})
	})
}

// fetchFromL starts to copy a chunk of columns of L. Rows that were pivot rows by then get zero.
func (b *blockKernel) fetchFromL(dst tile.Shared, first, end builder.Value) {
	row, col := kernels.Coordinates(b.k.ThreadID(), b.chunkSteps())
	step, down := first.Add(col), b.threads()/b.chunkSteps()
	to, positions, after := dst.At(row, col), b.positions.At(row), step.Lt(end).Select(step, b.size)
	for i, src := range walk(b.a.At(row, step), b.k.Const(ptx.S64, down).Mul(b.a.RowStride), b.size/down) {
		b.block.CopyVector(to.At(i*down), src.When(positions.Load(i*down).Gt(after)), 1)
	}
}

// fetchFromWork starts to copy the multipliers of a chunk of steps.
func (b *blockKernel) fetchFromWork(dst tile.Shared, first, end builder.Value) {
	steps := tile.View{First: b.workColumn(first), RowStride: b.size, ColStride: 1, Rows: end.Sub(first)}
	b.block.Copy(dst.T(), steps.AssumeAligned(kernels.VectorLength(b.t)))
}
