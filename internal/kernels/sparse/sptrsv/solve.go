package sptrsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// solveThreads is the number of slots in a block of [Solve].
const solveThreads = 128

// Solve substitutes through all levels in one launch.
//
// A lane owns a slot of one right-hand side. It keeps its record in registers and
// collects the solutions that its entries multiply: by shuffle from its own warp,
// and otherwise by polling global memory, where every slot has a place that is all
// ones until the slot publishes there. The lanes of a row fire together once they have
// everything, whatever the rest of the warp waits for. A row that spans warps publishes
// a partial sum from the last lane of each, and the warp with its home adds them up.
//
// Every wait is for an earlier slot, and blocks take their slots by ticket, so
// what one waits for is running. Most resident blocks are far ahead of the work,
// and their polls would slow the few that matter: they wait at a gate, where one
// warp polls one slot that is due a few levels before theirs.
type Solve struct {
	DType   ptx.Type
	Entries int
}

// Name implements [kernels.Variant].
func (Solve) Name() string { return "sparse-solve" }

// solver is a slot as its lane sees it. The lanes of a warp that share a row are a segment.
type solver struct {
	k                *builder.Kernel
	t                ptx.Type
	published, place builder.Ptr   // the places of this right-hand side, and the slot's own
	warpStart        builder.Value // the slot of lane 0

	links, coefficients  []builder.Value
	diagonal, reciprocal builder.Value

	segment     builder.Value // a bit for each lane of the warp with the same row
	needs       builder.Value // a bit for each lane that the segment links to
	rank        builder.Value // in the segment
	hasSegments builder.Pred  // of more than one lane, anywhere in the warp

	factors []builder.Var // the solution at each link, or a blank
	start   builder.Var   // what the lane's sum starts from: b at a home, and the row's earlier pieces in lane 0
	result  builder.Var   // once the lane has fired
	pending builder.Var   // a bit for each lane that has not
}

// GateCount returns how many gates [Gates] is to choose: one for each block that solves for a right-hand side.
func GateCount(slots int) int { return kernels.CeilDiv(slots, solveThreads) }

// Write implements [kernels.Variant].
func (v Solve) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Solves a sparse triangular system in place for every column of every member of b.", "ceil(slots / 128) * systems x 1 x 1 blocks")
	k.RequireThreads(solveThreads)
	slots := k.Param("slots", ptx.S32, "number of slots, a multiple of 32")
	systems, cols := k.Param("systems", ptx.U32, "number of right-hand sides: members times cols"), k.Param("cols", ptx.U32, "columns of b")
	links, coefficients := k.Ptr("links", ptx.S32, linksDoc), k.Ptr("coefficients", v.DType, coefficientsDoc)
	pieces, gates := k.Ptr("pieces", ptx.S32, piecesDoc), k.Ptr("gates", ptx.S32, gatesDoc)
	b := tile.DeclareView(k, "b", v.DType, "the right-hand sides on entry, and the solutions on return")
	places := k.Ptr("boards", ptx.S32, "room for systems * slots elements of b's type, every byte 0xFF on entry").As(v.DType)

	k.Comment("Take the next block of slots, going through the right-hand sides first.")
	ticket := mailbox.Ticket(k, mailbox.DeclareTicket(k)).Bitcast(ptx.U32)
	block, system := ticket.Div(systems).Bitcast(ptx.S32), ticket.Rem(systems)
	slot := block.MulAdd(solveThreads, k.ThreadID())
	k.ReturnIf(k.Any(slot.Ge(slots)))
	published := places.Offset(system.Bitcast(ptx.S32), slots).Ordered(ptx.Relaxed, ptx.GPU)
	s := solver{k: k, t: v.DType, published: published, place: published.At(slot), warpStart: slot.And(-warpSize)}

	k.Comment("Fetch all that does not depend on other rows.")
	gate, earlier := gates.Load(block), pieces.Load(slot.Shr(kernels.WarpBits))
	row := s.loadRecord(links, coefficients, slot, v.Entries)
	x := b.Member(system.Div(cols)).At(row, system.Rem(cols)).When(row.Ge(0))
	s.start, s.result, s.pending = k.Var(s.t, x.Load(0)), k.Var(s.t, 0), k.Var(ptx.U32, allLanes)
	s.findSegment(row)
	carry := s.newCarry(earlier)

	k.Comment("Wait at the gate.")
	k.If(k.Any(k.ThreadID().Eq(0).And(gate.Ne(none))), func() { mailbox.AwaitAsWarp(k, 1, s.published.At(gate)) })
	k.Barrier()

	k.If(k.All(s.needs.Eq(0).And(s.hasSegments.Not()).And(earlier.Eq(0))), s.substituteSingly)
	k.If(s.pending.Get().Ne(0), func() { s.substitute(carry) })
	x.Store(0, s.result)
}

