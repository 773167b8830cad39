package sptrsv

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// SlotsPerGate is the number of slots in a block of [Solve].
const SlotsPerGate = 128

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
	width            int           // columns of a lane
	published, place builder.Ptr   // the places of this right-hand side, and the slot's own
	warpStart        builder.Value // the slot of lane 0

	links, coefficients  []builder.Value
	diagonal, reciprocal builder.Value

	segment     builder.Value // a bit for each lane of the warp with the same row
	needs       builder.Value // a bit for each lane that the segment links to
	rank        builder.Value // in the segment
	hasSegments builder.Pred  // of more than one lane, anywhere in the warp

	factors []columns   // the solution at each link, or a blank
	start   columns     // what the lane's sum starts from: b at a home, and the row's earlier pieces in lane 0
	result  columns     // once the lane has fired
	pending builder.Var // a bit for each lane that has not
}

// GateCount returns how many gates [Gates] is to choose: one for each block that solves for a right-hand side.
func GateCount(slots int) int { return kernels.CeilDiv(slots, SlotsPerGate) }

// Write implements [kernels.Variant].
func (v Solve) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(solveSummary, solveGrid)
	store := writeSolve(k, class, solveShape{v.DType, v.Entries, 1})
	store()
}

type solveShape struct {
	t              ptx.Type
	entries, width int
}

// occupancies has the blocks for a multiprocessor where the compiler would spill to fit one more.
var occupancies = map[solveShape]int{{ptx.C64, 3, 1}: 7, {ptx.C128, 6, 1}: 3, {ptx.F32, 8, 4}: 4}

const (
	solveSummary = "Solves a sparse triangular system in place for every column of every member of b."
	solveGrid    = "ceil(slots / 128) * systems x 1 x 1 blocks"
)

