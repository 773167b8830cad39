package qr

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// The named barriers. A third would leave room for fewer blocks.
const (
	stepBarrier = 1 + iota
	firstCrewBarrier
)

const ticketSlots = mailbox.TicketLineBytes / mailbox.TicketBytes

// FactorStrips factors whole matrices. A block holds a strip of whole columns, and a thread Rows rows.
type FactorStrips struct {
	DType ptx.Type
	Rows  int
}

// Name implements [kernels.Variant].
func (FactorStrips) Name() string { return "geqrf-strips" }

// Write implements [kernels.Variant].
func (v FactorStrips) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Factors each member of a batch as Q R in place, in LAPACK's storage.", stripGrid(v.DType, v.Rows))
	l := declareLeader(declareStrip(k, v.DType, v.Rows))

	k.Comment("Load, and scale each column by a power of two, which changes R alone.")
	l.load(l.a)
	unscale := l.scale()

	k.Comment("Apply the reflectors of earlier strips as they appear.")
	l.followEarlier()

	k.Comment("Eliminate, up to the crew's last column.")
	for top := 0; top < l.rows; top += l.band() {
		l.lead(top)
	}

	k.Comment("Store R and the reflectors.")
	l.store(unscale)
	k.If(l.strips.Gt(1), l.handOver)
}

// leader is a strip that is being factored.
//
// It first follows the strips to its left, which have lower tickets and so are
// running or done. Then its warps lead in turn: the one that has column j writes a
// line, and all crews that are not through meet at a barrier and apply that. A crew
// that is through stores its columns and raises its flags for later strips.
type leader struct {
	*strip
	a, tau       tile.View
	index, steps builder.Value
	mail         builder.Ptr // the member's: a count of the strips that have left, and a flag for each warp
}

func declareLeader(s *strip) *leader {
	k, l := s.k, &leader{strip: s}
	l.a = tile.DeclareView(k, "a", s.elem, "the matrix; receives R, and the reflectors below it")
	l.tau = tile.DeclareView(k, "tau", s.elem, "receives the reflectors' min(m, n) factors")
	mail := mailbox.Declare(k, ptx.S32, fmt.Sprintf("(strips > 1) * (%d + batch * (1 + strips * warps)) elements", ticketSlots))

	ticket := k.Var(ptx.S32, k.BlockID(builder.X))
	k.If(s.strips.Gt(1), func() { ticket.Set(mailbox.Ticket(k, mail)) })
	index, member := kernels.DivMod(ticket.Get(), s.batch) // so that in a long batch nobody waits
	s.place(index)
	l.a, l.tau, l.index, l.steps = l.a.Member(member), l.tau.Member(member), index, s.m.Min(s.n)
	l.mail = mail.At(ticketSlots).Offset(member, s.strips.MulAdd(l.warps(), 1))
	return l
}

// flag returns the slot of the warp that has column j.
func (l *leader) flag(j builder.Value) builder.Ptr {
	return l.mail.At(1).At(j.Sub(l.first).Shr(l.warpBits).Add(l.index.Mul(l.warps())))
}

// scale returns the factors that undo it. Only exponents matter, and integers compare faster than float64.
func (l *leader) scale() (unscale []builder.Value) {
	largest := l.down(tile.Max, kernels.Unroll(stripCols, func(c int) builder.Value {
		magnitudes := kernels.Unroll(l.rows, func(r int) builder.Value { return ieee.TopWord(l.held[c][r].Get()).And(math.MaxInt32) })
		return kernels.Fold(magnitudes, tile.Max)
	})...)
	return kernels.Unroll(stripCols, func(c int) builder.Value {
		scale, unscale := scaling(l.k, ieee.FromTopWord(l.k, l.elem, largest[c]))
		for _, x := range l.held[c] {
			x.Set(x.Get().Mul(scale))
		}
		return unscale
	})
}

func (l *leader) followEarlier() {
	k, earlier := l.k, l.first.Min(l.steps)
	k.For(0, earlier, l.stage, func(from builder.Value) {
		count := l.stage.Min(earlier.Sub(from))
		k.If(k.ThreadID().Lt(count), func() {
			mailbox.AwaitCount(k, l.flag(from.Add(k.ThreadID())), k.Const(ptx.S32, 0), k.Const(ptx.S32, 0))
		})
		l.fetch(l.a, l.tau, from, count)
		l.follow(from, count, func(turn builder.Value) builder.Value { return turn })
	})
	k.Barrier()
}

