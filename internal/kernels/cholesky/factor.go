package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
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
//
// What is above the diagonal takes part like the rest, but reaches no element below it, and is not stored.
func (b *tiledBlock) factor() {
	k, l := b.k, b.bandOf(b.l.Lower(0))
	k.Comment("Factor the tile.")
	isFirst, positive := k.All(k.Warp().Eq(0)), k.Var(ptx.S32, 0)
	own := func(panel tile.Shared) tile.Shared { return panel.Tile(k.Warp(), 0, b.band, panelCols) }
	handOver := func(col builder.Value) {
		b.panel(0).Store(own(b.panelAt(col)))
		k.If(isFirst.Not(), func() { k.Arrive(panelReady, threads) })
	}
	end := b.bandTop().Uniform().Add(b.band).Min(b.cols) // of the columns that have elements in the band

	handOver(k.Const(ptx.S32, 0))
	k.For(0, b.cols, panelCols, func(at builder.Value) {
		panel := b.panelAt(at)
		k.If(isFirst, func() {
			k.NamedBarrier(panelReady, threads)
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
	k.If(k.ThreadID().Eq(0), func() { b.report(positive.Get()) })
}

// factorPanel factors the panel whose diagonal starts at the given row, and returns how many of its pivots are positive.
// Lane i holds the ith row from there, and every 32nd after it. Rows past the last wrap around to those above the diagonal.
//
// A column goes to the other lanes before it is scaled, so the shuffles overlap the square root. Each
// lane also updates the next pivot by itself, which leaves no shuffle between one root and the next.
func (b *tiledBlock) factorPanel(panel tile.Shared, top builder.Value) (positive builder.Value) {
	k, lane := b.k, tile.Lanes(b.k, b.class, 1)
	places := kernels.Unroll(b.Height/builder.WarpSize, func(i int) tile.Shared {
		return panel.Tile(k.Lane().Add(top).Add(i*builder.WarpSize).And(b.Height-1), 0, 1, panelCols)
	})
	rows := kernels.Unroll(len(places), func(i int) tile.Registers {
		return lane.Load(places[i], tile.Blocked(tile.Spread{Size: 1}, tile.Spread{Size: panelCols}))
	})
	square := rows[0].Vars()[0]
	diagonal := func(j int) builder.Value { return b.warp.Broadcast(square[j].Get().Real(), j) }

	pivot, positive := diagonal(0), k.Const(ptx.S32, 0)
	for j := range panelCols {
		root, overRoot := pivotRoot(pivot)
		below := kernels.Unroll(panelCols-j-1, func(i int) builder.Value { return b.warp.Broadcast(square[j].Get(), j+1+i).Mul(overRoot) })
		if len(below) > 0 {
			pivot = below[0].MulSub(below[0].Conj(), diagonal(j+1)).Real()
		}
		for _, row := range rows {
			x := row.Vars()[0][j:]
			x[0].Set(overRoot.Mul(x[0]))
			for i, l := range below {
				x[1+i].Set(x[0].Get().MulSub(l.Conj(), x[1+i]))
			}
		}
		square[j].Set(k.Lane().Eq(j).Select(root, square[j]))
		positive = positive.Add(root.Gt(0).Select(1, 0))
	}
	for i, row := range rows {
		row.Store(places[i])
	}
	return positive
}

// report tells of the first pivot that failed, given how many of the tile's were positive. The first tile
// sets info. A later one, which has waited for those before it, changes it only if they have left it 0.
func (b *tiledBlock) report(positive builder.Value) {
	failed, pivot := positive.Lt(b.cols), b.left.Add(positive)
	b.status.ReportPivot(failed.And(b.status.Given()), b.member, failure.NotPositive, pivot)
	info, isFirst := b.info.First, b.left.Eq(0)
	b.k.If(kernels.Given(b.info).And(isFirst.Or(failed)), func() {
		earlier := info.When(isFirst.Not()).Load(0)
		info.When(earlier.Eq(0)).Store(0, failed.Select(pivot.Add(1), 0))
	})
}
