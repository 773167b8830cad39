package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// swapAndSolve is phase 2. A thread touches only its own column, so it waits for no other. The first
// threads have the columns of the trailing matrix. For Factor the last ones have those of L, and only swap.
func (b *tiledKernel) swapAndSolve(left builder.Value) {
	k, first, corner := b.k, b.firstUpdated(left), b.corner
	if b.Job == Factor {
		corner = b.matrix.From(left, left)
	}
	k.Comment("Swap rows, and solve for the pivot rows.")
	col := kernels.Wrap(first.Add(b.thread), k.BlockSize())
	isTrailing := col.Ge(first).And(col.Lt(b.paddedCols))
	k.If(isTrailing.Or(col.Lt(b.firstActive(left))), func() {
		column := b.matrix.From(0, col)
		u := kernels.Vars(k, b.swap(column, left))
		k.If(isTrailing, func() { solveUnitLower(corner, u) })
		kernels.StoreColumn(tile.Lanes(k, b.class, 1), column.From(left, 0), kernels.Get(u), 1)
	})
}

// swap returns a column's elements in the pivot rows, which the caller puts in the top rows, and moves those that they displace.
// It also stores those that stay within the top rows, which is harmless, since the caller overwrites them all.
func (b *tiledKernel) swap(column tile.View, left builder.Value) (arriving []builder.Value) {
	for _, origin := range kernels.LoadRun(b.moves, tileSize) {
		arriving = append(arriving, column.At(origin, 0).Load(0))
	}
	if b.DType == ptx.C128 { // There are too few registers to read all the top rows first, so none of them may be overwritten.
		for i, destination := range kernels.LoadRun(b.moves.At(tileSize), tileSize) {
			column.At(destination, 0).When(destination.Ge(left.Add(tileSize))).Store(0, column.At(left.Add(i), 0).Load(0))
		}
		return arriving
	}
	leaving := b.loadColumn(column.From(left, 0))
	for i, destination := range kernels.LoadRun(b.moves.At(tileSize), tileSize) {
		column.At(destination, 0).Store(0, leaving[i])
	}
	return arriving
}

// solveUnitLower substitutes forwards. It reads l a vector at a time, since all of it would not fit in registers.
func solveUnitLower(l tile.View, u []builder.Var) {
	vector, rows := kernels.VectorLength(l.First.Elem()), walk(l.First, l.RowStride, tileSize)
	for from := 0; from < tileSize; from += vector {
		for i := from + 1; i < tileSize; i++ {
			for j, multiplier := range rows[i].LoadVec(from, vector)[:min(vector, i-from)] {
				u[i].Set(multiplier.MulSub(u[from+j], u[i]))
			}
		}
	}
}

// updateTrailing is phase 3. Without look-ahead, the warps take strips of 32 columns in turn, and meet at a barrier.
// Complex strips have 16 columns, for lack of registers.
//
// If enough warps have no row in the next panel, those take the strips, and the next panel's warps look ahead:
//
//	          next panel
//	        +--------+--------+--------+
//	32 rows | warp 0 |        |        |
//	        +--------+ warp 2 | warp 3 | ...
//	32 rows | warp 1 |        |        |
//	        +--------+--------+--------+
//
// Each updates just the rows that it will factor, so it needs no barrier before it goes on to phase 1. That
// phase writes nothing that the other warps' update reads: of the matrix only the next panel's
// columns, and of Invert's multipliers only the other half of the double buffer.
func (b *tiledKernel) updateTrailing(left builder.Value) {
	k, first, next, own := b.k, b.firstUpdated(left), left.Add(tileSize), b.warp.Mul(builder.WarpSize)
	k.Comment("Update the trailing matrix.")
	nextPanel, cols := b.panelWarps(next), b.paddedCols.Sub(first)
	looksAhead := next.Lt(b.steps).And(k.BlockSize().Sub(nextPanel.Size()).Mul(2).Ge(cols))
	threadsAhead := looksAhead.Select(nextPanel.Size(), 0)
	k.IfElse(own.Lt(threadsAhead), func() {
		top := first.Add(own)
		b.subtractProduct(left, top, b.rows.Min(top.Add(builder.WarpSize)), nextPanel, next)
	}, func() {
		// Invert's strips wrap round, from the columns after the next panel to those before it.
		start, count := looksAhead.Select(next.Add(tileSize), first), looksAhead.Select(cols.Sub(tileSize), cols)
		columnsOf := func(threads builder.Value) builder.Value { return threads.Div(b.DType.Parts()) }
		k.For(columnsOf(own.Sub(threadsAhead)), count, columnsOf(k.BlockSize().Sub(threadsAhead)), func(done builder.Value) {
			tileCol := func(i int) builder.Value { return kernels.Wrap(start.Add(done).Add(i*tileSize), b.paddedCols) }
			if b.DType.IsComplex() {
				b.subtractProduct(left, first, b.rows, nextPanel.Warp(), tileCol(0))
				return
			}
			k.IfElse(count.Sub(done).Gt(tileSize),
				func() { b.subtractProduct(left, first, b.rows, nextPanel.Warp(), tileCol(0), tileCol(1)) },
				func() { b.subtractProduct(left, first, b.rows, nextPanel.Warp(), tileCol(0)) })
		})
	})
	k.IfElse(looksAhead, k.SyncWarp, k.Barrier)
}

