package sptrsv

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// RepaysCollect reports whether one right-hand side is solved sooner by [Publish] and [Collect] than by [Solve].
//
// The rows of a level lie far apart, so Solve's stores each fill a part of a sector, and if the levels are wide they hold up
// the polls. Few levels come of an ordering by colours, in which a level's rows adjoin.
func RepaysCollect(card tuning.Card, t ptx.Type, n, levels int) bool {
	table := tuning.Sparse.For(card)
	return levels > table.Colours.Of(t) && n/levels >= table.ScatteredLevel.Of(t)*card.Multiprocessors
}

// Publish is [Solve] without its stores to b. It leaves the solution in the places of the rows' homes.
type Publish Solve

// Name implements [kernels.Variant].
func (Publish) Name() string { return "sparse-publish" }

// Write implements [kernels.Variant].
func (v Publish) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Solves as sparse-solve does, but only reads b. The solution of each row stays in the place of its last slot.", solveGrid)
	writeSolve(k, class, solveShape{v.DType, v.Entries, 1})
}

// Collect copies the solution that [Publish] has left to b, in the order of the rows.
// A block takes enough rows that it reads most sectors of the places more than once, from its own cache.
type Collect struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Collect) Name() string { return "sparse-collect" }

// Write implements [kernels.Variant].
func (v Collect) Write(k *builder.Kernel, _ ptx.Class) {
	const threads, each = 256, 4
	k.Doc("Copies the solution of one system from the places of the rows' last slots to b.", fmt.Sprintf("ceil(n / %d) x 1 x 1 blocks", threads*each))
	k.RequireThreads(threads)
	s, homes := declareSteps(k), k.Ptr("homes", ptx.S32, homesDoc).Cached(ptx.CacheStreaming)
	places := k.Ptr("places", ptx.S32, "as sparse-publish has left them").As(v.DType).Cached(ptx.CacheReadOnly)
	b := tile.DeclareView(k, "b", v.DType, "receives the solution")

	first := k.BlockID(builder.X).MulAdd(threads*each, k.ThreadID())
	exists := func(i int) builder.Pred { return s.n.Sub(first).Gt(i * threads) }
	solutions := kernels.Unroll(each, func(i int) builder.Value {
		return places.When(exists(i)).Load(homes.At(first).When(exists(i)).Load(i * threads))
	})
	for i, x := range solutions {
		b.At(s.flip(first.Add(i*threads)), 0).When(exists(i)).Store(0, x)
	}
}
