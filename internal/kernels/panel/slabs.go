package panel

import (
	"fmt"
	"math/bits"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// SlabWorkers is the number of rows that a block of [Slabs] works on at a time.
	SlabWorkers = 9 * builder.WarpSize
	// MaxSlabs is the most blocks that can share a panel.
	MaxSlabs = 4 * builder.WarpSize

	workerWarps = SlabWorkers / builder.WarpSize
	envoyWarp   = workerWarps // the two after it are the scribes
	slabThreads = SlabWorkers + 3*builder.WarpSize
)

// Slabs factors a narrow panel of any height. Each block holds a slab of its
// rows, in shared memory if OnChip and otherwise in a workspace.
type Slabs struct {
	DType  ptx.Type
	OnChip bool
}

// Name implements [kernels.Variant].
func (Slabs) Name() string { return "getrf-slabs" }

// MaxSlabWidth returns the most columns that [Slabs] takes. Every block keeps all of U.
func MaxSlabWidth(target ptx.Target) int {
	if target.MaxSharedBytes() < 128<<10 {
		return 32
	}
	return 64
}

// SlabElements returns the size of a slab: its columns, the sums and the places.
func SlabElements(height, cols int) int { return (height | 1) * (cols + 2) }

// SlabRoom returns how many elements of shared memory are left for a slab.
func SlabRoom(t ptx.Type, target ptx.Target) int {
	const smallArrays = 1 << 10
	return (target.MaxSharedBytes()-smallArrays)/t.Size() - MaxSlabWidth(target)*MaxSlabWidth(target)
}

// SlabMailboxBytes returns the size of one member's mailbox.
func SlabMailboxBytes(t ptx.Type, target ptx.Target, blocks int) int {
	width := MaxSlabWidth(target)
	return (2 + width*blocks*(2+width)) * t.Size()
}

// slab writes a block's part in Crout's elimination, in which a column is not
// touched until its turn. A step has two halves, with a barrier after each.
//
// First the workers, a thread a row, scale the last column, finish this one and
// put up a candidate a warp. Then three things happen at once. The envoy, one
// warp, publishes the block's best candidate, waits for all the others and
// fetches the winner's row. The scribes, a thread a column, work out the row of
// U that the block's candidate would give, and publish it. The workers take all
// earlier steps from the next column. So the arithmetic hides behind the exchange.
//
// The launch is cooperative, as every block waits for every other. Each step has
// slots of its own. No block writes to a until all have loaded their slabs.
type slab struct {
	warp
	panel
	t                ptx.Type
	maxWidth         int
	block, blocks    builder.Value
	firstRow, height builder.Value // of this slab

	store  kernels.View // the slab by columns, and after them a column of sums
	places builder.Ptr
	upper  kernels.View // the rows of U so far

	candidates, candidateRows builder.Ptr // of the worker warps
	pivotPlace, pivotDivisor  builder.Ptr

	counter, ballots, offers builder.Ptr // in the mailbox
}

// Write implements [kernels.Variant].
func (v Slabs) Write(k *builder.Kernel, target ptx.Target) {
	t, width := v.DType, MaxSlabWidth(target)
	k.Doc(fmt.Sprintf("Factors a panel of at most %d columns with partial pivoting.", width),
		fmt.Sprintf("ceil(rows / height) x batch x 1 blocks, at most %d along x, launched cooperatively", MaxSlabs))
	k.RequireThreads(slabThreads)
	p, out, member := declarePanel(k, t), declarePivots(k), k.BlockID(builder.Y)
	p.a = p.a.Member(member)
	heightDoc := []string{"rows of a slab, which takes (height | 1) * (cols + 2) elements"}
	if v.OnChip {
		heightDoc = append(heightDoc, "of dynamic shared memory")
	}
	height := k.Param("height", ptx.S32, heightDoc...)
	s := slab{
		warp: warp{k, target}, panel: p, t: t, maxWidth: width,
		block: k.BlockID(builder.X), blocks: k.GridSize(builder.X),
		upper:         kernels.View{First: k.Shared("upper", t, width*width), Row: width, Col: 1},
		candidates:    k.Shared("candidates", keyType(t), 2*workerWarps),
		candidateRows: k.Shared("candidate_rows", ptx.S32, workerWarps),
		pivotPlace:    k.Shared("pivot_place", ptx.S32, 1),
		pivotDivisor:  k.Shared("pivot_divisor", t, 2),
	}
	s.firstRow = s.block.Mul(height)
	s.height = p.rows.Sub(s.firstRow).Min(height)
	s.declareMailbox(member)
	s.declareStore(v.OnChip, member, height.Or(1))

	s.load()
	s.factor(out.member(member))
	s.storeFactors()
	s.emptyMailbox()
}

