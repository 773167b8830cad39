package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// A product takes a band of rows at a time, or only half of it where the other half would be zeros.
const (
	inverseBand = 32
	halfBand    = inverseBand / 2
)

// MediumInverse inverts each member with one warp, given its factor. It takes the two
// steps of [Triangle.Invert], by panels: it replaces L by Y in shared memory, and stores Yᴴ·Y.
type MediumInverse struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (MediumInverse) Name() string { return "potri-medium" }

// Write implements [kernels.Variant].
func (v MediumInverse) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(inverseSummary, packedGrid(v.DType))
	o, member := declareInverse(k, v.DType), k.BlockID(builder.X)
	m := newPacked(k, class, v.DType, o.n)
	m.startCopy(m.walker(o.l.Member(member), 0))
	m.warp.Wait(0)

	k.Comment("Invert the factor, from the last panel on.")
	k.For(m.order.Sub(panelCols), -1, -panelCols, func(left builder.Value) {
		m.eliminateLaterPanels(left)
		m.substitute(left)
	})

	k.Comment("Multiply.")
	inv := o.inv.Member(member).AssumeAligned(1)
	inv.Rows, inv.Cols = o.n, o.n
	k.For(0, o.n, panelCols, func(left builder.Value) {
		k.For(left, o.n, inverseBand, func(top builder.Value) {
			band := m.multiplyOut(top, left)
			band.Store(inv.Lower(0).From(top, left))
			k.If(o.mirror, func() { band.Map(builder.Value.Conj).Store(inv.T().Lower(-1).From(top, left)) })
		})
	})
}

// square returns an 8×8 square of the triangle, which reads as zeros if it lies above the diagonal.
func (m packed) square(top, left builder.Value) tile.Shared {
	return m.rows(m.at(top, left).When(top.Ge(left)), panelCols)
}

// addProducts adds products to the sums of a panel's columns, for the squares of that panel from one row to before another.
// The left factor of the square at row inner is a column of squares, of which factor gives the one that starts so many rows down.
func (m packed) addProducts(sums tile.Registers, left, from, to builder.Value, factor func(down int, inner builder.Value) tile.Shared) {
	rows, _ := sums.Shape()
	part := func(r tile.Registers, i int) tile.Registers { return r.Tile(i, 0, panelCols, panelCols) }
	m.k.For(from, to, panelCols, func(inner builder.Value) {
		right := m.rows(m.at(inner, left), panelCols)
		if !m.class.HasFloat64MMA() {
			held := sums.Right(right)
			for i := range rows / panelCols {
				part(sums, i).MulAdd(factor(i*panelCols, inner), held)
			}
			return
		}
		gathered := m.warp.Zeros(m.t, sums.Fragment()) // since the faster MMA takes 16 rows
		for i := range rows / panelCols {
			part(gathered, i).Set(m.warp.Load(factor(i*panelCols, inner), tile.MMAFragment(panelCols, panelCols)))
		}
		sums.MulAdd(gathered, right)
	})
}

func (m packed) zeroBand() tile.Registers {
	return m.warp.Zeros(sumType(m.class, m.t), tile.MMAFragment(inverseBand, panelCols))
}

// eliminateLaterPanels replaces a panel of L, below its square on the diagonal, by minus its product with the panels
// of Y after it. The bands go from the bottom up, since one needs no row of L below its own.
func (m packed) eliminateLaterPanels(left builder.Value) {
	k, next := m.k, left.Add(panelCols)
	k.For(m.order, next, -inverseBand, func(bottom builder.Value) {
		sums, top, middle := m.zeroBand(), bottom.Sub(inverseBand), bottom.Sub(halfBand).Max(next)
		m.addProducts(sums, left, next, middle, func(down int, inner builder.Value) tile.Shared { return m.square(top.Add(down), inner) })
		m.addProducts(sums.From(halfBand, 0), left, middle, bottom, func(down int, inner builder.Value) tile.Shared {
			return m.square(top.Add(halfBand+down), inner)
		})
		m.warp.Sync()
		for i := range inverseBand / panelCols {
			row := top.Add(i * panelCols)
			sums.Tile(i, 0, panelCols, panelCols).Map(builder.Value.Neg).Store(m.rows(m.at(row, left).When(row.Gt(left)), panelCols))
		}
	})
	m.warp.Sync()
}

// substitute finishes a panel of Y. A lane takes a row, and multiplies it by the inverse of L's square on the diagonal.
// That square's own rows start as the identity's, and are overwritten last. Past the order, L is taken to be the identity.
func (m packed) substitute(left builder.Value) {
	k, height, panel := m.k, m.order.Sub(left), m.at(left, left)
	corner, own := m.rows(panel, panelCols), k.Lane().And(panelCols-1)
	overDiagonal := ieee.Recip(corner.At(own, own).When(own.Lt(m.n.Sub(left))).LoadOr(0, 1).Real())
	k.For(height.Sub(1).And(-builder.WarpSize), -1, -builder.WarpSize, func(top builder.Value) {
		place, index := m.ownRow(panel, top, height), top.Add(k.Lane())
		row := m.load(place)
		x := row.Vars()[0]
		for j, v := range x {
			v.Set(index.Ge(panelCols).Select(v, index.Eq(j).Select(k.Const(m.t, 1), 0)))
		}
		for j := panelCols - 1; j >= 0; j-- {
			x[j].Set(overDiagonal.Shuffle(j, builder.WarpSize).Mul(x[j]))
			for i, l := range kernels.Get(m.load(corner.Tile(j, 0, 1, panelCols)).Vars()[0][:j]) {
				x[i].Set(x[j].Get().MulSub(l, x[i]))
			}
		}
		m.warp.Sync()
		row.Store(place)
	})
	m.warp.Sync()
}

// multiplyOut returns a band of a panel of Yᴴ·Y, with a real diagonal.
func (m packed) multiplyOut(top, left builder.Value) tile.Registers {
	sums, middle := m.zeroBand(), top.Add(halfBand).Min(m.order)
	factor := func(down int, inner builder.Value) tile.Shared { return m.square(inner, top.Add(down)).T().Conj() }
	m.addProducts(sums.Tile(0, 0, halfBand, panelCols), left, top, middle, factor)
	m.addProducts(sums, left, middle, m.order, factor)
	sums.Tile(0, 0, panelCols, panelCols).Each(func(row, col builder.Value, element builder.Var) {
		element.Set(realIf(top.Add(row).Eq(left.Add(col)), element.Get()))
	})
	return sums.Convert(m.t)
}
