package laswp

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Permutation follows every row through the interchanges.
type Permutation struct{}

// Name implements [kernels.Variant].
func (Permutation) Name() string { return "laswp-permutation" }

// Write implements [kernels.Variant].
func (Permutation) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Finds which row the interchanges bring to each place, a thread a row.", "ceil(batch * rows / 256) x 1 x 1 blocks")
	k.RequireThreads(threads)
	batch := k.Param("batch", ptx.S32, "number of permutations")
	s := declareSwaps(k)
	perm := tile.DeclareView(k, "perm", ptx.S32, "receives the row that ends at each place")

	member, start := splitThread(k, batch, s.rows)
	s.piv = s.piv.Member(member)
	perm.Member(member).At(s.follow(k, start), 0).Store(0, start)
}

// follow returns where the interchanges take a row.
func (s swaps) follow(k *builder.Kernel, start builder.Value) builder.Value {
	const unroll = 4
	place := k.Var(ptx.S32, start)
	k.For(0, s.count, unroll, func(i builder.Value) {
		for u := range unroll {
			row, other := s.pair(i.Add(u))
			place.Set(kernels.Swapped(place.Get(), row, other))
		}
	})
	return place.Get()
}