func (s *slab) declareMailbox(member builder.Value) {
	slots := s.maxWidth * (2 + s.maxWidth)
	box := s.Ptr("mailbox", s.t, fmt.Sprintf("batch * (2 + %d * blocks along x) elements, 16-byte aligned,", slots), "every byte 0xFF. The kernel leaves them so.")
	s.counter = box.Offset(member, s.blocks.MulAdd(slots, 2))
	s.ballots = s.counter.At(2).As(keyType(s.t))
	s.offers = s.counter.At(s.blocks.MulAdd(2*s.maxWidth, 2))
}

// declareStore takes an odd pitch, so that a row's elements are in different banks.
func (s *slab) declareStore(onChip bool, member, pitch builder.Value) {
	s.store = kernels.View{Row: 1, Col: pitch}
	if onChip {
		s.store.First = s.DynamicShared("slab", s.t)
	} else {
		s.store.First = s.Ptr("work", s.t, "room for every block's slab").Offset(member.MulAdd(s.blocks, s.block).Mul(s.cols.Add(2)), pitch)
	}
	s.places = s.store.At(0, s.cols.Add(1)).As(ptx.S32)
}

// ballot is where a block publishes its candidate of a step, and offer that candidate's row of U.
func (s *slab) ballot(step, block builder.Value) builder.Ptr {
	return s.ballots.At(step.MulAdd(s.blocks, block).Mul(2))
}

func (s *slab) offer(step, block builder.Value) builder.Ptr {
	return s.offers.At(step.MulAdd(s.blocks, block).Mul(s.maxWidth))
}

// copyElements has all threads go through the slab with neighbours along a row, several loads at a time.
func (s *slab) copyElements(load func(row, col builder.Value, exists builder.Pred) (builder.Value, builder.Ptr)) {
	const unroll = 8
	colBits := s.cols.Sub(1).LeadingZeros().Neg().Add(32)
	first, stride := s.ThreadID().Shr(colBits), s.Const(ptx.S32, slabThreads).Shr(colBits)
	col := s.ThreadID().Sub(first.Shl(colBits))
	s.For(first, s.height, stride.Mul(unroll), func(base builder.Value) {
		var values [unroll]builder.Value
		var homes [unroll]builder.Ptr
		for i := range unroll {
			row := stride.MulAdd(i, base)
			exists := row.Lt(s.height).And(col.Lt(s.cols))
			values[i], homes[i] = load(row, col, exists)
			homes[i] = homes[i].When(exists)
		}
		for i, home := range homes {
			home.Store(0, values[i])
		}
	})
}

func (s *slab) load() {
	s.Comment("Load the slab.")
	s.copyElements(func(row, col builder.Value, exists builder.Pred) (builder.Value, builder.Ptr) {
		return s.a.At(s.firstRow.Add(row), col).When(exists).Load(0), s.store.At(row, col)
	})
	s.Barrier()
}

func (s *slab) storeFactors() {
	s.Comment("Store each row at its place.")
	s.copyElements(func(row, col builder.Value, exists builder.Pred) (builder.Value, builder.Ptr) {
		place := s.places.When(exists).Load(row)
		inU := place.Le(col)
		fromU, fromL := s.upper.At(place, col).When(exists.And(inU)).Load(0), s.store.At(row, col).When(exists).Load(0)
		return inU.Select(fromU, fromL), s.a.At(place, col)
	})
}

