package laswp

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	gatherThreads = 512
	round         = gatherThreads / 2 // interchanges that are composed at a time
	tileCols      = 16                // columns that a block moves at a time
)

// Gather composes 256 interchanges at a time into moves of at most 512 rows,
// and makes those moves at once. Blocks share out the columns.
//
// A thread follows one of the rows that a round names to its last place. Then,
// for each tile of columns, the block reads every row that moves, meets at a
// barrier and writes them. A row that is named twice is moved twice, alike.
type Gather struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Gather) Name() string { return "laswp" }

// Write implements [kernels.Variant].
func (v Gather) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Interchanges rows i and piv[i] for each i in turn, moving many rows at once.",
		"batch x shares x 1 blocks\nwhere shares is from 1 to ceil(cols / 16)")
	k.RequireThreads(gatherThreads)
	s, cols := declareSwaps(k), declareColumns(k, v.DType)
	member := k.BlockID(builder.X)
	s.piv = s.piv.Member(member)
	pairs, moves := k.Shared("pairs", ptx.S32, 2*round), k.Shared("moves", ptx.S32, 2*gatherThreads)

	k.For(0, s.count, round, func(done builder.Value) {
		k.Comment("Read this round's interchanges.")
		row, other := s.pair(done.Add(k.ThreadID().Shr(1)))
		from := k.ThreadID().And(1).Eq(0).Select(row, other)
		pairs.Store(k.ThreadID(), from)
		k.Barrier()
		moves.StoreVec(k.ThreadID().Mul(2), from, destination(k, from, pairs, s.count.Sub(done).Min(round)))
		k.Barrier()
		k.For(k.BlockID(builder.Y).Mul(tileCols), cols.count, k.GridSize(builder.Y).Mul(tileCols), func(tile builder.Value) {
			j := tile.Add(k.ThreadID().And(tileCols - 1))
			moveRows(k, cols.column(member, j), j.Lt(cols.count), moves)
		})
	})
}

// destination follows a row through the first count pairs. Those after them change nothing.
func destination(k *builder.Kernel, from builder.Value, pairs builder.Ptr, count builder.Value) builder.Value {
	const unroll = 8
	k.Comment("Follow one row through them.")
	place := k.Var(ptx.S32, from)
	k.For(0, k.ThreadID().Lt(count.Mul(2)).Select(count, 0), unroll, func(i builder.Value) {
		next := pairs.At(i.Mul(2))
		for u := 0; u < 2*unroll; u += 4 {
			two := next.LoadVec(u, 4)
			place.Set(kernels.Swapped(kernels.Swapped(place.Get(), two[0], two[1]), two[2], two[3]))
		}
	})
	return place.Get()
}

// moveRows makes a thread's share of the moves in its column. The barriers of
// the next round come between its stores and the next loads from that column.
func moveRows(k *builder.Kernel, column tile.View, exists builder.Pred, moves builder.Ptr) {
	const perPass = gatherThreads / tileCols
	k.Comment("Read the rows that move, and then write them.")
	own := moves.At(k.ThreadID().Div(tileCols).Mul(2))
	end := func(pass, which int) builder.Ptr {
		move := own.LoadVec(2*pass*perPass, 2)
		return column.At(move[which], 0).When(exists.And(move[0].Ne(move[1])))
	}
	values := kernels.Unroll(tileCols, func(pass int) builder.Value { return end(pass, 0).Load(0) })
	k.Barrier()
	for pass, value := range values {
		end(pass, 1).Store(0, value)
	}
}