// subtractProduct has a warp subtract the multipliers of the panel at left, times U, from the rows
// from top to bottom of the tiles that start at cols. sharers are all the warps that update those columns.
func (b *tiledKernel) subtractProduct(left, top, bottom builder.Value, sharers tile.Group, cols ...builder.Value) {
	warp, fragment, wide := sharers.Warp(), b.tileFragment(), b.DType.Double()
	zeros := func() tile.Registers { return warp.Zeros(wide, fragment) }
	loadLeft, loadRight := func(v tile.View) tile.Registers { return zeros().Left(v) }, func(v tile.View) tile.Registers { return zeros().Right(v) }
	if b.DType == ptx.C128 { // Only the fragment of the sums reads these with no bank conflict.
		loadLeft = func(v tile.View) tile.Registers { return warp.Load(v, fragment) }
		loadRight = func(v tile.View) tile.Registers { return warp.Load(v.T(), fragment).T() }
	}
	minusU := kernels.Unroll(len(cols), func(i int) tile.Registers {
		return loadRight(tileAt(b.matrix, left, cols[i])).Map(builder.Value.Neg).Convert(wide)
	})
	if b.Job == Invert { // Its update covers the rows of U too, so all must have read them first.
		sharers.Sync()
	}
	multipliers := b.multipliersOf(left)
	b.k.For(top, bottom, tileSize, func(row builder.Value) {
		l := loadLeft(tileAt(multipliers, row, 0)).Convert(wide)
		places := kernels.Unroll(len(cols), func(i int) tile.View { return tileAt(b.matrix, row, cols[i]) })
		tiles := kernels.Unroll(len(cols), func(i int) tile.Registers { return warp.Load(places[i], fragment) })
		for i, c := range tiles {
			if b.DType.IsDouble() {
				c.MulAdd(l, minusU[i])
			} else { // Rounding the product, and adding in float32, saves converting c.
				product := zeros()
				product.MulAdd(l, minusU[i])
				c.Set(c.Zip(product.Convert(b.DType), tile.Add))
			}
		}
		for i, c := range tiles {
			c.Store(places[i])
		}
	})
}

// tileFragment returns how a warp holds a tile. Four lanes share a row, 16 bytes each in turn. The rows are
// dealt out in an order that lets a tile, and the multipliers, be read from padded rows with no bank conflict:
//
//	row    0    1      2     3      4    5      6      7      and so on from 8
//	lanes  0-3  16-19  8-11  24-27  4-7  20-23  12-15  28-31
//
// In complex128 a lane has 32 bytes at a time, and the usual order has no conflict.
func (b *tiledKernel) tileFragment() tile.Fragment {
	if b.DType == ptx.C128 {
		return tile.MMAFragment(tileSize, tileSize)
	}
	return tile.MMAFragmentInRuns(tileSize, tileSize, kernels.VectorLength(b.DType)).Reorder(0, 1, 4, 3, 2)
}

func tileAt(v tile.View, row, col builder.Operand) tile.View {
	return v.From(row, col).Tile(0, 0, tileSize, tileSize)
}
