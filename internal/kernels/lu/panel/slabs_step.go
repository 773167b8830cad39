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
	nominated = 1 + iota // the workers have put up their candidates
	elected              // the pivot is in shared memory, and the scribes have read the slab
)

func (s *slab) factor(out pivots) {
	role := s.k.Warp().Uniform()
	s.k.If(role.Lt(workerWarps), s.runWorkers)
	s.k.If(role.Eq(envoyWarp), func() { s.runEnvoy(out) })
	s.k.If(role.Gt(envoyWarp), s.runScribes)
	s.k.Barrier()
}

func (s *slab) runWorkers() {
	s.k.Comment("Workers: search the first column.")
	s.nominate(func(row builder.Value) candidate {
		place := s.firstRow.Add(row)
		s.places.Store(row, place)
		return newCandidate(s.store.At(row, 0).Load(0), place, row, place.Ge(0))
	})
	s.k.For(0, s.cols, 1, func(step builder.Value) {
		s.k.NamedBarrier(nominated, slabThreads)
		s.prepareColumn(step)
		s.k.NamedBarrier(elected, slabThreads)
		s.finishColumn(step)
	})
}

// nominate has each worker warp put up the best of the candidates that its rows give.
func (s *slab) nominate(visit func(row builder.Value) candidate) {
	key, place, home := s.k.Var(ieee.BitsType(s.t), withdrawn), s.k.Var(ptx.S32, 0), s.k.Var(ptx.S32, s.k.ThreadID())
	best := func() candidate { return candidate{key.Get(), place.Get(), home.Get()} }
	s.k.For(s.k.ThreadID(), s.height, slabWorkers, func(row builder.Value) {
		c := better(visit(row), best())
		key.Set(c.key)
		place.Set(c.place)
		home.Set(c.home)
	})
	wins := s.winner(best()).Eq(home)
	s.candidates.When(wins).StoreVec(s.k.Warp().Mul(2), best().message()...)
	s.candidateRows.When(wins).Store(s.k.Warp(), home)
}

// reduced returns an element less what the first steps take from it. Workers
// and scribes round alike, so a row that equals a pivot's cancels as in LAPACK.
func (s *slab) reduced(row, col, steps builder.Value) builder.Value {
	const unroll = 8
	sum := s.k.Var(s.t, s.store.At(row, col).Load(0))
	subtract := func(first builder.Value, count int) {
		l, u := s.store.From(row, first), s.upper.From(first, col)
		for i := range count {
			sum.Set(l.At(0, i).Load(0).Neg().MulAdd(u.At(i, 0).Load(0), sum))
		}
	}
	done := steps.And(-unroll)
	s.k.For(0, done, unroll, func(first builder.Value) { subtract(first, unroll) })
	for count := unroll / 2; count > 0; count /= 2 {
		s.k.If(steps.And(count).Ne(0), func() { subtract(steps.And(-2*count), count) })
	}
	return sum.Get()
}

func (s *slab) prepareColumn(step builder.Value) {
	s.k.Comment("Workers: take the earlier steps from the next column.")
	next := step.Add(1)
	s.k.For(s.k.ThreadID(), next.Lt(s.cols).Select(s.height, 0), slabWorkers, func(row builder.Value) {
		s.store.At(row, s.cols).Store(0, s.reduced(row, next, step))
	})
}

// finishColumn goes through finished rows too: what it leaves right of their diagonal is not used.
func (s *slab) finishColumn(step builder.Value) {
	s.k.Comment("Workers: scale this column, and finish and search the next.")
	next := step.Add(1)
	hasNext, divisorParts, pivotPlace := next.Lt(s.cols), s.pivotDivisor.LoadVec(0, 2), s.pivotPlace.Load(0)
	pivot, beside := s.upper.At(step, step).Load(0), s.upper.At(step, next).When(hasNext).Load(0)
	s.nominate(func(row builder.Value) candidate {
		place := kernels.Swapped(s.places.Load(row), pivotPlace, step)
		multiplier := divisor{divisorParts[0], divisorParts[1]}.multiplier(s.store.At(row, step).Load(0), pivot)
		element := multiplier.Neg().MulAdd(beside, s.store.At(row, s.cols).Load(0))
		s.places.Store(row, place)
		s.store.At(row, step).Store(0, multiplier)
		s.store.At(row, next).Store(0, element) // after the last column, this is the sum's own cell
		return newCandidate(element, place, row, place.Gt(step))
	})
}

