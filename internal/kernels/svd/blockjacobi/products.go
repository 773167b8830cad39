package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Both products pass P through a [tile.Ring], a pipeline of copies to shared memory, in square
// tiles. Those are dealt in turn to the splits, the blocks that share a panel pair. A stage of the ring
// holds a tile's transpose T, so that G is the sum of all conj(T)·Tᵀ, and Qᵀ·T is the updated T. The Gram
// product goes down the tiles and the update comes up, so each starts with what the other has left in the L2 cache.

// tileOrder is the block's tiles in one product: the ith of count starts at row first + i·step.
type tileOrder struct{ first, step, count builder.Value }

func (o tileOrder) row(i builder.Value) builder.Value { return i.MulAdd(o.step, o.first) }

func (b *block) orderTiles(rows, height builder.Value) {
	first, step := b.split.Mul(b.width), b.splits.Mul(b.width)
	countIn := func(rows builder.Value) builder.Value { return rows.Sub(first).Add(step).Sub(1).Div(step) }
	b.down, b.up = tileOrder{first, step, countIn(rows)}, tileOrder{step: step.Neg(), count: countIn(height)}
	b.up.first = b.down.row(b.up.count.Sub(1))
}

// startTiles starts the copies of P's first tiles, half from each panel. The ring's memory
// is free by then, because [tile.Ring.Each] ends the product before with a barrier of the block.
func (b *block) startTiles(p panelPair, layout tile.Layout, order tileOrder) *tile.Ring {
	ring, half := b.all.RingIn(b.ring, b.stages, layout), b.width/2
	panels := kernels.Unroll(2, func(h int) tile.Copier {
		return b.all.Copier(layout.In(b.k, b.ring).Tile(h, 0, half, b.width), b.xT.From(p[h].Mul(half), 0))
	})
	ring.Start(order.count, 1, func(i builder.Value, stage []tile.Shared) {
		for h, panel := range panels {
			panel.Copy(stage[0].Tile(h, 0, half, b.width), 0, order.row(i))
		}
	})
	return ring
}

// warpTile is a warp's part of a width×width product: the jth of the ith row of such parts.
type warpTile struct {
	tile.Registers
	i, j builder.Value
}

func (b *block) newWarpTile() warpTile {
	rows, cols := b.width*b.width/16/(b.threads/builder.WarpSize), 16
	if b.class.HasFloat64MMA() { // tensor cores hold their rows of Qᵀ in registers, so those must be few
		rows, cols = cols, rows
	}
	i, j := kernels.Coordinates(b.k.Warp(), b.width/cols)
	return warpTile{b.all.Warp().Accumulator(b.t, rows, cols), i, j}
}

// origin returns the place in the whole product of the lane's first element.
func (w warpTile) origin() (row, col builder.Value) {
	rows, cols := w.Shape()
	row, col = w.Origin()
	return w.i.Mul(rows).Add(row), w.j.Mul(cols).Add(col)
}

// formGram leaves G in shared memory, and returns the warp's part. All splits get the same bits, so they go on to
// compute the same Q, each for its own tiles. roundCount counts the member's rounds from 1.
func (b *block) formGram(p panelPair, roundCount builder.Value) warpTile {
	b.k.Comment("Form the Gram matrix.")
	g := b.newWarpTile()
	rows, cols := g.Shape()
	tiles := b.startTiles(p, tile.LeftFactor(b.class, b.t, b.width, b.width), b.down)
	tiles.Each(func(_ builder.Value, stage []tile.Shared) {
		g.MulAdd(stage[0].Conj().Tile(g.i, 0, rows, b.width), stage[0].T().Tile(0, g.j, b.width, cols))
	})
	b.k.If(b.splits.Gt(1), func() { b.addSplits(g.Registers, roundCount) })
	g.Store(b.square.In(b.k, b.gram).Tile(g.i, g.j, rows, cols))
	b.all.Sync()
	return g
}

