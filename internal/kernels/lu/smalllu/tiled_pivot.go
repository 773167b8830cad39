package smalllu

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// warpGuess is a warp's best candidate in the next step's column, going by the top 32 bits of the magnitudes.
type warpGuess struct {
	lane    builder.Var // that has it, or any lane if the warp has no candidate
	top     builder.Var // those bits of its magnitude, or 0 for none
	isRival builder.Var // 1 if the thread's own element is too close to it to tell them apart
}

func (p *tiledPanel) guessInWarp() {
	roughly, lane, doubt := p.group.Warp().GuessArgMaxAbs(kernels.Get(p.x[:1]), []builder.Value{p.candidate.Get()}, builder.WarpSize)
	p.guess.lane.Set(lane)
	p.guess.top.Set(ieee.TopWord(roughly).Max(0))
	p.guess.isRival.Set(doubt.Select(1, 0))
}

// slot is where a warp publishes its guess and that row. The sign bit of top is set if the guess has a rival.
//
//	| header, 16 bytes | row, up to 16 elements   |
//	| top, position    | 1/x[0], x[1], x[2], ...  |
type slot struct{ first builder.Ptr }

func (s slot) header() builder.Ptr { return s.first.As(ptx.S32) }
func (s slot) row() builder.Ptr    { return s.first.At(kernels.VectorLength(s.first.Elem())) }

// stepSlots are two slots of the coming step. They are worked out ahead, so that nothing delays the read after the barrier.
type stepSlots struct {
	first   builder.PtrVar // warp 0's
	watched builder.PtrVar // that of the lane's watchedWarp
}

// turnSlots chooses the slots for a step. A warp has one for even steps and one for odd steps, as a double buffer: it
// writes to a slot again only after the next step's barrier, which the others reach when they have read it.
func (p *tiledPanel) turnSlots(step builder.Value) {
	p.current.first.Set(p.slots.At(step.And(1), 0))
	p.current.watched.Set(p.slot(p.watchedWarp()).first)
}

func (p *tiledPanel) slot(warp builder.Operand) slot {
	return slot{p.current.first.Get().Offset(warp, 2*(tileSize+kernels.VectorLength(p.DType)))}
}

// watchedWarp returns the warp whose guess the lane reads: lane i has warp i, or the last.
func (p *tiledPanel) watchedWarp() builder.Value {
	return p.k.Lane().Min(kernels.Over(p.group.Size(), builder.WarpSize).Sub(1))
}

// pivotRow is what a thread knows of a step's pivot row.
type pivotRow struct {
	position builder.Var    // before the step's swap
	quotient builder.Var    // the thread's x[0] over the pivot
	slot     builder.PtrVar // that has the row
	head     []builder.Var  // its first 16 bytes, and at least two elements
}

// read sets all but the quotient from a slot.
func (r pivotRow) read(s slot) {
	kernels.Set(r.head, kernels.LoadRun(s.row(), len(r.head)))
	r.position.Set(s.header().Load(1))
	r.slot.Set(s.first)
}

// rest returns the elements from x[2] on.
func (r pivotRow) rest(width int) []builder.Value {
	tail := slot{r.slot.Get()}.row().At(len(r.head))
	return append(kernels.Get(r.head[2:]), kernels.LoadRun(tail, width-len(r.head))...)
}

// findPivot takes one barrier: each warp publishes its guess with the row, and after the barrier all
// warps choose the same one. So they also agree on whether that is in doubt, and the exact search must decide.
func (p *tiledPanel) findPivot(step builder.Value, width int) pivotRow {
	k, x, own := p.k, kernels.Get(p.x[:width]), p.slot(p.warp)
	publishes, top, hasRival := k.Lane().Eq(p.guess.lane), p.guess.top.Get(), k.Any(p.guess.isRival.Get().Ne(0))
	kernels.StoreRun(own.row().When(publishes), slices.Concat([]builder.Value{ieee.Recip(x[0])}, x[1:]))
	own.header().When(publishes).StoreVec(0, hasRival.Select(top.Or(math.MinInt32), top), p.position.Get())

	pivot := pivotRow{k.Var(ptx.S32, 0), k.Var(p.DType, 0), k.PtrVar(own.first), kernels.Filled(k, p.DType, max(2, kernels.VectorLength(p.DType)), 0)}
	inDoubt := k.Var(ptx.S32, 0)
	choose := func(warp builder.Operand, top builder.Value, doubt builder.Pred) {
		pivot.read(p.slot(warp))
		inDoubt.Set(doubt.Or(ieee.IsExtreme(p.DType, top)).Select(1, 0))
	}
	amongWarps := func() {
		p.group.Sync()
		choose(p.guessAmongWarps())
	}
	if p.Job == Invert {
		amongWarps()
	} else { // The last 32 rows are in one warp, whose guess is final.
		k.IfElse(p.group.Size().Le(builder.WarpSize), func() {
			k.SyncWarp()
			choose(0, top, hasRival)
		}, amongWarps)
	}
	pivot.quotient.Set(x[0].Mul(pivot.head[0]))
	k.If(k.Any(inDoubt.Get().Ne(0)), func() { p.findPivotExactly(step, x, pivot) })
	return pivot
}

// guessAmongWarps returns the best of the warps' guesses. It is in doubt if that holds in any lane.
func (p *tiledPanel) guessAmongWarps() (warp, top builder.Value, doubt builder.Pred) {
	from, seen := p.watchedWarp(), slot{p.current.watched.Get()}.header().Load(0)
	roughly, warp, doubt := p.group.Warp().GuessArgMaxAbs([]builder.Value{ieee.FromTopWord(p.k, p.DType.Real(), seen)}, []builder.Value{from}, builder.WarpSize)
	return warp, ieee.TopWord(roughly), doubt.Or(from.Eq(warp).And(seen.Lt(0)))
}

// findPivotExactly is for near ties, and for a pivot that is zero, infinite, NaN, or so small or large that it or its reciprocal
// is subnormal. A zero pivot gives multipliers of zero. The pivot row goes through warp 0's slot, with
// the pivot itself in place of its reciprocal. The barriers in ArgMaxAbs show that all have read what the slot held.
func (p *tiledPanel) findPivotExactly(step builder.Value, x []builder.Value, pivot pivotRow) {
	_, position := p.group.ArgMaxAbs(x[:1], []builder.Value{p.candidate.Get().Lt(0).Select(-1, p.position)})
	isPivot, first := position.Eq(p.position), p.slot(0)
	kernels.StoreRun(first.row().When(isPivot), x)
	first.header().When(isPivot).Store(1, position)
	p.firstZero.When(isPivot.And(x[0].Eq(0))).AtomicMin(0, step)
	p.group.Sync()
	pivot.read(first)
	element := pivot.head[0].Get()
	pivot.quotient.Set(quotients(p.k, x[:1], element.Abs1(), element)[0])
}
