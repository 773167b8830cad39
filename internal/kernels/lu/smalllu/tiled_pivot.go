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
	lane       builder.Var // that has it, or any lane if the warp has no candidate
	top        builder.Var // its top bits, or 0 for none. The sign bit is set if another lane is too close to tell.
	reciprocal builder.Var // of the thread's own element, in case that is the pivot
}

func (p *tiledPanel) guessInWarp() {
	x := kernels.Get(p.x[:1])
	roughly, lane, doubt := p.group.Warp().GuessArgMaxAbs(x, []builder.Value{p.candidate.Get()}, builder.WarpSize)
	top := ieee.TopWord(roughly).Max(0)
	p.guess.lane.Set(lane.And(builder.WarpSize - 1))
	p.guess.top.Set(p.k.Any(doubt).Select(top.Or(math.MinInt32), top))
	p.guess.reciprocal.Set(ieee.Recip(x[0]))
}

// slot is where a warp publishes its guess and that row:
//
//	| header, 16 bytes | row, up to 16 elements   |
//	| top, position    | 1/x[0], x[1], x[2], ...  |
type slot struct{ first builder.Ptr }

func (s slot) header() builder.Ptr { return s.first.As(ptx.S32) }
func (s slot) row() builder.Ptr    { return s.first.At(kernels.VectorLength(s.first.Elem())) }

// slot returns a warp's slot for the step. Even and odd steps have one each, as a double buffer: a warp
// writes to a slot again only after the next step's barrier, which the others reach when they have read it.
func (p *tiledPanel) slot(warp builder.Operand) slot {
	return slot{p.slots.First.At(p.half).Offset(warp, 2*(tileSize+kernels.VectorLength(p.DType)))}
}

// pivotRow is what a thread knows of a step's pivot row.
type pivotRow struct {
	position builder.Var    // before the step's swap
	quotient builder.Var    // the thread's x[0] over the pivot
	slot     builder.PtrVar // that has the row
	head     []builder.Var  // the elements that came in one access with the first, from x[1] on
}

// read sets r to the row in a slot, but for the quotient, and returns the slot's first element.
func (r pivotRow) read(s slot) builder.Value {
	elements := s.row().LoadVec(0, len(r.head)+1)
	r.position.Set(s.header().Load(1))
	r.slot.Set(s.first)
	kernels.Set(r.head, elements[1:])
	return elements[0]
}

// rest returns the elements from x[2] on.
func (r pivotRow) rest(width int) []builder.Value {
	first := len(r.head) + 1
	return append(kernels.Get(r.head[1:]), kernels.LoadRun(slot{r.slot.Get()}.row().At(first), width-first)...)
}

// findPivot takes one barrier: each warp publishes its guess with the row, and after the barrier all
// warps choose the same one. So they also agree on whether that is in doubt, and the exact search must decide.
func (p *tiledPanel) findPivot(step builder.Value, width int) pivotRow {
	k, x, own := p.k, kernels.Get(p.x[:width]), p.slot(p.warp)
	publishes := k.Lane().Eq(p.guess.lane)
	kernels.StoreRun(own.row().When(publishes), slices.Concat([]builder.Value{p.guess.reciprocal.Get()}, x[1:]))
	own.header().When(publishes).StoreVec(0, p.guess.top.Get(), p.position.Get())

	pivot := pivotRow{k.Var(ptx.S32, 0), k.Var(p.DType, 0), k.PtrVar(own.first), kernels.Filled(k, p.DType, kernels.VectorLength(p.DType)-1, 0)}
	inDoubt := k.Var(ptx.S32, 0)
	choose := func(warp builder.Operand, top builder.Value, doubt builder.Pred) {
		pivot.quotient.Set(x[0].Mul(pivot.read(p.slot(warp))))
		inDoubt.Set(doubt.Or(isExtreme(p.DType, top)).Select(1, 0))
	}
	amongWarps := func() {
		p.group.Sync()
		choose(p.guessAmongWarps())
	}
	if p.Job == Invert {
		amongWarps()
	} else { // The last 32 rows are in one warp, whose guess is final.
		k.IfElse(p.group.Size().Gt(builder.WarpSize), amongWarps, func() {
			k.SyncWarp()
			choose(0, p.guess.top.Get(), p.guess.top.Get().Lt(0))
		})
	}
	k.If(k.Any(inDoubt.Get().Ne(0)), func() { p.findPivotExactly(step, x, pivot) })
	return pivot
}

// guessAmongWarps has lane i read the guess of warp i, and returns the best. It is in doubt if that holds in any lane.
func (p *tiledPanel) guessAmongWarps() (warp, top builder.Value, doubt builder.Pred) {
	from := p.k.Lane().Min(kernels.Over(p.group.Size(), builder.WarpSize).Sub(1))
	seen := p.slot(from).header().Load(0)
	roughly, warp, doubt := p.group.Warp().GuessArgMaxAbs([]builder.Value{ieee.FromTopWord(p.k, p.DType, seen)}, []builder.Value{from}, builder.WarpSize)
	return warp, ieee.TopWord(roughly), doubt.Or(from.Eq(warp).And(seen.Lt(0)))
}

// findPivotExactly is for near ties, and for a pivot whose reciprocal is no normal number. The pivot row goes
// through warp 0's slot, with the pivot itself first. The barriers in ArgMaxAbs show that all have read what that held.
func (p *tiledPanel) findPivotExactly(step builder.Value, x []builder.Value, pivot pivotRow) {
	_, position := p.group.ArgMaxAbs(x[:1], []builder.Value{p.candidate.Get().Lt(0).Select(-1, p.position)})
	isPivot, first := position.Eq(p.position), p.slot(0)
	kernels.StoreRun(first.row().When(isPivot), x)
	first.header().When(isPivot).Store(1, position)
	p.firstZero.When(isPivot.And(x[0].Eq(0))).AtomicMin(0, step)
	p.group.Sync()
	element := pivot.read(first)
	pivot.quotient.Set(quotients(p.k, x[:1], element.Abs(), element)[0])
}
