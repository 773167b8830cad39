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

// packed is a lower triangle that one warp keeps in shared memory, by panels. Each lies row by row from its
// diagonal down, with zeros up to a multiple of 8 rows. These are the places of the 8×8 squares for an order of 32:
//
//	0
//	1 4
//	2 5 7
//	3 6 8 9
type packed struct {
	panelWarp
	t        ptx.Type
	warp     tile.Group
	n, order builder.Value // order is n, rounded up to whole panels
	panels   builder.Ptr
}

// packedBytes returns what a member of order n takes.
func packedBytes(t ptx.Type, n int) int {
	p := kernels.CeilDiv(n, panelCols)
	return (p*(p+1)/2 + mediumSlack) * squareArea * t.Size()
}

func packedGrid(t ptx.Type) string {
	return fmt.Sprintf(`batch x 1 x 1 blocks
with (p * (p + 1) / 2 + %d) * %d bytes of dynamic shared memory
where p = ceil(n / %d)`, mediumSlack, squareArea*t.Size(), panelCols)
}

func newPacked(k *builder.Kernel, class ptx.Class, t ptx.Type, n builder.Value) packed {
	warp := tile.Block(k, class, builder.WarpSize).Warp()
	return packed{panelWarp{k, class}, t, warp, n, n.Add(panelCols - 1).And(-panelCols), k.DynamicShared("panels", t)}
}

// startCopy starts to copy the triangle, which has arrived after the warp's Wait.
func (m packed) startCopy(source walker) {
	m.k.Comment("Copy the triangle.")
	m.eachPanel(func(panel builder.Ptr, left builder.Value) {
		source.walk(panel, left, func(held, element builder.Ptr) { m.warp.CopyVector(held, element, 1) })
	})
	m.warp.Commit()
}

// at returns the pointer to the square that starts at an element. Above the diagonal that is not the triangle's.
func (m packed) at(top, left builder.Value) builder.Ptr {
	return m.panels.At(top.MulAdd(panelCols, m.order.Sub(kernels.Over(left, 2)).Sub(panelCols/2).Mul(left)))
}

func (m packed) eachPanel(visit func(panel builder.Ptr, left builder.Value)) {
	panel := m.k.PtrVar(m.panels)
	m.k.For(0, m.n, panelCols, func(left builder.Value) {
		visit(panel.Get(), left)
		panel.Advance(m.order.Sub(left).Mul(panelCols))
	})
}

// rows returns so many rows of a panel, from one whose number is a multiple of 8. The swizzle suits lanes that read a row each.
func (m packed) rows(first builder.Ptr, count int) tile.Shared {
	vector := kernels.VectorLength(m.t)
	return tile.RowMajor(count, panelCols).Swizzled(panelCols/vector, vector).In(m.k, first)
}

// ownRow returns the lane's row among the 32 from top on, in a panel of the given height.
func (m packed) ownRow(panel builder.Ptr, top, height builder.Value) tile.Shared {
	band := panel.At(top.Mul(panelCols)).When(m.k.Lane().Lt(height.Sub(top)))
	return m.rows(band, builder.WarpSize).Tile(m.k.Lane(), 0, 1, panelCols)
}

// walker takes the warp through the lower triangle of a view, a square at a time. A
// lane has two elements of each. Neighbouring lanes have neighbours in memory, whichever way those lie.
type walker struct {
	packed
	view       tile.View
	gap        int // 0 to start on the diagonal, and 1 below it
	rows, cols []builder.Value
	firsts     []builder.Ptr
}

func (m packed) walker(view tile.View, gap int) walker {
	w, alongRows := walker{packed: m, view: view, gap: gap}, view.AlongRows(m.k)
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
		square := w.packed.rows(panel.At(top.Mul(panelCols)), panelCols)
		for i, element := range elements {
			row := w.rows[i].Add(top)
			visit(square.At(w.rows[i], w.cols[i]), element.Get().When(row.Ge(w.cols[i].Add(w.gap)).And(row.Lt(height))))
			element.Advance(down)
		}
	})
}
