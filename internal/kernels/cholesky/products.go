package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// layout returns that of a part of L in shared memory, which lies the same way as in global memory.
func (b *tiledBlock) layout(rows, cols int) tile.Layout {
	if b.Trans == kernels.Transposed {
		return tile.RightFactor(b.class, b.DType, cols, rows).T()
	}
	return tile.LeftFactor(b.class, b.DType, rows, cols)
}

// ringShape returns the ring's number of stages, and how many columns of P and Q each holds.
func (b *tiledBlock) ringShape() (stages, depth int) {
	if !b.class.HasFloat64MMA() {
		return 2, max(8, 64/b.DType.Size())
	}
	return 3, 128 / b.DType.Size()
}

func (b *tiledBlock) ringLen() int {
	stages, depth := b.ringShape()
	return stages * (b.layout(b.Height, depth).Len() + b.layout(b.width, depth).Len())
}

// subtractProducts subtracts P·Qᴴ. It is written twice, so that its loop has no test of alignment.
func (b *tiledBlock) subtractProducts() {
	k, vector := b.k, kernels.VectorLength(b.DType)
	k.Comment("Subtract the products of the tiles to the left.")
	aligned, isAligned := b.l.AssumeAligned(vector), b.l.Aligned(k, vector)
	if b.Trans == kernels.Transposed {
		aligned, isAligned = b.l.T().AssumeAligned(vector).T(), b.l.T().Aligned(k, vector).And(b.rows.And(vector-1).Eq(0))
	}
	if vector == 1 {
		b.subtractFrom(b.l)
		return
	}
	k.IfElse(k.All(isAligned), func() { b.subtractFrom(aligned) }, func() { b.subtractFrom(b.l.AssumeAligned(1)) })
}

// subtractFrom runs the ring over all the columns that are stored by then, again and again until none is
// left. So a block never waits while it has work, and has the least left to do when the last tile comes.
func (b *tiledBlock) subtractFrom(l tile.View) {
	k, done := b.k, b.k.Var(ptx.S32, 0)
	stages, depth := b.ringShape()
	ring := b.block.RingIn(b.shared, stages, b.layout(b.Height, depth), b.layout(b.width, depth))
	hasRows := k.All(b.bandTop().Lt(b.rows))
	k.While(func() builder.Pred { return done.Get().Lt(b.left) }, func() {
		stored := b.await(b.top, b.left, done.Get())
		p, q := l.From(b.top, done), l.From(b.left, done)
		p.Rows, p.Cols, q.Rows, q.Cols = b.rows, nil, b.cols, nil
		ring.Start(stored.Sub(done), depth, func(at builder.Value, stage []tile.Shared) {
			b.block.Copy(stage[0], p.From(0, at))
			b.block.Copy(stage[1], q.From(0, at))
		})
		ring.Each(func(_ builder.Value, stage []tile.Shared) {
			k.If(hasRows, func() { b.sums.MulSub(stage[0].Tile(k.Warp(), 0, b.band, depth), stage[1].T().Conj()) })
		})
		done.Set(stored)
	})
}
