package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// FactorStrips factors whole matrices in one launch. A block holds a [strip] in
// registers from start to end, and a thread Rows of its rows.
//
// Between blocks the algorithm is left-looking. A block reads the reflectors of the strips to its left
// from A as soon as flags in the mailbox say that they are stored, so a member's strips form a pipeline.
//
// Within a block it is right-looking. The warp that holds column j produces reflector j in shared memory,
// and the warps that hold later columns consume it in a trailing update. A copy group (see [transfer]) whose
// columns are finished leaves that loop, stores them and raises its flags, while the other warps go on.
type FactorStrips struct {
	DType ptx.Type
	Rows  int
}

// Name implements [kernels.Variant].
func (FactorStrips) Name() string { return "geqrf-strips" }

// Write implements [kernels.Variant].
func (v FactorStrips) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Factors each member of a batch as Q R in place, in LAPACK's storage.", stripGrid(v.DType, v.Rows))
	k.LimitRegisters(registerLimits[v])
	f := declareFactorization(declareStrip(k, class, v.DType, v.Rows))

	k.Comment("Load, and scale each column by a power of two, which changes R alone.")
	f.loadStrip(f.a)
	unscale := f.scaleColumns()

	k.Comment("Apply the reflectors of earlier strips as they appear.")
	f.applyEarlierStrips()

	k.Comment("Factor the strip, up to the last column of the warp's copy group.")
	for top := 0; top < f.rows; top += f.band() {
		f.factorBand(top)
	}

	k.Comment("Store R and the reflectors, and tell later strips.")
	f.storeFactors(unscale)
	k.If(f.strips.Gt(1), f.publish)
}

// registerLimits has the variants that fit just under a step in occupancy, which ptxas would otherwise give away.
var registerLimits = map[FactorStrips]int{{ptx.F32, 16}: 80, {ptx.F32, 32}: 128, {ptx.F64, 24}: 168}

// The named barriers. A third would leave room for fewer blocks on a multiprocessor.
const (
	stepBarrier = 1 + iota
	firstGroupBarrier
)

// factorization is a strip that is being factored.
type factorization struct {
	*strip
	a, tau     tile.View
	reflectors builder.Value // of the member: min(m, n)
	// The member's part of the mailbox counts its strips that have ended, and has a flag for each warp of each strip.
	ended, flags builder.Ptr
}

// declareFactorization also gives the block its strip. Tickets count blocks in the order in which they start, and go to the
// first strips of all members, then to the second, and so on. In a long batch a strip so finds those to its left finished.
func declareFactorization(s *strip) *factorization {
	const ticketSlots = mailbox.TicketLineBytes / mailbox.TicketBytes
	k := s.k
	a := tile.DeclareView(k, "a", s.elem, "the matrix; receives R, and the reflectors below it")
	tau := tile.DeclareView(k, "tau", s.elem, "receives the reflectors' min(m, n) factors")
	mail := mailbox.Declare(k, ptx.S32, fmt.Sprintf("(strips > 1) * (%d + batch * (1 + strips * warps)) elements", ticketSlots))

	ticket := k.Var(ptx.S32, k.BlockID(builder.X))
	k.If(s.strips.Gt(1), func() { ticket.Set(mailbox.Ticket(k, mail)) })
	index, member := kernels.DivMod(ticket.Get(), s.batch)
	s.place(index)
	a, tau, reflectors := a.Member(member), tau.Member(member), s.m.Min(s.n)
	ended := mail.At(ticketSlots).Offset(member, s.strips.MulAdd(s.warps(), 1))
	return &factorization{s, a, tau, reflectors, ended, ended.At(1)}
}

// flag returns the slot that is raised once column j is stored: that of its warp, counted back from the member's last.
// An empty slot holds -1, and a raised one 0.
func (f *factorization) flag(j builder.Value) builder.Ptr {
	return f.flags.At(f.strips.MulAdd(f.warps(), j.Sub(f.n).Shr(f.warpBits)))
}