func (s *slab) factor(out pivots) {
	role := s.Warp().Shuffle(0, builder.WarpSize) // shows that the branches are uniform
	isWorker := role.Lt(workerWarps)
	s.If(isWorker, func() {
		s.nominate(func(row builder.Value) candidate {
			place := s.firstRow.Add(row)
			s.places.Store(row, place)
			return newCandidate(s.store.At(row, 0).Load(0), place, row, place.Ge(0))
		})
	})
	s.Barrier()
	s.For(0, s.cols, 1, func(step builder.Value) {
		s.IfElse(isWorker, func() { s.prepareColumn(step) }, func() {
			c, wins := s.bestOfBlock()
			s.IfElse(role.Eq(envoyWarp), func() {
				mailbox.PublishVec(s.ballot(step, s.block).When(wins), c.message()...)
				s.fetchPivot(step, out)
			}, func() { s.offerRow(step, s.max(wins.Select(c.home, 0))) })
		})
		s.Barrier()
		s.If(isWorker, func() { s.finishColumn(step) })
		s.Barrier()
	})
}

// nominate has each worker warp put up the best of the candidates that its rows give.
func (s *slab) nominate(visit func(row builder.Value) candidate) {
	key, place, home := s.Var(keyType(s.t), withdrawn), s.Var(ptx.S32, 0), s.Var(ptx.S32, 0)
	best := func() candidate { return candidate{key.Get(), place.Get(), home.Get()} }
	s.For(s.ThreadID(), s.height, SlabWorkers, func(row builder.Value) {
		c := better(visit(row), best())
		key.Set(c.key)
		place.Set(c.place)
		home.Set(c.home)
	})
	wins := s.wins(best())
	s.candidates.When(wins).StoreVec(s.Warp().Mul(2), best().message()...)
	s.candidateRows.When(wins).Store(s.Warp(), home)
}

// bestOfBlock gives each lane one of the worker warps' candidates, and says which is the best.
func (s *slab) bestOfBlock() (c candidate, wins builder.Pred) {
	s.Comment("Choose the block's candidate.")
	from := s.Lane().Min(workerWarps - 1)
	c = fromMessage(s.candidates.LoadVec(from.Mul(2), 2), s.candidateRows.Load(from))
	c.key = s.Lane().Lt(workerWarps).Select(c.key, withdrawn)
	return c, s.wins(c)
}

// reduced returns an element less what the first steps take from it. Workers
// and scribes round alike, so a row that equals a pivot's cancels as in LAPACK.
func (s *slab) reduced(row, col, steps builder.Value) builder.Value {
	const unroll = 8
	sum := s.Var(s.t, s.store.At(row, col).Load(0))
	subtract := func(first builder.Value, count int) {
		l, u := s.store.From(row, first), s.upper.From(first, col)
		for i := range count {
			sum.Set(l.At(0, i).Load(0).Neg().MulAdd(u.At(i, 0).Load(0), sum))
		}
	}
	done := steps.And(-unroll)
	s.For(0, done, unroll, func(first builder.Value) { subtract(first, unroll) })
	for count := unroll / 2; count > 0; count /= 2 {
		s.If(steps.And(count).Ne(0), func() { subtract(steps.And(-2*count), count) })
	}
	return sum.Get()
}

func (s *slab) prepareColumn(step builder.Value) {
	s.Comment("Workers: take the earlier steps from the next column.")
	next := step.Add(1)
	s.For(s.ThreadID(), next.Lt(s.cols).Select(s.height, 0), SlabWorkers, func(row builder.Value) {
		s.store.At(row, s.cols).Store(0, s.reduced(row, next, step))
	})
}

func (s *slab) offerRow(step, row builder.Value) {
	s.Comment("Scribes: publish the candidate's row.")
	col := s.ThreadID().Sub(SlabWorkers + builder.WarpSize)
	s.If(col.Ge(step).And(col.Lt(s.cols)), func() {
		element := s.reduced(row, col, col.Eq(step).Select(0, step)) // the pivot's column is finished
		mailbox.Publish(s.offer(step, s.block).At(col), element)
	})
}

