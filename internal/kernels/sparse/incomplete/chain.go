package incomplete

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	run       = 16      // rows from one rescaling of the minors to the next
	runWords  = run + 4 // a run's minors, after the one before them and padding
	tolerance = 12      // of a pivot's residual, in units of ε times the size of its terms
)

// Chain is [Factor] for a tridiagonal matrix or leading block, whose pivots follow one from another:
//
//	d[i] = a[i] - b[i] / d[i-1] * c[i]
//
// A division in each step would make a thread several times slower than a CPU. But the pivots
// are ratios of leading minors, and those take one multiply-add a step, with no more backward error:
//
//	m[i] = a[i] * m[i-1] - b[i] * c[i] * m[i-2]
//
// A thread owns a row, and scales it so that its pivot is near 1. Thread 0 waits for the last pivot
// of the block with the previous ticket, and runs through the minors. Each thread then divides, and checks its pivot
// against the first formula. If any fails, as at a zero pivot, the block takes that formula instead.
type Chain struct {
	DType ptx.Type
	Kind  Kind
}

// Name implements [kernels.Variant].
func (Chain) Name() string { return "sparse-incomplete-chain" }

// link is the terms of one pivot. b and c are both 0 unless the row has a term and a diagonal.
type link struct{ a, b, c builder.Value }

// after returns the pivot, given the one before, and the size of its term.
func (l link) after(previous builder.Value) (pivot, size builder.Value) {
	multiplier := l.b.Eq(0).And(l.c.Eq(0)).Select(0, l.b.Div(previous))
	return multiplier.MulSub(l.c, l.a), multiplier.Abs1().Mul(l.c.Abs1())
}

// chain is a row as its thread sees it. For Cholesky the pivots are real, and are the squares of L's.
type chain struct {
	link
	k      *builder.Kernel
	t      ptx.Type    // of the pivots
	rows   int         // of a block
	pairs  builder.Ptr // two coefficients for each row
	pivots builder.Ptr // the last of the previous block, and then the rows'
}

// Write implements [kernels.Variant].
func (v Chain) Write(k *builder.Kernel, _ ptx.Class) {
	rows := min(1024, 8192/v.DType.Size()) // as the shared memory of any card allows
	blocks := fmt.Sprintf("ceil(n / %d)", rows)
	k.Doc("Overwrites the leading n x n block of a sparse matrix, which is tridiagonal, with its factors, without pivoting.", blocks+" x 1 x 1 blocks")
	k.RequireThreads(rows)
	k.FitBlocks(1)
	n, pattern, values := k.Param("n", ptx.S32, "order of the block"), csr.DeclarePattern(k), k.Ptr("values", v.DType, valuesDoc)
	r := declareRules(k, v.DType, v.Kind)
	box := mailbox.Declare(k, ptx.S32, fmt.Sprintf("%d + 16 * %s bytes", mailbox.TicketLineBytes, blocks))
	block, id := mailbox.Ticket(k, box), k.ThreadID()
	row := block.MulAdd(rows, id)

	k.Comment("Read the row's entries, and those beside them. The next block writes its own only after this one has published.")
	find := func(i, j builder.Value) (builder.Ptr, builder.Pred) {
		from, to := pattern.Row(i, kernels.InRange(i, n))
		entry, stored := pattern.Find(k, from, to, j)
		stored = stored.And(from.Lt(to)) // row 0 asks for column -1
		return values.At(entry).When(stored), stored
	}
	beside := func(i builder.Value) (below builder.Ptr, b, c builder.Value, both builder.Pred) {
		below, hasBelow := find(i, i.Sub(1))
		if b = below.Load(0); v.Kind == Cholesky {
			return below, b.Abs(), b.Abs(), hasBelow
		}
		above, hasAbove := find(i.Sub(1), i)
		return below, b, above.Load(0), hasBelow.And(hasAbove)
	}
	diagonal, stored := find(row, row)
	left, b, c, linked := beside(row)
	_, nextB, nextC, _ := beside(row.Add(1))
	a := row.Lt(n).Select(r.diagonal(diagonal.Load(0)), 1)
	ch := chain{link: link{a, linked.And(stored).Select(b, 0), linked.And(stored).Select(c, 0)}, k: k, t: a.Type(), rows: rows}
	ch.pairs, ch.pivots = k.Shared("pairs", ch.t, 2*(rows+run)), k.Shared("pivots", ch.t, rows+1)

	slot := box.At(mailbox.TicketLineBytes/4).Offset(block, 4).As(ch.t)
	ch.findPivots(ch.scale(nextB, nextC), func() builder.Value {
		own := slot.When(block.Gt(0).And(id.Eq(0)))
		previous := mailbox.AwaitAsWarp(k, 1, own)[0]
		mailbox.Empty(own)
		return previous
	})
	previous, _ := r.pivot(ch.pivots.Load(id))
	rest := ch.pivots.At(id).Load(1)
	mailbox.Publish(slot.At(16/ch.t.Size()).When(id.Eq(rows-1).And(row.Add(1).Lt(n))), rest)

	pivot, bad := r.pivot(rest)
	left.Store(0, left.Load(0).Div(previous))
	diagonal.Store(0, pivot.Convert(v.DType))
	r.report(k, row, bad)
}