// scaleColumns returns the factors that undo it. Only exponents matter, so it compares top words, which is faster in float64.
func (f *factorization) scaleColumns() (unscale []builder.Value) {
	largest := f.reduceColumns(tile.Max, kernels.Unroll(stripCols, func(c int) builder.Value {
		return ieee.TopWord(ieee.RoughMaxAbs(f.k, rowOf(f.held.T(), c)))
	}))
	return kernels.Unroll(stripCols, func(c int) builder.Value {
		scale, unscale := Scaling(f.k, ieee.FromTopWord(f.k, f.elem.Real(), largest[c]))
		columnOf(f.held, c).Set(columnOf(f.held, c).Scale(scale))
		return unscale
	})
}

// applyEarlierStrips applies the reflectors to the strip's left, a chunk at a time. A thread awaits the flag of each,
// and the first barrier of the fetch holds the block until all have seen theirs. Every wait ends: an
// earlier strip has a lower ticket, so its block has started, and that block waits only for still earlier ones.
func (f *factorization) applyEarlierStrips() {
	k, earlier, zero := f.k, f.start.Min(f.reflectors), f.k.Const(ptx.S32, 0)
	adjoints := stored{a: f.a, tau: f.tau}
	if f.elem.IsComplex() {
		adjoints.conjTau = kernels.ConjugationIf(k, k.Const(ptx.U32, 1))
	}
	k.For(0, earlier, f.chunk, func(from builder.Value) {
		count := f.chunk.Min(earlier.Sub(from))
		k.If(k.ThreadID().Lt(count), func() { mailbox.AwaitCount(k, f.flag(from.Add(k.ThreadID())), zero, zero) })
		f.fetchChunk(adjoints, from, count)
		f.applyChunk(from, count, func(i builder.Value) builder.Value { return i })
	})
	k.Barrier() // all have read the last chunk, so the buffers are free
}

// factorBand takes a step for each of the strip's columns whose diagonal lies in the band that starts at row top of held.
//
// A step has one barrier, between its producer and its consumers. That is enough because reflectors alternate
// in a double buffer: step j+2 writes after the barrier of step j+1, which each consumer reaches only when it has read reflector j.
// The barrier counts the warps from the producer's copy group on, since the groups before that have left the loop.
func (f *factorization) factorBand(top int) {
	k, bandStart := f.k, f.down.Mul(top).Sub(f.padRows)
	bandEnd, groupEnd := f.down.MulAdd(f.band(), bandStart), f.startOf(f.warp.Or(f.copyWarps.Sub(1)).Add(1))
	k.For(bandStart.Max(f.start).Max(0), bandEnd.Min(groupEnd), 1, func(j builder.Value) {
		reflector := f.buffer(j.And(1).Add(f.width()))
		k.If(kernels.InRange(j.Sub(f.warpStart), f.across.Mul(stripCols)), func() { f.produce(reflector, j, top) })
		k.NamedBarrier(stepBarrier, f.groupOf(j).MulSub(builder.WarpSize, k.BlockSize()))
		k.If(j.Add(1).Lt(f.warpEnd()), func() { f.reflect(reflector, top, j) })
	})
}