// substitute polls and fires until every lane of the warp has its result.
func (s *solver) substitute(earlier carry) {
	s.k.Loop(func() {
		s.poll()
		earlier.poll()
		s.fireAll(s.isSupplied(earlier.isAwaited()))
		s.k.BreakIf(s.pending.Get().Eq(0))
	})
}

// substituteSingly is a quicker loop for a warp of whole rows that need nothing of one
// another. A blank makes the result NaN, so no lane has to ask whether it may post.
// Rows that are NaN in the end stay pending.
func (s *solver) substituteSingly() {
	k := s.k
	waiting := k.Var(ptx.S32, 1)
	k.Loop(func() {
		s.poll()
		s.result.Set(s.quotient(s.laneSum()))
		s.place.When(s.result.Get().IsNaN().Not().And(waiting.Get().Ne(0))).Store(0, s.result)
		owed := kernels.Fold(kernels.Unroll(len(s.factors), s.isOwed), builder.Pred.Or)
		k.BreakIf(k.All(owed.Not()))
		waiting.Set(owed.Select(1, 0))
	})
	s.pending.Set(k.Ballot(s.result.Get().IsNaN()))
}

// loadRecord returns the slot's row.
func (s *solver) loadRecord(links, coefficients builder.Ptr, slot builder.Value, entries int) builder.Value {
	load := func(records builder.Ptr) []builder.Value {
		own := record(records, slot, s.k.Const(ptx.S32, entries)).Cached(ptx.CacheStreaming)
		return kernels.Unroll(entries+1, func(e int) builder.Value { return own.Load(e * warpSize) })
	}
	allLinks, allCoefficients := load(links), load(coefficients)
	s.links, s.coefficients, s.diagonal = allLinks[:entries], allCoefficients[:entries], allCoefficients[entries]
	s.reciprocal = s.diagonal.Recip()
	s.factors = kernels.Unroll(entries, func(e int) builder.Var {
		return s.k.Var(s.t, s.links[e].Eq(none).Select(0, mailbox.Blank(s.k, s.t)))
	})
	return allLinks[entries]
}

// findSegment finds the lanes that share the row, and the lanes that they need.
func (s *solver) findSegment(row builder.Value) {
	lane := s.k.Lane()
	ends := s.k.Ballot(row.Ne(none).Or(lane.Eq(warpSize - 1)))
	first := ends.And(laneBit(s.k, lane).Sub(1)).LeadingZeros().Neg().Add(warpSize)
	last := ends.Shr(lane).TrailingZeros().Add(lane)
	s.segment = laneBit(s.k, last).Shl(1).Sub(laneBit(s.k, first))
	s.rank, s.hasSegments = lane.Sub(first), ends.Ne(allLanes)

	needs := s.k.Const(ptx.U32, 0)
	for _, link := range s.links {
		needs = needs.Or(link.Ge(s.warpStart).Select(laneBit(s.k, link.And(warpSize-1)), 0))
	}
	s.needs = s.segmentedScan(needs, func(a, b builder.Value) builder.Value { return a.Or(b) }).Shuffle(last, warpSize)
}

