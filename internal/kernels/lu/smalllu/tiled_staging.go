package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// eachPiece gives the warps a tile's height of rows each in turn, and the lanes its columns up to end.
func (b *tiledKernel) eachPiece(end builder.Value, visit func(top, col builder.Value)) {
	b.k.For(b.warp.Mul(tileSize), b.rows, kernels.Over(b.k.BlockSize(), builder.WarpSize).Mul(tileSize), func(top builder.Value) {
		b.k.For(b.k.Lane(), end, builder.WarpSize, func(col builder.Value) { visit(top, col) })
	})
}

func (b *tiledKernel) load() {
	k, block := b.k, tile.Block(b.k, b.class, 0)
	k.Comment("Load the matrix.")
	b.firstZero.When(b.thread.Eq(0)).Store(0, MaxBlock)
	b.eachPiece(b.paddedCols, func(top, col builder.Value) {
		src, rows := walk(b.a.At(top, col), b.a.RowStride, tileSize), col.Lt(b.cols).Select(b.rows.Sub(top), 0)
		for i, dst := range b.matrix.from(top, col).down() {
			block.CopyVector(dst, src[i].When(rows.Gt(i)), 1)
		}
	})
	block.Commit()
	block.Wait(0)
}

// prefetch has a warp ask the cache for a tile's height of a matrix.
func (b *tiledKernel) prefetch(a tile.View, top builder.Value) {
	spacing := 64 / b.DType.Size()
	j, i := kernels.Coordinates(b.k.Lane(), tileSize)
	row := a.From(top.Add(i).Min(b.rows.Sub(1)), 0)
	b.k.For(j.Mul(spacing), b.cols, builder.WarpSize/tileSize*spacing, func(col builder.Value) { row.At(0, col).Prefetch(0) })
}

// store writes the result. Each thread gives the place where the row with its
// number has ended, which is where the inverse's column of that number is.
func (b *tiledKernel) store(place builder.Value) {
	k, zero := b.k, b.firstZero.Load(0)
	k.Comment("Store the result.")
	if b.checks == nil {
		b.info.First.When(b.thread.Eq(0)).Store(0, kernels.Info(zero, MaxBlock))
	}
	if b.Job == Invert {
		pivot := b.pivot(b.thread).When(b.thread.Lt(b.paddedRows))
		pivot.Store(0, rowScale(pivot.When(b.thread.Lt(b.rows)).LoadOr(0, 1), zero.Lt(MaxBlock)))
		b.newPosition(b.thread).When(b.thread.Lt(b.rows)).Store(0, place)
		k.Barrier()
	}
	if b.checks == nil {
		b.storeResult(func(builder.Value, []builder.Value) {})
	} else {
		b.storeChecked(zero)
	}
}

// storeResult shows inspect each piece that it stores, and how many of its rows exist.
func (b *tiledKernel) storeResult(inspect func(rows builder.Value, values []builder.Value)) {
	b.eachPiece(b.cols, func(top, col builder.Value) {
		values := b.result(top, col)
		for i, dst := range walk(b.out.At(top, col), b.out.RowStride, tileSize) {
			dst.When(b.rows.Sub(top).Gt(i)).Store(0, values[i])
		}
		inspect(b.rows.Sub(top), values)
	})
}

// result returns a tile's height of a column of the factors or of the inverse.
func (b *tiledKernel) result(top, col builder.Value) []builder.Value {
	if b.Job == Factor {
		return b.matrix.from(top, col).loadDown()
	}
	values, scales := b.matrix.from(top, b.newPosition(col).Load(0)).loadDown(), b.panel.from(top, tileSize).loadDown()
	return kernels.Unroll(tileSize, func(i int) builder.Value { return values[i].Mul(scales[i]) })
}