// produce writes the reflector of the warp's column j, which is (alpha, x) from the diagonal down, to a buffer.
//
// It writes u = (gap, x) with the weight 1/(gap·beta), and not LAPACK's v = (1, x/gap), so that x need
// not wait for the norm. The column stays as it is in the registers. Alpha and
// the squared norm of x go to the column's own buffer, for [factorization.storeFactors].
// The reflector takes the column to (beta, 0), and gap is alpha - beta: see [Reflector].
func (f *factorization) produce(reflector buffer, j builder.Value, top int) {
	k, inWarp := f.k, j.Sub(f.warpStart)
	owns := inWarp.And(f.across.Sub(1)).Eq(f.firstCol) // the other lanes work on their own columns, and write nothing
	last, onDiagonal := f.lastUpTo(f.firstRow, j)
	alpha, ownSquares := k.Var(f.elem, 0), k.Var(f.elem.Real(), 0)
	for c := range stripCols {
		k.If(kernels.InRange(inWarp.Sub(f.across.Mul(c)), f.across), func() {
			x := columnOf(f.held, c).From(top, 0).Convert(f.elem) // a copy
			x.Tile(0, 0, f.band(), 1).Each(func(r, _ builder.Value, element builder.Var) {
				upToDiagonal := last.Ge(r.Add(top))
				alpha.Set(upToDiagonal.Select(element, alpha))
				element.Set(upToDiagonal.Select(0, element))
			})
			ownSquares.Set(kernels.SumOfSquares(rowOf(x.T(), 0), 4))
			x.Store(reflector.when(owns).segment(f.firstRow, top))
		})
	}
	squares := f.reduceColumns(tile.Add, []builder.Value{ownSquares.Get()})[0]
	h, hasAlpha := NewReflector(alpha.Get(), squares), owns.And(onDiagonal)
	f.bufferOf(j).when(hasAlpha).storeSeed(alpha.Get(), squares)
	reflector.segment(f.firstRow, 0).At(last, 0).When(hasAlpha).Store(0, h.Gap)
	reflector.header.When(hasAlpha).Store(0, h.OverGap.Mul(h.OverBeta))
}

// storeFactors has a copy group store its columns in LAPACK's form: R unscaled, and below it x/gap. Other threads
// store a column than held it, so they work out its reflector again from its buffer, and find its scale in the first spacer.
func (f *factorization) storeFactors(unscale []builder.Value) {
	f.unloadStrip()
	for c, factor := range unscale {
		f.bufferOf(f.matrixCol(c)).firstSpacer().When(f.firstRow.Eq(0)).Store(0, factor)
	}
	f.syncGroup()
	t := f.groupTransfer()
	hasReflector := kernels.InRange(t.col, f.reflectors)
	alpha, squares := t.buffer.when(hasReflector).loadSeed()
	factor := t.buffer.firstSpacer().Load(0)
	h := NewReflector(alpha, squares)
	f.copyOut(t, f.a, func(i builder.Value, segment tile.Registers) {
		lastOfR, _ := f.lastUpTo(i, t.col)
		segment.Each(func(r, _ builder.Value, x builder.Var) { x.Set(lastOfR.Ge(r).Select(factor, h.OverGap).Mul(x)) })
	})
	// The diagonal has received alpha. The same thread replaces it, so the two stores are in order.
	storedDiagonal := t.col.Add(f.padRows).And(t.step.Sub(1)).Eq(t.first)
	f.k.If(hasReflector.And(storedDiagonal), func() {
		f.a.At(t.col, t.col).Store(0, h.Beta.Mul(factor))
		f.tau.At(t.col, 0).Store(0, h.Tau)
	})
}

// syncGroup is a barrier for a copy group that has taken its last step. Groups of several warps come one or two to a block.
// The first of two needs a barrier of its own, since the other still takes steps.
// The last can use that of the steps, since it took part in all of them and none is left.
func (f *factorization) syncGroup() {
	k, first := f.k, f.k.Warp().And(f.copyWarps.Neg())
	k.IfElse(f.copyWarps.Eq(1), k.SyncWarp, func() {
		k.IfElse(first.Add(f.copyWarps).Lt(f.warps()),
			tile.Warps(k, f.class, first, f.copyWarps, firstGroupBarrier).Sync,
			tile.Warps(k, f.class, first, f.copyWarps, stepBarrier).Sync)
	})
}

// publish raises the warp's flag, once its whole copy group has stored. The member's last strip
// to end then empties all its flags for the next launch, since no block can be waiting for them any more.
// Counting the strips takes barriers of the whole block, at which warps that finish early wait.
func (f *factorization) publish() {
	k := f.k
	f.syncGroup()
	mailbox.Raise(f.flag(f.warpStart).When(k.Lane().Eq(0)), k.Const(ptx.S32, 0))
	k.If(mailbox.LastToLeave(k, f.ended, f.strips), func() {
		k.For(k.ThreadID(), f.strips.Mul(f.warps()), k.BlockSize(), func(i builder.Value) { mailbox.Empty(f.flags.At(i)) })
	})
}