// lead takes the steps whose diagonal is in the band that starts with the threads' row top.
// Two lines take turns: all have read one before they meet for the other.
func (l *leader) lead(top int) {
	k, start := l.k, l.groups.Mul(top).Sub(l.padRows)
	crewEnd := l.warp.Or(l.crew.Sub(1)).Add(1).Shl(l.warpBits).Add(l.first)
	from, to := start.Max(l.first).Max(0), l.groups.MulAdd(l.band(), start).Min(crewEnd)
	k.For(from, to, 1, func(j builder.Value) {
		line := l.line(j.And(1).Add(l.width()))
		k.If(kernels.InRange(j.Sub(l.warpFirst), l.lanes.Mul(stripCols)), func() { l.writeLine(line, j, top) })
		gone := l.crewFirst(j).Sub(l.first).Shr(l.warpBits)
		k.NamedBarrier(stepBarrier, gone.MulAdd(-builder.WarpSize, k.BlockSize()))
		k.If(j.Add(1).Lt(l.warpEnd()), func() { l.reflect(line, top, j) })
	})
}

// writeLine makes the reflector of the warp's column j. Its vector is (gap, below), so the column need not change.
func (l *leader) writeLine(line builder.Ptr, j builder.Value, top int) {
	k, place := l.k, j.Sub(l.warpFirst)
	owns := place.And(l.lanes.Sub(1)).Eq(l.q)
	last, onDiagonal := l.lastUpTo(l.g, j)
	alpha, squares := k.Var(l.elem, 0), k.Var(l.elem, 0)
	for c, column := range l.held {
		k.If(kernels.InRange(place.Sub(l.lanes.Mul(c)), l.lanes), func() {
			below := kernels.Get(column[top:])
			for r, x := range below[:l.band()] {
				above := last.Ge(top + r)
				below[r] = above.Select(0, x)
				alpha.Set(above.Select(x, alpha))
			}
			squares.Set(dot(below, below, 4))
			storeRun(l.part(line, l.g).At(top).When(owns), below)
		})
	}
	total := l.down(tile.Add, squares.Get())[0]
	h, writes := newReflector(alpha.Get(), total), owns.And(onDiagonal)
	l.lineOf(j).When(writes).StoreVec(0, alpha.Get(), total) // for [leader.store]
	l.part(line, l.g).When(writes).Store(last, h.gap)
	line.When(writes).Store(0, h.overGap.Mul(h.overBeta))
}

// store works out each reflector again, now that nobody waits for it, and stores its column.
func (l *leader) store(unscale []builder.Value) {
	factorIn := func(line builder.Ptr) builder.Ptr { return l.part(line, l.k.Const(ptx.S32, 0)).At(l.rows) } // a gap
	l.unload()
	for c := range unscale {
		factorIn(l.lineOf(l.col(c))).When(l.g.Eq(0)).Store(0, unscale[c])
	}
	l.meetCrew()
	e := l.crewErrand()
	eliminated := kernels.InRange(e.j, l.steps)
	noted, factor := e.line.When(eliminated).LoadVec(0, 2), factorIn(e.line).Load(0)
	h := newReflector(noted[0], noted[1])
	l.drain(e, l.a, func(g builder.Value, part []builder.Value) {
		last, _ := l.lastUpTo(g, e.j)
		for r, x := range part {
			part[r] = x.Mul(last.Ge(r).Select(factor, h.overGap))
		}
	})
	l.k.If(eliminated.And(e.j.Add(l.padRows).And(e.peers.Sub(1)).Eq(e.rank)), func() { // in the thread that has just stored alpha there
		l.a.At(e.j, e.j).Store(0, h.beta.Mul(factor))
		l.tau.At(e.j, 0).Store(0, h.tau)
	})
}

// meetCrew is a barrier for a crew that has taken its last step. That of the last crew leaves the steps' barrier free.
func (l *leader) meetCrew() {
	k, size := l.k, l.crew.Mul(builder.WarpSize)
	k.IfElse(l.crew.Eq(1), k.SyncWarp, func() {
		k.IfElse(k.ThreadID().Add(size).Lt(k.BlockSize()),
			func() { k.NamedBarrier(firstCrewBarrier, size) },
			func() { k.NamedBarrier(stepBarrier, size) })
	})
}

// handOver raises the warp's flag. The member's last strip to get here empties all its flags.
func (l *leader) handOver() {
	k := l.k
	l.meetCrew()
	mailbox.Raise(l.flag(l.warpFirst).When(k.Lane().Eq(0)), k.Const(ptx.S32, 0))
	k.If(mailbox.LastToLeave(k, l.mail, l.strips), func() {
		k.For(k.ThreadID(), l.strips.Mul(l.warps()), k.BlockSize(), func(i builder.Value) { mailbox.Empty(l.mail.At(1).At(i)) })
	})
}