// countBallots is bestOfBlock for the candidates of all blocks, once they are published.
func (s *slab) countBallots(step builder.Value) (c candidate, wins builder.Pred) {
	s.Comment("Envoy: choose the pivot from all blocks' candidates.")
	voters := s.byLane(MaxSlabs)
	slots := kernels.Unroll(len(voters), func(i int) builder.Ptr { return s.ballot(step, voters[i]).When(voters[i].Lt(s.blocks)) })
	messages := mailbox.AwaitAsWarp(s.Kernel, 2, slots...)
	c = fold(kernels.Unroll(len(voters), func(i int) candidate {
		c := fromMessage(messages[2*i:], voters[i])
		c.key = voters[i].Lt(s.blocks).Select(c.key, withdrawn)
		return c
	}), better)
	return c, s.wins(c)
}

// byLane deals the indices below n out to a warp.
func (s *slab) byLane(n int) []builder.Value {
	return kernels.Unroll(n/builder.WarpSize, func(i int) builder.Value { return s.Lane().Add(i * builder.WarpSize) })
}

// fetchPivot puts what the workers need of a step's pivot in shared memory.
func (s *slab) fetchPivot(step builder.Value, out pivots) {
	c, wins := s.countBallots(step)
	s.Comment("Fetch the pivot's row, and meanwhile invert the pivot.")
	offer, cols := s.offer(step, s.max(wins.Select(c.home, 0))), s.byLane(s.maxWidth)
	slots := kernels.Unroll(len(cols), func(i int) builder.Ptr { return offer.At(cols[i].Max(step).Min(s.cols.Sub(1))) })
	row := mailbox.NewReader(s.Kernel, s.t, len(slots), 1)
	row.Start(slots...)
	by := newDivisor(s.Kernel, s.t, wins.Select(c.key, 0))
	s.pivotDivisor.When(wins).StoreVec(0, by.lift, by.reciprocal)
	s.pivotPlace.When(wins).Store(0, c.place)
	out.record(wins.And(s.block.Eq(0)), step, c.place)
	for i, element := range row.Finish(nil, slots...) {
		s.upper.At(step, cols[i]).Store(0, element)
	}
}

// finishColumn goes through finished rows too: what it leaves right of their diagonal is not used.
func (s *slab) finishColumn(step builder.Value) {
	s.Comment("Workers: scale this column, and finish and search the next.")
	next := step.Add(1)
	hasNext, divisorParts, pivotPlace := next.Lt(s.cols), s.pivotDivisor.LoadVec(0, 2), s.pivotPlace.Load(0)
	pivot, beside := s.upper.At(step, step).Load(0), s.upper.At(step, next).When(hasNext).Load(0)
	s.nominate(func(row builder.Value) candidate {
		place := afterSwap(s.places.Load(row), step, pivotPlace)
		multiplier := divisor{divisorParts[0], divisorParts[1]}.multiplier(s.store.At(row, step).Load(0), pivot)
		element := multiplier.Neg().MulAdd(beside, s.store.At(row, s.cols).Load(0))
		s.places.Store(row, place)
		s.store.At(row, step).Store(0, multiplier)
		s.store.At(row, next).Store(0, element) // after the last column, this is the sum's own cell
		return newCandidate(element, place, row, place.Gt(step))
	})
}

// emptyMailbox has each block empty its own slots of all steps but the last: every
// block has voted in the last, so it has read the others. The last to leave does the rest.
func (s *slab) emptyMailbox() {
	s.Comment("Empty the mailbox.")
	col, last := s.ThreadID().And(s.maxWidth-1), s.cols.Sub(1)
	first, stride := s.ThreadID().Shr(bits.Len(uint(s.maxWidth))-1), slabThreads/s.maxWidth
	empty := func(step, block builder.Value) {
		mailbox.Empty(s.offer(step, block).At(col))
		mailbox.Empty(s.ballot(step, block).At(col).When(col.Lt(2)))
	}
	s.For(first, last, stride, func(step builder.Value) { empty(step, s.block) })
	s.If(mailbox.LastToLeave(s.Kernel, s.counter, s.blocks), func() {
		s.For(first, s.blocks, stride, func(block builder.Value) { empty(last, block) })
	})
}