// writeSolve writes the substitution, and returns how to store its solution in b.
func writeSolve(k *builder.Kernel, class ptx.Class, shape solveShape) (store func()) {
	t, entries, width := shape.t, shape.entries, shape.width
	systemCount, placeCount := "members times cols", "systems * slots" // for the arguments' documentation
	if width > 1 {
		systemCount, placeCount = fmt.Sprintf("members times ceil(cols / %d)", width), fmt.Sprintf("%d * systems * slots", width)
	}
	k.RequireThreads(SlotsPerGate)
	if blocks, ok := occupancies[shape]; ok {
		k.FitBlocks(blocks)
	}
	slots := k.Param("slots", ptx.S32, "number of slots, a multiple of 32")
	systems, cols := k.Param("systems", ptx.U32, "number of right-hand sides: "+systemCount), k.Param("cols", ptx.U32, "columns of b")
	links, coefficients := k.Ptr("links", ptx.S32, linksDoc), k.Ptr("coefficients", t, coefficientsDoc)
	pieces, gates := k.Ptr("pieces", ptx.S32, piecesDoc), k.Ptr("gates", ptx.S32, gatesDoc)
	b := tile.DeclareView(k, "b", t, "the right-hand sides on entry, and the solutions on return")
	places := k.Ptr("places", ptx.S32, "room for "+placeCount+" elements of b's type, every byte 0xFF on entry").As(t)

	k.Comment("Take the next block of slots, going through the right-hand sides first.")
	ticket := mailbox.Ticket(k, mailbox.DeclareTicket(k)).Bitcast(ptx.U32)
	block, system := ticket.Div(systems).Bitcast(ptx.S32), ticket.Rem(systems)
	slot := block.MulAdd(SlotsPerGate, k.ThreadID())
	k.ReturnIf(k.Any(slot.Ge(slots)))
	published := places.Offset(system.Bitcast(ptx.S32).Mul(width), slots).Ordered(ptx.Relaxed, ptx.GPU)
	s := solver{k: k, t: t, width: width, published: published, place: published.Offset(slot, width), warpStart: slot.And(-warpSize)}

	k.Comment("Fetch all that does not depend on other rows.")
	gate, earlier := gates.Load(block), pieces.Load(slot.Shr(kernels.WarpBits))
	row := s.loadRecord(links, coefficients, slot, entries)
	store = s.loadRow(class, b, system, cols, row)
	s.result, s.pending = kernels.Filled(k, t, width, 0), k.Var(ptx.U32, allLanes)
	s.findSegment(row)
	carry := s.newCarry(earlier)

	k.Comment("Wait at the gate.")
	k.If(k.Any(k.ThreadID().Eq(0).And(gate.Ne(none))), func() { mailbox.AwaitAsWarp(k, 1, s.published.Offset(gate, width)) })
	k.Barrier()

	k.If(k.All(s.needs.Eq(0).And(s.hasSegments.Not()).And(earlier.Eq(0))), s.substituteSingly)
	k.If(s.pending.Get().Ne(0), func() { s.substitute(carry) })
	return store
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
// Rows whose quotient fails in the end stay pending.
func (s *solver) substituteSingly() {
	k := s.k
	waiting := k.Var(ptx.S32, 1)
	k.Loop(func() {
		s.poll()
		results := s.quotient(s.laneSum())
		kernels.Set(s.result, results)
		s.publish(results, hasFailed(results...).Not().And(waiting.Get().Ne(0)))
		owed := kernels.Fold(kernels.Unroll(len(s.factors), s.isOwed), builder.Pred.Or)
		k.BreakIf(k.All(owed.Not()))
		waiting.Set(owed.Select(1, 0))
	})
	s.pending.Set(k.Ballot(hasFailed(kernels.Get(s.result)...)))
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
	s.factors = kernels.Unroll(entries, func(e int) columns {
		return kernels.Filled(s.k, s.t, s.width, s.links[e].Eq(none).Select(0, mailbox.Blank(s.k, s.t)))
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
	s.needs = s.segmentedScan([]builder.Value{needs}, func(a, b builder.Value) builder.Value { return a.Or(b) })[0].Shuffle(last, warpSize)
}

// segmentedScan combines each value over the lane and those before it in its segment.
func (s *solver) segmentedScan(values []builder.Value, combine kernels.Combiner) []builder.Value {
	totals := kernels.Vars(s.k, values)
	s.k.If(s.hasSegments, func() {
		distance := s.k.Var(ptx.S32, 1)
		s.k.Loop(func() {
			for _, total := range totals {
				own := total.Get()
				total.Set(s.rank.Ge(distance).Select(combine(own.ShuffleUp(distance, warpSize), own), own))
			}
			distance.Set(distance.Get().Shl(1))
			s.k.BreakIf(s.k.All(s.rank.Lt(distance)))
		})
	})
	return kernels.Get(totals)
}

func (s *solver) isOwed(e int) builder.Pred {
	return s.links[e].Lt(s.warpStart).And(s.factors[e].arePublished().Not())
}

func (s *solver) poll() {
	s.k.Comment("Poll for the solutions that other warps owe.")
	for e, factor := range s.factors {
		s.fetch(factor, s.links[e], s.isOwed(e))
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
func (s *solver) sum() []builder.Value {
	s.k.Comment("Sum the lane's entries, and then the lanes of each segment.")
	return s.segmentedScan(s.laneSum(), tile.Add)
}

func (s *solver) laneSum() []builder.Value {
	sums := kernels.Get(s.start)
	for e, factor := range s.factors {
		for c := range sums {
			sums[c] = s.coefficients[e].Neg().MulAdd(factor[c], sums[c])
		}
	}
	return sums
}

func (s *solver) quotient(sums []builder.Value) []builder.Value {
	s.k.Comment("Divide by correcting a product with the reciprocal. Whatever overflows there fails, and is redone.")
	return kernels.Unroll(s.width, func(c int) builder.Value { return ieee.Quotient(sums[c], s.diagonal, s.reciprocal) })
}

// hasFailed returns whether any of the quotients may be wrong. An overflow ends as NaN in a real one, but not always in a complex one.
func hasFailed(quotients ...builder.Value) builder.Pred {
	if quotients[0].Type().IsComplex() {
		return ieee.AllFinite(quotients).Not()
	}
	return kernels.Fold(kernels.Unroll(len(quotients), func(c int) builder.Pred { return quotients[c].IsNaN() }), builder.Pred.Or)
}

// divide finishes the result, and passes it on. All but a home divide by 1.
func (s *solver) divide(sums []builder.Value, fires, hasFired builder.Pred) {
	quotients := s.quotient(sums)
	failed := hasFailed(quotients...)
	s.pass(quotients, fires.And(failed.Not()))
	s.k.If(s.k.Any(hasFired.And(failed)), func() {
		s.pass(kernels.Unroll(s.width, func(c int) builder.Value {
			return hasFailed(quotients[c]).Select(mailbox.Sendable(sums[c].Div(s.diagonal)), quotients[c])
		}), fires.And(failed))
	})
}

// pass gives the results to the lanes that link to them, and where post holds, publishes them.
func (s *solver) pass(results []builder.Value, post builder.Pred) {
	s.publish(results, post)
	kernels.Set(s.result, results)
	for e, factor := range s.factors {
		for c, result := range results {
			factor[c].Set(s.links[e].Ge(s.warpStart).Select(result.Shuffle(s.links[e].And(warpSize-1), warpSize), factor[c]))
		}
	}
}
