package panel

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// The barriers between the halves of a step. Each role has its own loop, and meets the others at these.
const (
	proposed = 1 + iota // the column warps have put their candidates in shared memory
	chosen              // the pivot is in shared memory, and the row warps have read the band
)

func (b *band) factor(out pivots) {
	role := b.k.Warp().Uniform()
	b.k.If(role.Lt(columnWarps), b.runColumnWarps)
	b.k.If(role.Eq(exchangeWarp), func() { b.runExchangeWarp(out) })
	b.k.If(role.Gt(exchangeWarp), b.runRowWarps)
	b.k.Barrier()
}

func (b *band) runColumnWarps() {
	b.k.Comment("Column warps: search the first column.")
	b.propose(func(row builder.Value) (_, _ builder.Value) {
		place := b.firstRow.Add(row)
		b.places.Store(row, place)
		return b.store.At(row, 0).Load(0), place
	})
	b.k.For(0, b.cols, 1, func(step builder.Value) {
		b.k.NamedBarrier(proposed, bandThreads)
		b.prepareColumn(step)
		b.k.NamedBarrier(chosen, bandThreads)
		b.finishColumn(step)
	})
}

// propose has each column warp put the best of its rows in shared memory. visit
// returns a row's element in the pivot's column, and its place or noPlace.
func (b *band) propose(visit func(row builder.Value) (element, place builder.Value)) {
	magnitude, place, bestRow := b.k.Var(b.t.Real(), 0), b.k.Var(ptx.S32, noPlace), b.k.Var(ptx.S32, b.k.ThreadID())
	b.k.For(b.k.ThreadID(), b.height, columnThreads, func(row builder.Value) {
		element, own := visit(row)
		if b.t.IsComplex() {
			element = element.Abs1()
		}
		greater, better := b.thread.ArgMaxAbs([]builder.Value{element, magnitude.Get()}, []builder.Value{own, place.Get()})
		magnitude.Set(greater)
		place.Set(better)
		bestRow.Set(better.Eq(own).Select(row, bestRow))
	})
	c := candidate{magnitude.Get(), place.Get(), b.k.Lane()}
	wins := b.bestHolder(builder.WarpSize, c).Eq(c.holder)
	b.candidates.When(wins).StoreVec(b.k.Warp().Mul(2), c.message()...)
	b.candidateRows.When(wins).Store(b.k.Warp(), bestRow)
}

// reduced returns an element less what the first steps take from it. Column warps
// and row warps round alike, so a row that equals a pivot's cancels as in LAPACK.
func (b *band) reduced(row, col, steps builder.Value) builder.Value {
	const unroll = 8
	sum := b.k.Var(b.t, b.store.At(row, col).Load(0))
	subtract := func(first builder.Value, count int) {
		l, u := b.store.From(row, first), b.upper.From(first, col)
		for i := range count {
			sum.Set(l.At(0, i).Load(0).MulSub(u.At(i, 0).Load(0), sum))
		}
	}
	done := steps.And(-unroll)
	b.k.For(0, done, unroll, func(first builder.Value) { subtract(first, unroll) })
	for count := unroll / 2; count > 0; count /= 2 {
		b.k.If(steps.And(count).Ne(0), func() { subtract(steps.And(-2*count), count) })
	}
	return sum.Get()
}

func (b *band) prepareColumn(step builder.Value) {
	b.k.Comment("Column warps: take the earlier steps from the next column.")
	next := step.Add(1)
	b.k.For(b.k.ThreadID(), next.Lt(b.cols).Select(b.height, 0), columnThreads, func(row builder.Value) {
		b.store.At(row, b.cols).Store(0, b.reduced(row, next, step))
	})
}

// finishColumn goes through finished rows too: what it leaves right of their diagonal is not used.
func (b *band) finishColumn(step builder.Value) {
	b.k.Comment("Column warps: scale this column, and finish and search the next.")
	next := step.Add(1)
	hasNext := next.Lt(b.cols)
	var prepared []builder.Value
	if !b.t.IsComplex() {
		prepared = b.pivotDivisor.LoadVec(0, 2)
	}
	pivotPlace, pivot, beside := b.pivotPlace.Load(0), b.upper.At(step, step).Load(0), b.upper.At(step, next).When(hasNext).Load(0)
	divide := func(element builder.Value) builder.Value {
		return divisor{prepared[0], prepared[1]}.multiplier(element, pivot)
	}
	if b.t.IsComplex() {
		divide = ieee.NewDivisor(b.k, pivot).Divide
	}
	b.propose(func(row builder.Value) (_, _ builder.Value) {
		place := kernels.Swapped(b.places.Load(row), pivotPlace, step)
		multiplier := divide(b.store.At(row, step).Load(0))
		element := multiplier.MulSub(beside, b.store.At(row, b.cols).Load(0))
		b.places.Store(row, place)
		b.store.At(row, step).Store(0, multiplier)
		b.store.At(row, next).Store(0, element) // after the last column, this is the sum's own cell
		return element, place.Gt(step).Select(place, noPlace)
	})
}

