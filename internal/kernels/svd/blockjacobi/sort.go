package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// sort gives each new column its place in the pair, longest first, which saves
// sweeps, and most of them on clustered values. Columns that are left alone keep
// their order at the end, so padding never moves.
func (b *block) sort() {
	k, lanes, last := b.k, b.threads/b.width, b.passes()[1]
	k.Comment("Sort the columns.")
	key := func(col builder.Value) builder.Value {
		return b.lastNorms(last).Load(last.seatOf(col)).Max(b.floor)
	}
	col, lane := kernels.Coordinates(k.ThreadID(), lanes)
	own, place := key(col), k.Const(ptx.S32, 0)
	for i := 0; i < b.width; i += lanes {
		rival := lane.Add(i)
		other := key(rival)
		place = place.Add(kernels.Outranks(other, rival, own, col).Select(1, 0))
	}
	place = k.Reduce(place, lanes, tile.Add)
	b.places.When(lane.Eq(0)).Store(col, place)
	k.Barrier()
}
