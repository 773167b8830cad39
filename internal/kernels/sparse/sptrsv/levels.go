package sptrsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const window = 4 // entries that a lane waits for at a time

// Levels finds the level of every row in one launch.
//
// A lane owns a step, and polls the levels of the steps that it needs. Those are
// earlier, so they belong to this block or to one with a lower ticket; and no
// lane keeps another from publishing.
//
// Consecutive rows often form a chain, which would take a trip through memory for
// each. So a lane whose nearest need is in its own warp takes that lane as its
// parent, and levels flow down the resulting trees by pointer jumping.
type Levels struct{}

// Name implements [kernels.Variant].
func (Levels) Name() string { return "sparse-levels" }

// leveller is a step as its lane sees it.
type leveller struct {
	steps
	span
	k         *builder.Kernel
	class     ptx.Class
	pattern   csr.Pattern
	levels    builder.Ptr
	warpStart builder.Value // the step of lane 0

	ancestors []builder.Value // the lanes 1, 2, 4, 8 and 16 generations up, stopping at the root
	lineage   builder.Value   // a bit for the lane itself and each of its ancestors

	taken   builder.Var   // entries that are accounted for or in the window
	awaited []builder.Var // the window: steps whose level has not arrived, or none
	highest builder.Var   // level that has arrived, or -1
}

// Write implements [kernels.Variant].
func (Levels) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Finds each row's entries in a triangle, and its level.", "ceil(n / 256) x 1 x 1 blocks")
	k.RequireThreads(index.Threads)
	if threads := class.Target.MaxResidentThreads(); threads >= 2048 { // fewer fit without a limit on registers
		k.FitBlocks(threads / index.Threads) // the more rows are resident, the more levels they overlap
	}
	l := leveller{k: k, class: class, steps: declareSteps(k), pattern: csr.DeclarePattern(k)}
	spans := k.Ptr("spans", ptx.S32, "written; "+spansDoc)
	l.levels = k.Ptr("levels", ptx.S32, "all -1 on entry; the level of each step on return").Ordered(ptx.Relaxed, ptx.GPU)
	summary := k.Ptr("summary", ptx.S32, "three zeros on entry; on return the highest level, the number of entries\noff the diagonal, and the most that one row has")

	step := mailbox.Ticket(k, mailbox.DeclareTicket(k)).MulAdd(index.Threads, k.ThreadID())
	exists := step.Lt(l.n)
	l.warpStart = step.And(-warpSize)
	l.findSpan(l.flip(step), exists)
	spans.Offset(step, SpanWords).When(exists).StoreVec(0, l.first, l.count, l.diagonal, l.row)
	l.findAncestors()
	level := l.settle(step, exists)

	leader, warp := summary.When(k.Lane().Eq(0)), tile.Lanes(k, class, warpSize)
	leader.AtomicMax(0, warp.Max(level))
	leader.AtomicAdd(1, warp.Sum(l.count))
	leader.AtomicMax(2, warp.Max(l.count))
}

// settle publishes the level of each of the warp's steps once it is known, and returns the lane's.
func (l *leveller) settle(step builder.Value, exists builder.Pred) builder.Value {
	k := l.k
	l.taken, l.highest = k.Var(ptx.S32, 0), k.Var(ptx.S32, -1)
	l.awaited = kernels.Filled(k, ptx.S32, window, none)
	level, waiting := k.Var(ptx.S32, 0), k.Var(ptx.U32, allLanes)
	k.Loop(func() {
		l.helpLongRow()
		l.refill()
		k.Comment("Publish the lanes whose whole lineage has heard from all it needs.")
		still := k.Ballot(l.nearest().Ne(none).Or(l.taken.Get().Lt(l.count)))
		k.If(still.Ne(waiting), func() {
			level.Set(l.inherit())
			fresh := l.lineage.And(still).Eq(0).And(l.lineage.And(waiting).Ne(0))
			l.levels.When(fresh.And(exists)).Store(step, level)
			waiting.Set(still)
		})
		k.BreakIf(still.Eq(0))
		l.listen()
	})
	return level.Get()
}

func (l *leveller) findSpan(row builder.Value, exists builder.Pred) {
	l.k.Comment("Split the row at its diagonal.")
	from, to := l.pattern.Row(row, exists)
	middle, stored := l.pattern.Find(l.k, from, to, row)
	lower := l.direction.Gt(0)
	l.span = span{
		first:    lower.Select(from, to.Sub(1)),
		count:    lower.Select(middle.Sub(from), to.Sub(middle).Sub(stored.Select(1, 0))),
		diagonal: stored.Select(middle, none),
		row:      row,
	}
}