// awaitProposals gives lane i the candidate of column warp i, and every lane the number of the best warp.
func (b *band) awaitProposals() (c candidate, best builder.Value) {
	from := b.k.Lane().Min(columnWarps - 1)
	message := b.candidates.At(from.Mul(2))
	b.k.NamedBarrier(proposed, bandThreads)
	c = b.fromMessage(message.LoadVec(0, 2), from)
	return c, b.bestHolder(kernels.CeilPow2(columnWarps), c)
}

func (b *band) runRowWarps() {
	b.k.Comment("Row warps: publish the row of the block's candidate.")
	col := b.k.ThreadID().Sub(columnThreads + builder.WarpSize)
	b.k.For(0, b.cols, 1, func(step builder.Value) {
		slot := b.rowSlot(step, b.block).At(col)
		_, best := b.awaitProposals()
		row := b.candidateRows.Load(best)
		b.k.If(col.Ge(step).And(col.Lt(b.cols)), func() {
			mailbox.Publish(slot, b.reduced(row, col, col.Eq(step).Select(0, step))) // the pivot's column is finished
		})
		b.k.NamedBarrier(chosen, bandThreads)
	})
}

// byLane deals the indices below n out to a warp.
func (b *band) byLane(n int) []builder.Value {
	return kernels.Unroll(n/builder.WarpSize, func(i int) builder.Value { return b.k.Lane().Add(i * builder.WarpSize) })
}

func (b *band) runExchangeWarp(out pivots) {
	b.k.Comment("Exchange warp: publish the block's candidate, and choose the pivot from all blocks'.")
	blocks, own, all := b.byLane(maxBands), b.k.PtrVar(b.candidateSlot(0, b.block)), b.k.PtrVar(b.candidateSlot(0, b.k.Lane()))
	b.k.For(0, b.cols, 1, func(step builder.Value) {
		proposal, best := b.awaitProposals()
		mailbox.PublishVec(own.Get().When(b.k.Lane().Eq(best)), proposal.message()...)
		messages := mailbox.AwaitAsWarp(b.k, 2, kernels.Unroll(len(blocks), func(i int) builder.Ptr {
			return all.Get().At(2 * i * builder.WarpSize).When(blocks[i].Lt(b.blocks))
		})...)
		place, holds := b.fetchPivot(step, kernels.Unroll(len(blocks), func(i int) candidate {
			c := b.fromMessage(messages[2*i:], blocks[i])
			c.place = blocks[i].Lt(b.blocks).Select(c.place, noPlace)
			return c
		}))
		b.k.NamedBarrier(chosen, bandThreads)
		out.record(holds.And(b.block.Eq(0)), step, place)
		own.Advance(b.blocks.Mul(2))
		all.Advance(b.blocks.Mul(2))
	})
}

// fetchPivot puts what the column warps need of the best candidate in shared memory.
// It returns the pivot's place in the one lane that holds it.
func (b *band) fetchPivot(step builder.Value, candidates []candidate) (place builder.Value, holds builder.Pred) {
	winner, cols := b.bestHolder(maxBands, candidates...), b.byLane(b.maxWidth)
	b.k.Comment("Fetch the pivot's row, and meanwhile invert the pivot.")
	slots := kernels.Unroll(len(cols), func(i int) builder.Ptr { return b.rowSlot(step, winner).At(cols[i].Max(step).Min(b.cols.Sub(1))) })
	awaitRow := mailbox.Request(b.k, 1, slots...)

	pivot := heldBy(winner, candidates)
	holds = pivot.holder.Eq(winner)
	if !b.t.IsComplex() { // The reciprocal of a complex pivot takes more than its magnitude.
		by := newDivisor(b.k, holds.Select(pivot.magnitude, 0))
		b.pivotDivisor.When(holds).StoreVec(0, by.lift, by.reciprocal)
	}
	b.pivotPlace.When(holds).Store(0, pivot.place)
	for i, element := range awaitRow() {
		b.upper.At(step, cols[i]).Store(0, element)
	}
	return pivot.place, holds
}