// scale returns a number of about the pivot's size. It has the digits of the entry below
// the pivot, so that a chain such as h·(-1, 2, -1) is factored exactly where it is by division.
func (ch chain) scale(below, right builder.Value) builder.Value {
	exponent := func(v builder.Value) builder.Value { return ieee.Exponent(v.Abs1()) }
	wanted := exponent(below).Add(exponent(right)).Shr(1).Max(exponent(ch.a))
	parts := below.Parts()
	for i, part := range parts {
		parts[i] = ieee.Ldexp(ch.k, part, wanted.Sub(exponent(below)))
	}
	scale := builder.FromParts(parts...)
	return ieee.IsNormal(below).And(ieee.IsNormal(scale)).Select(scale, ieee.IsNormal(ch.a).Select(ch.a, 1))
}

// findPivots fills in the pivots. await gives thread 0 the one before them, and all of warp 0 calls it.
func (ch chain) findPivots(scale builder.Value, await func() builder.Value) {
	k, id := ch.k, ch.k.ThreadID()
	own, minors := ch.pairs.Offset(id, 2), k.Shared("minors", ch.t, ch.rows/run*runWords)
	ch.pivots.At(id).Store(1, scale)
	k.Barrier()
	own.Store(0, ch.a.Div(scale))
	own.Store(1, id.Eq(0).Select(0, ch.b.Div(ch.pivots.Load(id)).Mul(ch.c.Div(scale))))
	k.Barrier()
	k.If(k.Warp().Eq(0), func() {
		previous := await()
		k.If(id.Eq(0), func() {
			first, _ := ch.after(previous)
			ch.pivots.Store(0, previous)
			own.Store(0, first.Div(scale))
			ch.findMinors(minors)
		})
	})
	k.Barrier()

	k.Comment("Divide the minors, and check the pivots.")
	minor := minors.Offset(kernels.Over(id, run), runWords).At(id.And(run - 1)).At(runWords - run)
	pivot := minor.Load(0).Div(minor.Load(-1)).Mul(scale)
	ch.pivots.At(id).Store(1, pivot)
	k.Barrier()
	exact, size := ch.after(ch.pivots.Load(id))
	sound := exact.Sub(pivot).Abs1().Le(size.Add(exact.Abs1()).Mul(tolerance * ch.t.Epsilon())).And(ieee.IsNormal(exact)).And(ieee.IsFinite(size))
	k.If(k.BarrierCount(sound.Not()).Gt(0), ch.divideInTurn)
}

// findMinors is the serial part. It loads coefficients some rows ahead, and rescales by
// a minor from the middle of each run, so that little but the multiply-adds waits.
func (ch chain) findMinors(minors builder.Ptr) {
	k, ahead := ch.k, min(4, 32/ch.t.Size())
	loaded := kernels.Vars(k, kernels.LoadRun(ch.pairs, 2*ahead))
	latest, earlier := k.Var(ch.t, 1), k.Var(ch.t, 0)
	k.For(0, ch.rows/run, 1, func(r builder.Value) {
		pairs, out := ch.pairs.Offset(r, 2*run), minors.Offset(r, runWords).At(runWords-run)
		coefficients, m := kernels.Get(loaded), []builder.Value{earlier.Get(), latest.Get()}
		out.Store(-1, m[1])
		for first := 0; first < run; first += ahead {
			next := kernels.LoadRun(pairs.At(2*(first+ahead)), 2*ahead)
			for i := range ahead {
				m = append(m, coefficients[2*i].MulAdd(m[len(m)-1], coefficients[2*i+1].Neg().Mul(m[len(m)-2])))
			}
			kernels.StoreRun(out.At(first), m[len(m)-ahead:])
			coefficients = next
		}
		kernels.Set(loaded, coefficients)
		part := ch.t.Real()
		factor := ieee.Pow2(k, part, ieee.Exponent(m[run-4].Abs1()).Neg().Add(part.ExponentBias()))
		earlier.Set(m[run].Mul(factor))
		latest.Set(m[run+1].Mul(factor))
	})
}

// divideInTurn finds the pivots by the first formula.
func (ch chain) divideInTurn() {
	k, id := ch.k, ch.k.ThreadID()
	ch.pivots.At(id).Store(1, ch.a)
	ch.pairs.Offset(id, 2).Store(0, ch.b)
	ch.pairs.Offset(id, 2).Store(1, ch.c)
	k.Barrier()
	k.If(id.Eq(0), func() {
		pivot := k.Var(ch.t, ch.pivots.Load(0))
		k.For(0, ch.rows, 1, func(i builder.Value) {
			own, pair := ch.pivots.At(i).At(1), ch.pairs.Offset(i, 2)
			next, _ := link{own.Load(0), pair.Load(0), pair.Load(1)}.after(pivot.Get())
			own.Store(0, next)
			pivot.Set(next)
		})
	})
	k.Barrier()
}