// awaitNominees gives each lane one of the worker warps' candidates, and the row of the best.
func (s *slab) awaitNominees() (c candidate, bestRow builder.Value) {
	from := s.k.Lane().Min(workerWarps - 1)
	message, row := s.candidates.At(from.Mul(2)), s.candidateRows.At(from)
	s.k.NamedBarrier(nominated, slabThreads)
	c = fromMessage(message.LoadVec(0, 2), row.Load(0))
	return c, s.winner(c)
}

func (s *slab) runScribes() {
	s.k.Comment("Scribes: publish the row of the block's candidate.")
	col := s.k.ThreadID().Sub(slabWorkers + builder.WarpSize)
	s.k.For(0, s.cols, 1, func(step builder.Value) {
		slot := s.offer(step, s.block).At(col)
		_, row := s.awaitNominees()
		s.k.If(col.Ge(step).And(col.Lt(s.cols)), func() {
			mailbox.Publish(slot, s.reduced(row, col, col.Eq(step).Select(0, step))) // the pivot's column is finished
		})
		s.k.NamedBarrier(elected, slabThreads)
	})
}

// byLane deals the indices below n out to a warp.
func (s *slab) byLane(n int) []builder.Value {
	return kernels.Unroll(n/builder.WarpSize, func(i int) builder.Value { return s.k.Lane().Add(i * builder.WarpSize) })
}

func (s *slab) runEnvoy(out pivots) {
	s.k.Comment("Envoy: publish the block's candidate, and choose the pivot from all blocks'.")
	voters, own, all := s.byLane(maxSlabs), s.k.PtrVar(s.ballot(0, s.block)), s.k.PtrVar(s.ballot(0, s.k.Lane()))
	s.k.For(0, s.cols, 1, func(step builder.Value) {
		nominee, row := s.awaitNominees()
		mailbox.PublishVec(own.Get().When(nominee.home.Eq(row)), nominee.message()...)
		messages := mailbox.AwaitAsWarp(s.k, 2, kernels.Unroll(len(voters), func(i int) builder.Ptr {
			return all.Get().At(2 * i * builder.WarpSize).When(voters[i].Lt(s.blocks))
		})...)
		place, holds := s.fetchPivot(step, kernels.Unroll(len(voters), func(i int) candidate {
			c := fromMessage(messages[2*i:], voters[i])
			c.key = voters[i].Lt(s.blocks).Select(c.key, withdrawn)
			return c
		}))
		s.k.NamedBarrier(elected, slabThreads)
		out.record(holds.And(s.block.Eq(0)), step, place)
		own.Advance(s.blocks.Mul(2))
		all.Advance(s.blocks.Mul(2))
	})
}

// fetchPivot puts what the workers need of the best candidate in shared memory.
// It returns the pivot's place in the one lane that holds it.
func (s *slab) fetchPivot(step builder.Value, candidates []candidate) (place builder.Value, holds builder.Pred) {
	winner, cols := s.winner(candidates...), s.byLane(s.maxWidth)
	s.k.Comment("Fetch the pivot's row, and meanwhile invert the pivot.")
	slots := kernels.Unroll(len(cols), func(i int) builder.Ptr { return s.offer(step, winner).At(cols[i].Max(step).Min(s.cols.Sub(1))) })
	awaitRow := mailbox.Request(s.k, 1, slots...)

	pivot := kernels.Fold(candidates, func(a, b candidate) candidate { return choose(a.home.Eq(winner), a, b) })
	holds = pivot.home.Eq(winner)
	by := newDivisor(s.k, s.t, holds.Select(pivot.key, 0))
	s.pivotDivisor.When(holds).StoreVec(0, by.lift, by.reciprocal)
	s.pivotPlace.When(holds).Store(0, pivot.place)
	for i, element := range awaitRow() {
		s.upper.At(step, cols[i]).Store(0, element)
	}
	return pivot.place, holds
}