// testCosines reports whether one of the thread's cosines above G's diagonal is beyond the tolerance, and whether one is
// worth a rotation. The tolerance of long columns allows for the worst rounding errors, so that the sweeps end. If most of a
// column's cosines were left that high, as they can be when the sweeps start near their end, it would be far from orthogonal.
func (b *block) testCosines(g warpTile) (oblique, rough builder.Pred) {
	b.k.Comment("Test the cosines.")
	row, col := g.origin()
	down, across := g.Fragment().Offsets()
	inverseNorm := func(first builder.Value, offset int) builder.Value { // 0 for a column that is left alone
		squared := b.gram.Offset(first, b.pitch+1).At(offset * (b.pitch + 1)).As(b.t.Real()).Load(0)
		return squared.Gt(b.floor).Select(squared.ApproxRsqrt(), 0)
	}
	ofCols := kernels.Unroll(len(across), func(j int) builder.Value { return inverseNorm(col, across[j]) })
	above, fine := col.Sub(row), b.tolerance.Min(8*b.t.Epsilon())
	oblique, rough = row.Lt(0), row.Lt(0) // both start as false
	for i, entries := range g.Vars() {
		ofRow := inverseNorm(row, down[i])
		for j, entry := range entries {
			dot, counts := entry.Get().Convert(b.t), above.Gt(down[i]-across[j])
			oblique = oblique.Or(jacobi.CosineExceeds(dot, ofRow, ofCols[j], b.tolerance).And(counts))
			rough = rough.Or(jacobi.CosineExceeds(dot, ofRow, ofCols[j], fine).And(counts))
		}
	}
	return oblique, rough
}

// sortColumns gives each column of P·Q its place in the panel pair, longest first, which saves
// sweeps, and most of them on clustered values. Columns that are left alone keep their order
// at the end, so the zero columns that pad X never move. A few lanes rank each column.
func (b *block) sortColumns() {
	b.k.Comment("Sort the columns.")
	lanes, last := b.threads/b.width, b.passes[1]
	group := tile.Lanes(b.k, b.class, lanes)
	key := func(col builder.Value) builder.Value {
		return b.finalNorms(last).Load(last.homeOf(col)).Max(b.floor)
	}
	col, ahead := group.Index(), b.k.Const(ptx.S32, 0)
	own := key(col)
	for i := 0; i < b.width; i += lanes {
		rival := group.Rank().Add(i)
		ahead = ahead.Add(kernels.Outranks(key(rival), rival, own, col).Select(1, 0))
	}
	b.places.When(group.Rank().Eq(0)).Store(col, group.Sum(ahead))
	b.all.Sync()
}

// update overwrites the block's tiles of P with those of P·Q. A tile has arrived whole before any of it is stored.
func (b *block) update(p panelPair, tiles *tile.Ring) {
	b.k.Comment("Update the columns.")
	w, half := b.newWarpTile(), b.width/2
	rows, cols := w.Shape()
	qT := b.square.In(b.k, b.qT).Tile(w.i, 0, rows, b.width)
	var left tile.Factor = qT
	if b.class.HasFloat64MMA() {
		left = w.Left(qT).Convert(w.Type())
	}
	// Each of a lane's rows of the product is a new column, with a place of its own. So each has a view with no row stride.
	row, _ := w.origin()
	down, _ := w.Fragment().Offsets()
	columns := kernels.Unroll(len(down), func(i int) tile.View {
		place := b.places.At(row).Load(down[i])
		column := b.xT.From(place.Lt(half).Select(p[0], p[1]).MulAdd(half, place.And(half-1)), w.j.Mul(cols))
		column.RowStride = 0
		return column
	})
	tiles.Each(func(i builder.Value, stage []tile.Shared) {
		product := b.newWarpTile()
		product.MulAdd(left, stage[0].Tile(0, w.j, b.width, cols))
		for c, column := range columns {
			product.Tile(c, 0, rows/len(columns), cols).Store(column.From(0, b.up.row(i)))
		}
	})
}
