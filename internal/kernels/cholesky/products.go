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

func (b *tiledBlock) ringLen() int {
	return b.stages * (b.layout(b.Height, b.depth).Len() + b.layout(b.width, b.depth).Len())
}

// place returns the row and column of the warp in the grid that shares the tile during the products.
func (b *tiledBlock) place() (row, col builder.Operand) {
	if b.across == 1 {
		return b.k.Warp(), 0
	}
	return kernels.Coordinates(b.k.Warp(), b.across)
}

// subtractProducts returns the warp's part of T - P·Qᴴ. Its loop is written twice, so that it has no test of alignment.
func (b *tiledBlock) subtractProducts() (sums tile.Registers) {
	k, vector := b.k, kernels.VectorLength(b.DType)
	k.Comment("Load the warp's part of A.")
	row, col := b.place()
	rows, cols := b.band*b.across, b.width/b.across
	sums = b.warp.Load(b.tileOf(b.a.Lower(0)).Tile(row, col, rows, cols), tile.MMAFragment(rows, cols)).Convert(sumType(b.class, b.DType))

	k.Comment("Subtract the products of the tiles to the left.")
	if vector == 1 {
		b.subtractFrom(sums, b.l)
		return sums
	}
	aligned, isAligned := b.l.AssumeAligned(vector), b.l.Aligned(k, vector)
	if b.Trans == kernels.Transposed {
		aligned, isAligned = b.l.T().AssumeAligned(vector).T(), b.l.T().Aligned(k, vector).And(b.rows.And(vector-1).Eq(0))
	}
	k.IfElse(k.All(isAligned), func() { b.subtractFrom(sums, aligned) }, func() { b.subtractFrom(sums, b.l.AssumeAligned(1)) })
	return sums
}

// subtractFrom runs the ring over all the columns of l that are stored by then, again and again until none
// is left. So a block never waits while it has work, and has the least left to do when the last tile comes.
func (b *tiledBlock) subtractFrom(sums tile.Registers, l tile.View) {
	k, done := b.k, b.k.Var(ptx.S32, 0)
	layoutP, layoutQ := b.layout(b.Height, b.depth), b.layout(b.width, b.depth)
	ring := b.block.RingIn(b.shared, b.stages, layoutP, layoutQ)
	if b.resident == 1 {
		ring = ring.Staggered()
	}
	copier := func(layout tile.Layout, top, rows builder.Value) tile.Copier {
		source := l.From(top, 0)
		source.Rows, source.Cols = rows, nil
		return b.block.Copier(layout.In(k, b.shared), source)
	}
	k.While(func() builder.Pred { return done.Get().Lt(b.left) }, func() {
		p, q := copier(layoutP, b.top, b.rows), copier(layoutQ, b.left, b.cols)
		first, stored := done.Get(), b.await(b.top, b.left, done.Get())
		ring.Start(stored.Sub(first), b.depth, func(at builder.Value, stage []tile.Shared) {
			p.Copy(stage[0], 0, first.Add(at))
			q.Copy(stage[1], 0, first.Add(at))
		})
		ring.Each(func(_ builder.Value, stage []tile.Shared) { b.subtractStage(sums, stage[0], stage[1]) })
		done.Set(stored)
	})
}

// subtractStage subtracts the warp's part of p·qᴴ.
func (b *tiledBlock) subtractStage(sums tile.Registers, p, q tile.Shared) {
	row, col := b.place()
	rows, cols := sums.Shape()
	left, right := p.Tile(row, 0, rows, b.depth), q.Tile(col, 0, cols, b.depth).T().Conj()
	if b.across == 1 {
		sums.MulSub(left, right)
		return
	}
	const step = 8 // large sums get the deeper instruction only for factors in registers; it reads and writes them half as often
	for i := range b.depth / step {
		sums.MulSub(sums.Left(left.Tile(0, i, rows, step)), sums.Right(right.Tile(i, 0, step, cols)))
	}
}

// inBands returns the warp's band of the tile. Warps that lie side by side read less for their products, but
// must then exchange their sums. Their tile is square, so it fits where the tile on the diagonal goes next.
func (b *tiledBlock) inBands(sums tile.Registers) tile.Registers {
	if b.across == 1 {
		return sums
	}
	row, col := b.place()
	rows, cols := sums.Shape()
	whole := tile.RowMajor(b.Height, b.width).Swizzled(2, panelCols).In(b.k, b.shared)
	sums.Store(whole.Tile(row, col, rows, cols))
	b.block.Sync()
	defer b.block.Sync()
	return b.warp.Load(whole.Tile(b.k.Warp(), 0, b.band, b.width), tile.MMAFragment(b.band, b.width))
}
