package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// patch is a thread's share of the Gram matrix, with the rotation of its columns.
type patch struct {
	entries      []builder.Var
	table        builder.Value
	turn         turn
	destinations []builder.Value
}

// updater is the role of the first half of the threads. Each rotates a few patches of one table, and moves
// them on. It also makes that table's rotation exact, for the gatherers.
func (b *block) updater(p pass) func() part {
	k, threads := b.k, b.threads/2
	count := p.patches() / threads
	own := func(i, corner int) int { return i*threads + corner*p.patches() }
	seats := func(i int) (rows, cols []builder.Value) {
		first, second := p.tablesOf(k.ThreadID().Add(own(i, 0)))
		return p.facing(p.seat(first)), p.facing(p.seat(second))
	}
	sources := kernels.Unroll(count, func(i int) offsets { return p.keep(func() []builder.Value { return p.firstEntries(seats(i)) }) })
	destinations := kernels.Unroll(count, func(i int) offsets {
		cells := p.nextCells(seats(i))
		if i == count-1 { // spare patches stay where they are
			spare := p.isSpare(k.ThreadID().Add(own(i, 0)))
			cells = kernels.Unroll(4, func(c int) builder.Value { return spare.Select(k.ThreadID().Add(own(i, c)), cells[c]) })
		}
		return pack(cells)
	})

	return func() part {
		table, down := k.ThreadID().And(p.tables()-1), b.newTurn()
		patches := kernels.Unroll(count, func(i int) patch {
			_, second := p.tablesOf(k.ThreadID().Add(own(i, 0)))
			return patch{kernels.Vars(k, loadAll(p.entries, sources[i]())), second, b.newTurn(), destinations[i]()}
		})
		return part{write: func(to board) {
			for _, patch := range patches {
				patch.send(to, down)
			}
			exact := down.exact()
			repeatable(to.exact).StoreVec(table.Mul(2), exact.Sin, exact.HalfTan)
		}, read: func(from board) {
			down.load(from, table)
			for i, patch := range patches {
				patch.turn.load(from, patch.table)
				for c, x := range patch.entries {
					x.Set(from.cells.At(k.ThreadID()).Load(own(i, c)))
				}
			}
		}}
	}
}

// send rotates the rows by down and the columns by the patch's own turn, and stores them where they go next.
func (p patch) send(to board, down turn) {
	e := kernels.Get(p.entries)
	e[0], e[2] = down.apply(e[0], e[2])
	e[1], e[3] = down.apply(e[1], e[3])
	e[0], e[1] = p.turn.apply(e[0], e[1])
	e[2], e[3] = p.turn.apply(e[2], e[3])
	for c, x := range e {
		to.cells.Store(p.destinations[c], x)
	}
}

func loadAll(from builder.Ptr, offsets []builder.Value) []builder.Value {
	return kernels.Unroll(len(offsets), func(i int) builder.Value { return from.Load(offsets[i]) })
}

// gatherer is one of the last threads, which has one old column's share in each of the new ones.
type gatherer struct {
	*block
	shares []builder.Value // between the passes, by column
}

func (g *gatherer) role(p pass) func() part {
	return func() part {
		k, column, isFirst := g.k, g.k.ThreadID().And(g.width-1), g.shares == nil
		if isFirst {
			g.shares = kernels.Unroll(g.width, func(j int) builder.Value { return column.Eq(j).Select(k.Const(g.t, 1), 0) })
		}
		seated := kernels.Vars(k, kernels.Unroll(g.width, func(seat int) builder.Value { return g.shares[p.column(seat)] }))
		return part{read: func(from board) {
			x := rotateShares(p.seating, kernels.Get(seated), from.exact)
			kernels.Set(seated, kernels.Unroll(g.width, func(seat int) builder.Value { return x[p.source(seat)] }))
		}, finish: func() {
			for seat, share := range seated { // which have gone one seat past their start
				j := p.column(p.source(seat))
				if g.shares[j] = share.Get(); !isFirst {
					g.rotations.At(j, column).Store(0, share)
				}
			}
		}}
	}
}

// rotateShares applies every table's rotation to the shares in its seats.
func rotateShares(s seating, x []builder.Value, exact builder.Ptr) []builder.Value {
	vector := kernels.VectorLength(exact.Elem())
	for first := 0; first < s.width; first += vector {
		loaded := exact.Ordered(ptx.Relaxed, ptx.Block).LoadVec(first, vector) // which the assembler does not hoist until it spills
		for i := 0; i < vector; i += 2 {
			table := (first + i) / 2
			lower := table + table&(-s.room/2)
			upper := lower ^ (s.room - 1)
			x[lower], x[upper] = jacobi.Rotation{Sin: loaded[i], HalfTan: loaded[i+1]}.Apply(x[lower], x[upper])
		}
	}
	return x
}
