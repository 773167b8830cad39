package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// tiledMemory is the shared memory of a [Tiled]. The views are row-major, and have no shape. Each of
// their rows has 16 bytes of padding, which spreads a column over the banks.
type tiledMemory struct {
	matrix tile.View // filled up to whole tiles with zeros
	slots  tile.View // through which the panel's warps exchange candidates: see [slot]

	// The panel's swaps: the row that arrives in each of its top rows, and then the row to which each
	// of those goes. They lie over the slots, which are idle from a panel's last step until phase 2 has ended.
	moves     builder.Ptr
	firstZero builder.Ptr // the first step whose pivot is zero, or MaxBlock: no matrix that fits has so many steps

	// For Invert.
	corner      tile.View     // L₁, below its diagonal
	multipliers tile.View     // of a panel. A block with spare warps has a double buffer, for the look-ahead.
	secondHalf  builder.Value // the row at which the odd panels' half of that starts, or 0
}

func (b *tiledKernel) declareShared() {
	k, pad := b.k, kernels.VectorLength(b.DType)
	b.firstZero = k.Shared("first_zero", ptx.S32, 1)
	free := k.DynamicShared("arrays", b.DType)
	take := func(rows, pitch builder.Operand) tile.View {
		taken := tile.View{First: free, RowStride: pitch, ColStride: 1}.AssumeAligned(pad)
		free = taken.At(rows, 0)
		return taken
	}
	if b.Job == Invert {
		b.secondHalf = k.BlockSize().Gt(roundUp(b.rows, builder.WarpSize)).Select(b.paddedRows, 0)
		b.corner, b.multipliers = take(tileSize, tileSize+pad), take(b.paddedRows.Add(b.secondHalf), tileSize+pad)
	}
	b.slots = take(warpsFor(b.rows).Mul(2), tileSize+pad)
	b.moves = b.slots.First.As(ptx.S32)
	b.matrix = take(b.paddedRows, b.paddedCols.Add(pad))
}

// multipliersOf returns the multipliers of the panel at left, from row 0. Factor's are its columns of L.
func (b *tiledKernel) multipliersOf(left builder.Value) tile.View {
	if b.Job == Invert {
		return b.multipliers.From(left.And(tileSize).Eq(0).Select(0, b.secondHalf), 0)
	}
	return b.matrix.From(0, left)
}

// Invert keeps two numbers in the padding of each row of multipliers: the pivot of
// the step with that number, and where the latest panel's swaps take that row.
func (b *tiledKernel) pivots() tile.View { return b.multipliers.From(0, tileSize) }

func (b *tiledKernel) newPosition(row builder.Value) builder.Ptr {
	if kernels.VectorLength(b.DType) == 1 { // The pivot fills the padding, but that of the matrix is free.
		return b.matrix.At(row, b.paddedCols).As(ptx.S32)
	}
	return b.pivots().At(row, 1).As(ptx.S32)
}

// loadColumn gives the thread the first 16 elements of a view's first column.
func (b *tiledKernel) loadColumn(src tile.View) []builder.Value {
	return kernels.LoadColumn(tile.Lanes(b.k, b.class, 1), src, tileSize, 1)
}

// eachColumnOfBand deals bands of 16 rows out to the warps, and a band's columns below end to the lanes.
func (b *tiledKernel) eachColumnOfBand(end builder.Value, visit func(top, col builder.Value)) {
	b.k.For(b.warp.Mul(tileSize), b.rows, kernels.Over(b.k.BlockSize(), builder.WarpSize).Mul(tileSize), func(top builder.Value) {
		b.k.For(b.k.Lane(), end, builder.WarpSize, func(col builder.Value) { visit(top, col) })
	})
}

// load copies A to shared memory, and ends with a barrier.
func (b *tiledKernel) load() {
	block := tile.Block(b.k, b.class, 0)
	b.k.Comment("Load the matrix.")
	b.firstZero.When(b.thread.Eq(0)).Store(0, MaxBlock)
	b.eachColumnOfBand(b.paddedCols, func(top, col builder.Value) {
		src, rows := walk(b.a.At(top, col), b.a.RowStride, tileSize), col.Lt(b.cols).Select(b.rows.Sub(top), 0)
		for i, dst := range walk(b.matrix.At(top, col), b.matrix.RowStride, tileSize) {
			block.CopyVector(dst, src[i].When(rows.Gt(i)), 1)
		}
	})
	block.Commit()
	block.Wait(0)
}

// prefetch has a warp bring a band of a later member into the L2 cache, for the block that will follow this one.
func (b *tiledKernel) prefetch(a tile.View, top builder.Value) {
	spacing := 64 / b.DType.Size()
	j, i := kernels.Coordinates(b.k.Lane(), tileSize)
	row := a.From(top.Add(i).Min(b.rows.Sub(1)), 0)
	b.k.For(j.Mul(spacing), b.cols, builder.WarpSize/tileSize*spacing, func(col builder.Value) { row.At(0, col).Prefetch(0) })
}

// store writes the result and info. Invert first replaces each pivot by the scale of its row, and each
// newPosition by the row's last position: column j of the inverse was made in the step whose pivot was in row j of A.
func (b *tiledKernel) store(position builder.Value) {
	k, zero := b.k, b.firstZero.Load(0)
	k.Comment("Store the result.")
	if b.Job == Invert {
		pivot := b.pivots().At(b.thread, 0).When(b.thread.Lt(b.paddedRows))
		pivot.Store(0, rowScale(pivot.When(b.thread.Lt(b.rows)).LoadOr(0, 1), zero.Lt(MaxBlock)))
		b.newPosition(b.thread).When(b.thread.Lt(b.rows)).Store(0, position)
		k.Barrier()
	}
	if b.checks != nil {
		b.storeChecked(zero)
		return
	}
	b.info.First.When(b.thread.Eq(0)).Store(0, kernels.Info(zero, MaxBlock))
	b.storeResult(func(builder.Value, []builder.Value) {})
}

// storeResult shows inspect each column of a band that it stores, and how many of its rows exist.
func (b *tiledKernel) storeResult(inspect func(rows builder.Value, values []builder.Value)) {
	b.eachColumnOfBand(b.cols, func(top, col builder.Value) {
		values := b.result(top, col)
		for i, dst := range walk(b.out.At(top, col), b.out.RowStride, tileSize) {
			dst.When(b.rows.Sub(top).Gt(i)).Store(0, values[i])
		}
		inspect(b.rows.Sub(top), values)
	})
}

// result returns a column of a band of the factors or of the inverse.
func (b *tiledKernel) result(top, col builder.Value) []builder.Value {
	if b.Job == Factor {
		return b.loadColumn(b.matrix.From(top, col))
	}
	values, scales := b.loadColumn(b.matrix.From(top, b.newPosition(col).Load(0))), b.loadColumn(b.pivots().From(top, 0))
	return kernels.Unroll(tileSize, func(i int) builder.Value { return values[i].Mul(scales[i]) })
}
