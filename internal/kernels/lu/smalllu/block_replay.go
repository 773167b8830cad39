package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// replayBatch is how many steps' multipliers are fetched together: 64 bytes of each row.
func (b *blockKernel) replayBatch() int { return 64 / b.t.Size() }

// replayPitch is padded where multipliers arrive by rows.
func (b *blockKernel) replayPitch() int {
	if b.job == Factor {
		return b.size + 2
	}
	return b.size
}

// replay applies to a panel the steps from start, a multiple of the batch, to end.
// Warps need nothing from each other for that but a share in fetching: one half
// of the buffer fills with multipliers while they use the other.
func (b *blockKernel) replay(p panel, start, end builder.Value) {
	k, batch, fetch := b.k, b.replayBatch(), b.fetchFromL
	if b.job == InvertByPanels {
		fetch = b.fetchFromWork
	}
	k.Comment("Apply steps that have been taken before.")
	half := func(first builder.Value) builder.Ptr { return b.buffer.Offset(first.And(batch), b.replayPitch()) }
	k.For(start.Sub(batch), end, batch, func(first builder.Value) {
		block := tile.Block(k, b.class, 0)
		block.Commit()
		block.Wait(0)
		next := first.Add(batch)
		k.If(next.Lt(end), func() { fetch(half(next), next, end) })
		k.For(first.Max(start), next.Min(end), 1, func(step builder.Value) {
			multipliers := b.loadColumn(half(first).Offset(step.Sub(first), b.replayPitch()))
			b.update(p.columns, b.choice(step).row(), multipliers, func(_ int, u builder.Value) builder.Value { return u })
		})
	})
	k.Barrier()
}

// fetchFromL starts to copy a batch of columns of L. Rows that were pivots by then get zero.
func (b *blockKernel) fetchFromL(dst builder.Ptr, first, steps builder.Value) {
	batch, thread := b.replayBatch(), b.k.ThreadID()
	col, row, down := thread.And(batch-1), kernels.Over(thread, batch), b.threads()/batch
	step := first.Add(col)
	src, rowStep, after := b.a.At(row, step), b.k.Const(ptx.S64, down).Mul(b.a.RowStride), step.Lt(steps).Select(step, b.size)
	dst, positions := dst.Offset(col, b.replayPitch()).At(row), b.positions.At(row)
	for skipped := 0; skipped < b.size; skipped += down {
		b.wholeWarp().CopyVector(dst.At(skipped), src.When(positions.Load(skipped).Gt(after)), 1)
		src = src.At(rowStep)
	}
}

// fetchFromWork starts to copy the multipliers of a batch of steps, 16 bytes at a time.
func (b *blockKernel) fetchFromWork(dst builder.Ptr, first, end builder.Value) {
	vector := kernels.VectorLength(b.t)
	own := b.k.ThreadID().Mul(vector)
	dst, src, rest := dst.At(own), b.workColumn(first).At(own), end.Sub(first).Mul(b.size).Sub(own)
	for skipped := 0; skipped < b.replayBatch()*b.size; skipped += b.threads() * vector {
		b.wholeWarp().CopyVector(dst.At(skipped), src.At(skipped).When(rest.Gt(skipped)), vector)
	}
}
