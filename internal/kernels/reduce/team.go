package reduce

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// accumulator is the term, of one or more numbers, into which a thread merges others.
type accumulator struct {
	numbers []builder.Var
	merge   func(a, b []value) []value
}

func (a accumulator) get() []value { return kernels.Get(a.numbers) }

func (a accumulator) add(term []value) { kernels.Set(a.numbers, a.merge(a.get(), term)) }

// team is the threads that share a row.
type team struct {
	kernels.Team
	k                   *builder.Kernel
	inWarp              tile.Group // those of its threads that are in the same warp
	count, rows, length value
	depth               int // elements that a thread loads at once

	member, row value
	active      builder.Pred
}

func declareTeam(k *builder.Kernel, class ptx.Class) *team {
	t := &team{k: k, depth: perTurn}
	t.count, t.rows = k.Param("count", ptx.S64, "rows in the whole batch"), k.Param("rows", ptx.S64, "rows of a member")
	t.length = k.Param("length", ptx.S32, "elements of a row")
	t.Team = kernels.DeclareTeam(k)
	t.inWarp = tile.Lanes(k, class, t.span().Min(builder.WarpSize)).Interleaved(t.Gap)
	return t
}

func (t *team) findRow() {
	t.k.Comment("Find the team's row. Teams past the last stay for the shuffles and the barrier.")
	t.member, t.row = kernels.DivMod(t.Number, t.rows)
	t.active = t.Number.Lt(t.count)
}

// resultIn returns the place for the team's part of its row.
func (t *team) resultIn(dst tile.View) builder.Ptr {
	return dst.Member(t.member).At(t.row, t.k.BlockID(builder.Y))
}

// element is a column of the team's row, which may lie beyond its end.
type element struct {
	in     []builder.Ptr // of each input, guarded by exists
	col    value
	exists builder.Pred
}

// gather merges the terms of the thread's elements. The parts take turns of depth elements a thread in rotation.
// load is called for all elements of a turn, and then the functions that it has returned, which give their terms.
func (t *team) gather(sum accumulator, inputs []tile.View, load func(element) (term func() []value)) {
	k := t.k
	k.Comment("Merge the thread's own elements.")
	turn := t.Size.Mul(t.depth)
	start, round := k.BlockID(builder.Y).MulAdd(turn, t.Rank), k.GridSize(builder.Y).Mul(turn)
	cursors := kernels.Unroll(len(inputs), func(i int) builder.PtrVar { return k.PtrVar(inputs[i].Member(t.member).At(t.row, start)) })
	left := k.Var(ptx.S32, t.active.Select(t.length, 0).Sub(start))
	k.While(func() builder.Pred { return left.Get().Gt(0) }, func() {
		terms := kernels.Unroll(t.depth, func(n int) func() []value {
			skip := t.Size.Mul(n)
			e := element{col: t.length.Sub(left.Get()).Add(skip), exists: left.Get().Gt(skip)}
			for i, cursor := range cursors {
				e.in = append(e.in, cursor.Get().Offset(skip, inputs[i].ColStride).When(e.exists))
			}
			return load(e)
		})
		sum.add(kernels.Fold(kernels.Unroll(t.depth, func(n int) []value { return terms[n]() }), sum.merge))
		for i, cursor := range cursors {
			cursor.Set(cursor.Get().Offset(round, inputs[i].ColStride))
		}
		left.Set(left.Get().Sub(round))
	})
}

// finish merges the terms of the team's threads, and has the first of them call store.
func (t *team) finish(sum accumulator, store func()) {
	t.mergeWithinWarp(sum)
	t.mergeAcrossWarps(sum)
	t.k.If(t.active.And(t.Rank.Eq(0)), store)
}

// span is the distance from a team's first thread to just beyond its last.
func (t *team) span() value { return t.Size.Mul(t.Gap) }

func (t *team) mergeWithinWarp(sum accumulator) {
	t.k.Comment("Merge the team's lanes in each warp.")
	kernels.Set(sum.numbers, t.inWarp.ReduceMany(sum.get(), sum.merge))
}

// mergeAcrossWarps leaves the team's term with rank 0. Every thread of the block takes the same branch.
func (t *team) mergeAcrossWarps(sum accumulator) {
	k, numbers := t.k, sum.get()
	k.Comment("Merge the team's warps.")
	own := kernels.Unroll(len(numbers), func(i int) builder.Ptr {
		return k.Shared(fmt.Sprint("terms", i), numbers[i].Type(), threads).At(k.ThreadID())
	})
	k.If(t.span().Gt(builder.WarpSize), func() {
		for i, number := range numbers {
			own[i].Store(0, number)
		}
		k.Barrier()
		k.ReturnIf(t.Rank.Ne(0))
		k.For(builder.WarpSize, t.span(), builder.WarpSize, func(distance value) {
			sum.add(kernels.Unroll(len(own), func(i int) value { return own[i].Load(distance) }))
		})
	})
}
