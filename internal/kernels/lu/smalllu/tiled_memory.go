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

// bands are a thread's share of the matrix: in each band of 16 rows from top on, step rows apart, every 32nd column from col to below end.
type bands struct{ top, step, col, end builder.Value }

// dealBands deals the bands from row top on out to the warps from the first on, and a band's columns from left to below end to the lanes.
func (b *tiledKernel) dealBands(top, firstWarp, left builder.Operand, end builder.Value) bands {
	warps := kernels.Over(b.k.BlockSize(), builder.WarpSize).Sub(firstWarp)
	return bands{b.warp.Sub(firstWarp).Mul(tileSize).Add(top), warps.Mul(tileSize), b.k.Lane().Add(left), end}
}

// eachColumnOfBand visits a share of the bands above row bottom.
func (b *tiledKernel) eachColumnOfBand(share bands, bottom builder.Value, visit func(top, col builder.Value)) {
	b.k.For(share.top, bottom, share.step, func(top builder.Value) {
		b.k.For(share.col, share.end, builder.WarpSize, func(col builder.Value) { visit(top, col) })
	})
}

// hasIdleWarps returns whether two or more warps never have a row of a panel. The block then has its multiprocessor
// nearly to itself, so no other hides its loads and stores, and those warps make them while the others factor.
func (b *tiledKernel) hasIdleWarps() builder.Pred {
	return b.k.BlockSize().Sub(b.rows).Ge(2 * builder.WarpSize)
}

// load copies A to shared memory, and ends with a barrier. But if the first panel goes ahead, each of its
// warps copies only its own rows of it, and the rest of A is there by the barrier that follows that panel.
func (b *tiledKernel) load(goesAhead builder.Pred) {
	k, warp, busy := b.k, tile.Lanes(b.k, b.class, builder.WarpSize), warpsFor(b.rows)
	k.Comment("Load the matrix.")
	b.firstZero.When(b.thread.Eq(0)).Store(0, MaxBlock)
	share, inPanel := b.dealBands(0, goesAhead.Select(busy, 0), goesAhead.Select(tileSize, 0), b.paddedCols), goesAhead.And(b.warp.Lt(busy))
	share = bands{inPanel.Select(b.thread.And(-tileSize), share.top), inPanel.Select(b.rows, share.step),
		inPanel.Select(b.thread.And(tileSize-1), share.col), inPanel.Select(tileSize, share.end)}
	b.eachColumnOfBand(share, b.rows, func(top, col builder.Value) {
		src, rows := walk(b.a.At(top, col), b.a.RowStride, tileSize), col.Lt(b.cols).Select(b.rows.Sub(top), 0)
		for i, dst := range walk(b.matrix.At(top, col), b.matrix.RowStride, tileSize) {
			warp.CopyVector(dst, src[i].When(rows.Gt(i)), 1)
		}
	})
	warp.Commit()
	warp.Wait(0)
	k.If(goesAhead.Not(), k.Barrier)
}

// storesEarly returns whether the last warp stores each band of the factors while the next panel is factored.
func (b *tiledKernel) storesEarly() builder.Pred { return b.hasIdleWarps().And(kernels.Given(b.out)) }

// storeFinished has the last warp store the band above the panel at left, if there is one.
func (b *tiledKernel) storeFinished(left builder.Value) {
	b.k.If(b.storesEarly().And(left.Gt(0)), func() {
		b.k.For(b.k.Lane(), b.cols, builder.WarpSize, func(col builder.Value) { b.storeColumn(left.Sub(tileSize), col) })
	})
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
	stored := b.k.Const(ptx.S32, 0)
	if b.Job == Factor {
		stored = b.storesEarly().Select(b.steps.Sub(1).And(-tileSize), 0)
	}
	b.eachColumnOfBand(b.dealBands(stored, 0, 0, b.cols), b.rows, func(top, col builder.Value) { inspect(b.rows.Sub(top), b.storeColumn(top, col)) })
}

// storeColumn stores a column of a band of the result, and returns it.
func (b *tiledKernel) storeColumn(top, col builder.Value) []builder.Value {
	values := b.result(top, col)
	for i, dst := range walk(b.out.At(top, col), b.out.RowStride, tileSize) {
		dst.When(b.rows.Sub(top).Gt(i)).Store(0, values[i])
	}
	return values
}

// result returns a column of a band of the factors or of the inverse.
func (b *tiledKernel) result(top, col builder.Value) []builder.Value {
	if b.Job == Factor {
		return b.loadColumn(b.matrix.From(top, col))
	}
	values, scales := b.loadColumn(b.matrix.From(top, b.newPosition(col).Load(0))), b.loadColumn(b.pivots().From(top, 0))
	return kernels.Unroll(tileSize, func(i int) builder.Value { return values[i].Mul(scales[i]) })
}
