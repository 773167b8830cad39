package blockjacobi

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// chooser is the role of one warp, with a lane for each table. The whole block waits for
// it, so it does not wait for the updaters: it rotates the one entry that it needs itself.
func (b *block) chooser(p pass) func() part {
	k := b.k
	seats := func() (table builder.Value, own, from []builder.Value) {
		table = k.Lane().And(p.tables() - 1)
		own = p.facing(p.seat(table))
		return table, own, each(own, p.before)
	}
	sources := p.keep(func() []builder.Value {
		_, own, from := seats()
		return slices.Concat(p.firstEntries(p.facing(from[0]), p.facing(from[1])), p.firstEntries(own[:1], own[1:]))
	})
	_, own, from := seats()
	watched := pack(slices.Concat(p.cellsOf(p.facing(from[0]), p.facing(from[1])), p.nextCells(own[:1], own[1:])))

	return func() part {
		table, own, from := seats()
		entries, cells := kernels.Vars(k, loadAll(p.entries, sources())), watched()
		patch, remainder := entries[:4], entries[4] // what the table's last rotation left of its entry
		norms := kernels.Vars(k, loadAll(p.norms, each(each(from, p.columnAt), p.normOf)))
		turns := [2]turn{b.newTurn(), b.newTurn()}
		k.SyncWarp() // before the norms are overwritten
		// rotated returns the new value for the column that comes to a side, from its old one and that of its opposite.
		rotated := func(side int, x, opposite builder.Value) builder.Value {
			sin := turns[side].sin()
			return p.side(from[side]).Eq(0).Select(sin.Neg(), sin).MulAdd(opposite, turns[side].cos().Mul(x))
		}
		return part{write: func(to board) {
			e := kernels.Get(patch)
			xy := rotated(0, rotated(1, e[0], e[1]), rotated(1, e[2], e[3]))
			cos, sin, after := b.choose(jacobi.Gram{XX: norms[0].Get(), YY: norms[1].Get(), XY: xy})
			repeatable(to.cells).Store(cells[4], remainder)
			repeatable(to.turns).StoreVec(table.Mul(2), cos, sin)
			repeatable(to.norms).Store(own[0], after.XX)
			repeatable(to.norms).Store(own[1], after.YY)
			remainder.Set(0)
		}, read: func(on board) {
			for side, seat := range from {
				norms[side].Set(on.norms.Load(seat))
				turns[side].load(on, p.table(seat))
			}
			kernels.Set(patch, loadAll(on.cells, cells[:4]))
		}}
	}
}

// choose returns the rotation that makes two columns orthogonal, and their new squared norms. Once a
// pair of panels needs any rotation, it gets them down to the rounding errors, far below the tolerance.
func (b *block) choose(g jacobi.Gram) (cos, sin builder.Value, after jacobi.Gram) {
	// The angle of (x, y) is twice the rotation's. Any unit near the inverse of the larger norm keeps their squares in range.
	unit := ieee.FromTopWord(b.k, b.t, ieee.TopWord(g.XX).Max(ieee.TopWord(g.YY)).Neg().Add(2*ieee.TopWordOf(b.t, 1)))
	difference := g.YY.Sub(g.XX)
	x, y := difference.Abs().Mul(unit), unit.Add(unit).CopySign(difference).Mul(g.XY)
	inverse := y.MulAdd(y, x.Mul(x)).ApproxRsqrt()
	cosSquared, sinCos := x.Mul(0.5).MulAdd(inverse, 0.5), y.Mul(0.5).Mul(inverse)
	secant := cosSquared.ApproxRsqrt()

	// The norms change by tan·xy, whose error is small against xy. So those of a cluster stay apart.
	sin, moved, needed := sinCos.Mul(secant), g.XY.Mul(secant), g.Oblique(b.floor, 2*b.t.Epsilon())
	after = jacobi.Gram{XX: needed.Select(sin.Neg().MulAdd(moved, g.XX), g.XX), YY: needed.Select(sin.MulAdd(moved, g.YY), g.YY)}
	return needed.Select(cosSquared.Mul(secant), 1), needed.Select(sin, 0), after
}

// repeatable lets several threads store the same value, since a guard would become a branch.
func repeatable(p builder.Ptr) builder.Ptr { return p.Ordered(ptx.Relaxed, ptx.Block) }

// turn is a rotation whose cosine and sine have some 20 bits. That is enough for
// the Gram matrix, which only serves to choose angles. It starts as none.
type turn []builder.Var

func (b *block) newTurn() turn { return turn{b.k.Var(b.t, 1), b.k.Var(b.t, 0)} }

func (t turn) cos() builder.Value { return t[0].Get() }
func (t turn) sin() builder.Value { return t[1].Get() }

func (t turn) load(from board, table builder.Value) {
	kernels.Set(t, from.turns.LoadVec(table.Mul(2), 2))
}

func (t turn) apply(x, y builder.Value) (_, _ builder.Value) {
	return t.sin().Neg().MulAdd(y, t.cos().Mul(x)), t.sin().MulAdd(x, t.cos().Mul(y))
}

// exact returns a rotation by about t's angle that is orthogonal to full precision.
func (t turn) exact() jacobi.Rotation {
	halfTan := t.sin().Mul(t.cos().Add(1).ApproxRecip())
	return jacobi.Rotation{Sin: halfTan.Add(halfTan).Mul(ieee.Recip(halfTan.MulAdd(halfTan, 1))), HalfTan: halfTan}
}
