package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const panelReady = 1 // the barrier at which the first warp waits for a panel

// panelLayout lets each lane read a row of its own with no bank conflict.
func (b *tiledBlock) panelLayout() tile.Layout {
	return tile.RowMajor(b.Height, panelCols).Padded(kernels.VectorLength(b.DType))
}

// panelAt returns the half of a double buffer that holds the panel from the given column on. Warps fill a half
// again after the next turn's barrier, when all have finished with it.
func (b *tiledBlock) panelAt(col builder.Value) tile.Shared {
	layout := b.panelLayout()
	return layout.In(b.k, b.shared.Offset(kernels.Over(col, panelCols).And(1), layout.Len()))
}

// factor factors a tile on the diagonal, a panel a turn. The first warp, whose own band is the first to be finished,
// factors the panel in shared memory. The warps look ahead: they hand it the next panel before they update the rest.
func (b *tiledBlock) factor() {
	k, l := b.k, b.bandOf(b.l.Lower(0))
	k.Comment("Factor the tile.")
	isFirst, positive := k.All(k.Warp().Eq(0)), k.Var(ptx.S32, 0)
	own := func(panel tile.Shared) tile.Shared { return panel.Tile(k.Warp(), 0, b.band, panelCols) }
	handOver := func(col builder.Value) {
		b.panel(0).Store(own(b.panelAt(col)))
		k.If(isFirst.Not(), func() { k.Arrive(panelReady, b.threads) })
	}
	end := k.Warp().Uniform().MulAdd(b.band, b.band).Min(b.cols) // of the columns that have elements in the band

	handOver(k.Const(ptx.S32, 0))
	k.For(0, b.cols, panelCols, func(at builder.Value) {
		panel := b.panelAt(at)
		k.If(isFirst, func() {
			k.NamedBarrier(panelReady, b.threads)
			positive.Set(b.factorPanel(panel, at).Add(positive))
		})
		b.block.Sync()
		x := b.sums.Left(own(panel))
		eliminate := func(i int) {
			b.eliminate(i, x, panel.Tile(kernels.Over(at, panelCols).Add(i), 0, panelCols, panelCols))
		}
		k.If(b.cols.Sub(at).Gt(panelCols), func() {
			eliminate(1)
			handOver(at.Add(panelCols))
		})
		k.ContinueIf(at.Ge(end))
		x.Store(l.From(0, at))
		for i := 2; i < b.width/panelCols; i++ {
			k.ContinueIf(end.Sub(at).Le(i * panelCols))
			eliminate(i)
		}
	})
	b.reportPivots(k, b.member, b.left, b.cols, positive.Get())
}

// factorPanel factors the panel whose diagonal starts at the given row, and returns how many of its pivots are
// positive. Rows past the last wrap around to those above the diagonal, so that none needs a guard.
func (b *tiledBlock) factorPanel(panel tile.Shared, top builder.Value) (positive builder.Value) {
	rows := kernels.Unroll(b.Height/builder.WarpSize, func(i int) tile.Shared {
		return panel.Tile(b.k.Lane().Add(top).Add(i*builder.WarpSize).And(b.Height-1), 0, 1, panelCols)
	})
	return panelWarp{b.k, b.class}.factor(rows, b.cols.Sub(top), nil)
}
