package cholesky

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Medium factors each member with one warp, which keeps the whole triangle in shared memory. It suits long batches: no
// warp waits for another, and a multiprocessor holds enough of them to hide the latency of their square roots.
//
// It is left-looking, and goes down a panel in bands of 32 rows. The last band may read on past the panel's end, but stores nothing there.
type Medium struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Medium) Name() string { return "potrf-medium" }

// Write implements [kernels.Variant].
func (v Medium) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary, packedGrid(v.DType))
	o := declareOperands(k, v.DType)
	m := newPacked(k, class, v.DType, o.n)
	member, positive := k.BlockID(builder.X), k.Var(ptx.S32, 0)
	a, l := m.walker(o.a.Member(member), 0), m.walker(o.l.Member(member), 0)

	m.startCopy(a)
	k.If(o.zeros, func() {
		mirror := m.walker(o.l.Member(member).T(), 1)
		m.eachPanel(func(panel builder.Ptr, left builder.Value) {
			mirror.walk(panel, left, func(_, element builder.Ptr) { element.Store(0, 0) })
		})
	})
	m.warp.Wait(0)

	m.eachPanel(func(panel builder.Ptr, left builder.Value) {
		k.If(left.Gt(0), func() { m.update(panel, left) })
		positive.Set(m.factorPanel(panel, left).Add(positive))
		m.warp.Sync()
		k.Comment("Store the panel.")
		l.walk(panel, left, func(held, element builder.Ptr) { element.Store(0, held.Load(0)) })
	})
	o.reportPivots(k, member, k.Const(ptx.S32, 0), m.n, positive.Get())
}

// update subtracts the products of all earlier panels from the one that starts at the given column.
func (m packed) update(panel builder.Ptr, left builder.Value) {
	const bandRows = builder.WarpSize
	k, height, fragment := m.k, m.order.Sub(left), tile.MMAFragment(bandRows, panelCols)
	k.Comment("Update the panel.")
	k.For(0, height, bandRows, func(top builder.Value) {
		band := panel.At(top.Mul(panelCols))
		sums := m.warp.Load(m.rows(band, bandRows), fragment).Convert(sumType(m.class, m.t))
		beside := k.PtrVar(m.panels.At(left.Mul(panelCols))) // in an earlier panel, the row of this one's diagonal
		k.For(m.order.Sub(panelCols), height.Sub(1), -panelCols, func(rowsOfNext builder.Value) {
			p := m.rows(beside.Get().At(top.Mul(panelCols)), bandRows)
			var factor tile.Factor = p
			if m.class.HasFloat64MMA() { // in that order of terms, a lane reads two neighbours at once
				factor = m.warp.Load(p, fragment)
			}
			sums.MulSub(factor, m.rows(beside.Get(), panelCols).T().Conj())
			beside.Advance(rowsOfNext.Mul(panelCols))
		})
		m.warp.Sync() // what is read past the end of the panel before is in this one
		for i := range bandRows / panelCols {
			square := band.At(i * squareArea).When(height.Sub(top).Gt(i * panelCols))
			sums.Tile(i, 0, panelCols, panelCols).Store(m.rows(square, panelCols))
		}
		m.warp.Sync()
	})
}

func (m packed) factorPanel(panel builder.Ptr, left builder.Value) (positive builder.Value) {
	k, height := m.k, m.order.Sub(left)
	k.Comment("Factor the panel.")
	ownRow := func(top builder.Value) tile.Shared { return m.ownRow(panel, top, height) }
	return m.factor([]tile.Shared{ownRow(k.Const(ptx.S32, 0))}, m.n.Sub(left), func(steps []step) {
		k.For(builder.WarpSize, height, builder.WarpSize, func(top builder.Value) {
			row := m.load(ownRow(top))
			for _, s := range steps {
				s.apply(row)
			}
			row.Store(ownRow(top))
		})
	})
}