// segmentedScan combines v over the lane and those before it in its segment.
func (s *solver) segmentedScan(v builder.Value, combine kernels.Combiner) builder.Value {
	total := s.k.Var(v.Type(), v)
	s.k.If(s.hasSegments, func() {
		distance := s.k.Var(ptx.S32, 1)
		s.k.Loop(func() {
			own := total.Get()
			total.Set(s.rank.Ge(distance).Select(combine(own.ShuffleUp(distance, warpSize), own), own))
			distance.Set(distance.Get().Shl(1))
			s.k.BreakIf(s.k.All(s.rank.Lt(distance)))
		})
	})
	return total.Get()
}

func (s *solver) isOwed(e int) builder.Pred {
	return s.links[e].Lt(s.warpStart).And(mailbox.IsPublished(s.factors[e].Get()).Not())
}

func (s *solver) poll() {
	s.k.Comment("Poll for the solutions that other warps owe.")
	for e, factor := range s.factors {
		factor.Set(s.published.When(s.isOwed(e)).LoadOr(s.links[e], factor))
	}
}

// isSupplied returns whether no lane of the segment is held, or owed anything by another warp.
func (s *solver) isSupplied(held builder.Pred) builder.Pred {
	for e := range s.factors {
		held = held.Or(s.isOwed(e))
	}
	return s.k.Ballot(held).And(s.segment).Eq(0)
}

// fireAll fires supplied segments for as long as there is one whose needs in the warp
// have fired. Who is next follows from masks alone, beside the arithmetic.
func (s *solver) fireAll(supplied builder.Pred) {
	self := laneBit(s.k, s.k.Lane())
	ready := func() builder.Value { return s.k.Ballot(supplied.And(s.pending.Get().And(s.needs.Or(self)).Eq(self))) }
	next := s.k.Var(ptx.U32, ready())
	s.k.While(func() builder.Pred { return next.Get().Ne(0) }, func() {
		sum, firing := s.sum(), next.Get()
		s.pending.Set(s.pending.Get().Xor(firing))
		next.Set(ready())
		s.divide(sum, firing.And(self).Ne(0), s.pending.Get().And(self).Eq(0))
	})
}

// sum returns b less the row's products, at its home. Lanes that have fired get
// the same bits again; those that have not get something that nobody uses.
func (s *solver) sum() builder.Value {
	s.k.Comment("Sum the lane's entries, and then the lanes of each segment.")
	return s.segmentedScan(s.laneSum(), tile.Add)
}

func (s *solver) laneSum() builder.Value {
	sum := s.start.Get()
	for e, factor := range s.factors {
		sum = s.coefficients[e].Neg().MulAdd(factor, sum)
	}
	return sum
}

func (s *solver) quotient(sum builder.Value) builder.Value {
	s.k.Comment("Divide by correcting a product with the reciprocal. Whatever overflows there ends as NaN, and is redone.")
	return ieee.Quotient(sum, s.diagonal, s.reciprocal)
}

// divide finishes the result, and passes it on. All but a home divide by 1.
func (s *solver) divide(sum builder.Value, fires, hasFired builder.Pred) {
	quotient := s.quotient(sum)
	failed := quotient.IsNaN()
	s.pass(quotient, fires.And(failed.Not()))
	s.k.If(s.k.Any(hasFired.And(failed)), func() {
		exact := mailbox.Sendable(sum.Div(s.diagonal))
		s.pass(failed.Select(exact, quotient), fires.And(failed))
	})
}

// pass gives the result to the lanes that link to it, and where post holds, publishes it.
func (s *solver) pass(result builder.Value, post builder.Pred) {
	s.place.When(post).Store(0, result)
	s.result.Set(result)
	for e, factor := range s.factors {
		factor.Set(s.links[e].Ge(s.warpStart).Select(result.Shuffle(s.links[e].And(warpSize-1), warpSize), factor))
	}
}
