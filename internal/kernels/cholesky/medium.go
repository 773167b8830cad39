package cholesky

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	squareArea  = panelCols * panelCols
	mediumSlack = builder.WarpSize/panelCols - 1 // squares after the last panel
)

// Medium factors each member with one warp, which keeps the whole triangle in shared memory. It suits long batches: no
// warp waits for another, and a multiprocessor holds enough of them to hide the latency of their square roots.
type Medium struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Medium) Name() string { return "potrf-medium" }

// sharedBytes returns what a member of order n takes.
func (v Medium) sharedBytes(n int) int {
	p := kernels.CeilDiv(n, panelCols)
	return (p*(p+1)/2 + mediumSlack) * squareArea * v.DType.Size()
}

// medium writes a left-looking factorization by panels. Each lies row by row from its diagonal
// down, with zeros up to a multiple of 8 rows. These are the places of the 8×8 squares for an order of 32:
//
//	0
//	1 4
//	2 5 7
//	3 6 8 9
//
// The warp goes down a panel in bands of 32 rows. The last band may read on past the panel's end, but stores nothing there.
type medium struct {
	operands
	panelWarp
	t      ptx.Type
	warp   tile.Group
	order  builder.Value // n, rounded up to whole panels
	panels builder.Ptr
}

// Write implements [kernels.Variant].
func (v Medium) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary, fmt.Sprintf(`batch x 1 x 1 blocks
with (p * (p + 1) / 2 + %d) * %d bytes of dynamic shared memory
where p = ceil(n / %d)`, mediumSlack, squareArea*v.DType.Size(), panelCols))
	m := medium{operands: declareOperands(k, v.DType), panelWarp: panelWarp{k, class}, t: v.DType, warp: tile.Block(k, class, builder.WarpSize).Warp()}
	m.order, m.panels = m.n.Add(panelCols-1).And(-panelCols), k.DynamicShared("panels", v.DType)
	member, positive := k.BlockID(builder.X), k.Var(ptx.S32, 0)
	a, l := m.walker(m.a.Member(member), 0), m.walker(m.l.Member(member), 0)

	k.Comment("Copy the triangle.")
	m.eachPanel(func(panel builder.Ptr, left builder.Value) {
		a.walk(panel, left, func(held, element builder.Ptr) { m.warp.CopyVector(held, element, 1) })
	})
	m.warp.Commit()
	k.If(m.zeros, func() {
		mirror := m.walker(m.l.Member(member).T(), 1)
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
	m.reportPivots(k, member, k.Const(ptx.S32, 0), m.n, positive.Get())
}

func (m medium) eachPanel(visit func(panel builder.Ptr, left builder.Value)) {
	panel := m.k.PtrVar(m.panels)
	m.k.For(0, m.n, panelCols, func(left builder.Value) {
		visit(panel.Get(), left)
		panel.Advance(m.order.Sub(left).Mul(panelCols))
	})
}

// rows returns so many rows of a panel, from one whose number is a multiple of 8. The swizzle suits lanes that read a row each.
func (m medium) rows(first builder.Ptr, count int) tile.Shared {
	vector := kernels.VectorLength(m.t)
	return tile.RowMajor(count, panelCols).Swizzled(panelCols/vector, vector).In(m.k, first)
}

// update subtracts the products of all earlier panels from the one that starts at the given column.
func (m medium) update(panel builder.Ptr, left builder.Value) {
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

func (m medium) factorPanel(panel builder.Ptr, left builder.Value) (positive builder.Value) {
	k, height := m.k, m.order.Sub(left)
	k.Comment("Factor the panel.")
	ownRow := func(top builder.Value) tile.Shared {
		band := panel.At(top.Mul(panelCols)).When(k.Lane().Lt(height.Sub(top)))
		return m.rows(band, builder.WarpSize).Tile(k.Lane(), 0, 1, panelCols)
	}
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

// walker takes the warp through the lower triangle of a view, a square at a time. A
// lane has two elements of each. Neighbouring lanes have neighbours in memory, whichever way those lie.
type walker struct {
	medium
	view       tile.View
	gap        int // 0 to start on the diagonal, and 1 below it
	rows, cols []builder.Value
	firsts     []builder.Ptr
}

func (m medium) walker(view tile.View, gap int) walker {
	w, alongRows := walker{medium: m, view: view, gap: gap}, view.AlongRows(m.k)
	for first := 0; first < squareArea; first += builder.WarpSize {
		line, place := kernels.Coordinates(m.k.Lane().Add(first), panelCols)
		row, col := alongRows.Select(line, place), alongRows.Select(place, line)
		w.rows, w.cols, w.firsts = append(w.rows, row), append(w.cols, col), append(w.firsts, view.At(row, col))
	}
	return w
}

// walk visits the lane's elements of a panel: where they are held, and where they lie in the view if that has them.
func (w walker) walk(panel builder.Ptr, left builder.Value, visit func(held, element builder.Ptr)) {
	k, height := w.k, w.n.Sub(left)
	down, corner := k.Const(ptx.S64, w.view.RowStride).Mul(panelCols), k.Const(ptx.S64, w.view.RowStride).Add(w.view.ColStride)
	elements := kernels.Unroll(len(w.firsts), func(i int) builder.PtrVar { return k.PtrVar(w.firsts[i].Offset(left, corner)) })
	k.For(0, height, panelCols, func(top builder.Value) {
		square := w.medium.rows(panel.At(top.Mul(panelCols)), panelCols)
		for i, element := range elements {
			row := w.rows[i].Add(top)
			visit(square.At(w.rows[i], w.cols[i]), element.Get().When(row.Ge(w.cols[i].Add(w.gap)).And(row.Lt(height))))
			element.Advance(down)
		}
	})
}