// need returns the step that entry i of a span multiplies, or none unless it exists.
func (l *leveller) need(first, i builder.Value, exists builder.Pred) builder.Value {
	return exists.Select(l.flip(l.pattern.ColIdx.When(exists).Load(i.MulAdd(l.direction, first))), none)
}

func (l *leveller) findAncestors() {
	l.k.Comment("Link each lane to its nearest need, if that is in the warp.")
	parent := l.need(l.first, l.count.Sub(1), l.count.Gt(0)).Sub(l.warpStart)
	ancestor := parent.Ge(0).Select(parent, l.k.Lane())
	l.lineage = laneBit(l.k, l.k.Lane())
	for generations := 1; generations < warpSize; generations *= 2 {
		l.ancestors = append(l.ancestors, ancestor)
		l.lineage = l.lineage.Or(l.lineage.Shuffle(ancestor, warpSize))
		ancestor = ancestor.Shuffle(ancestor, warpSize)
	}
}

// inherit returns the lane's level, as far as it and its ancestors have heard.
func (l *leveller) inherit() builder.Value {
	depth := l.lineage.OnesCount()
	excess := l.highest.Get().Add(1).Sub(depth)
	for _, ancestor := range l.ancestors {
		excess = excess.Max(excess.Shuffle(ancestor, warpSize))
	}
	return excess.Add(depth)
}

// nearest returns the latest step in the window, or none.
func (l *leveller) nearest() builder.Value {
	latest := l.awaited[0].Get()
	for _, step := range l.awaited[1:] {
		latest = latest.Max(step)
	}
	return latest
}

func (l *leveller) refill() {
	l.k.Comment("Fill an empty window with the next entries. Ancestors need no polling.")
	l.k.If(l.nearest().Eq(none).And(l.taken.Get().Lt(l.count)), func() {
		for e, awaited := range l.awaited {
			i := l.taken.Get().Add(e)
			step := l.need(l.first, i, i.Lt(l.count))
			inherited := step.Ge(l.warpStart).And(laneBit(l.k, step.And(warpSize-1)).And(l.lineage).Ne(0))
			awaited.Set(inherited.Select(none, step))
		}
		l.taken.Set(l.taken.Get().Add(window))
	})
}

// listen waits until some lane can go on. Most resident warps are far ahead of
// the work, so a lane polls only its nearest need, and the others once that is there.
func (l *leveller) listen() {
	l.k.Comment("Wait for any lane's nearest need.")
	nearest, news := l.nearest(), l.k.Var(ptx.S32, -1)
	eager := nearest.Eq(none).And(l.taken.Get().Lt(l.count))
	l.k.Loop(func() {
		news.Set(l.levels.When(nearest.Ne(none)).LoadOr(nearest, -1))
		l.k.BreakIf(l.k.Any(news.Get().Ge(0).Or(eager)))
	})
	arrived := news.Get().Ge(0)
	heard := kernels.Unroll(window, func(e int) builder.Value {
		step := l.awaited[e].Get()
		return l.levels.When(arrived.And(step.Ne(none)).And(step.Ne(nearest))).LoadOr(step, news)
	})
	for e, level := range heard {
		l.highest.Set(level.Max(l.highest))
		l.awaited[e].Set(level.Ge(0).Select(none, l.awaited[e]))
	}
}

// helpLongRow has the whole warp try the next entries of its first long row, which takes them if all are there.
func (l *leveller) helpLongRow() {
	const stretch = 8 * warpSize
	l.k.Comment("Share out a long row.")
	long := l.k.Ballot(l.count.Sub(l.taken).Ge(stretch))
	l.k.If(long.Ne(0), func() {
		owner := long.TrailingZeros()
		first, next := l.first.Shuffle(owner, warpSize), l.taken.Get().Shuffle(owner, warpSize).Add(l.k.Lane())
		lowest, highest := l.k.Const(ptx.S32, 0), l.k.Const(ptx.S32, -1)
		for i := 0; i < stretch; i += warpSize {
			level := l.levels.Load(l.flip(l.pattern.ColIdx.Load(next.Add(i).MulAdd(l.direction, first))))
			lowest, highest = lowest.Min(level), highest.Max(level)
		}
		highest = tile.Lanes(l.k, l.class, warpSize).Max(highest)
		l.k.If(l.k.All(lowest.Ge(0)).And(l.k.Lane().Eq(owner)), func() {
			l.highest.Set(highest.Max(l.highest))
			l.taken.Set(l.taken.Get().Add(stretch))
		})
	})
}
