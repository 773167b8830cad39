package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// tiledPanel is a panel that is being factored. Thread t of its group keeps active row t in
// registers. That row stays with the thread: a swap changes only its position. After each step
// the row moves one register to the left, so that x[0] is always in the pivot's column.
type tiledPanel struct {
	*tiledKernel
	group  tile.Group
	left   builder.Value
	row    builder.Value // where the thread's row lies in shared memory
	exists builder.Pred  // whether that is inside the padded matrix

	x         []builder.Var
	position  builder.Var // that LAPACK's swaps would have given the row
	candidate builder.Var // the thread's lane as long as its row may be a pivot row, and otherwise -1
	guess     warpGuess
	current   stepSlots
}

// factorPanel is phase 1. It leaves the multipliers of the panel at left in the rows' new order, and the swaps in moves.
func (b *tiledKernel) factorPanel(left builder.Value) {
	k := b.k
	p := tiledPanel{tiledKernel: b, group: b.panelWarps(left), left: left, row: b.firstActive(left).Add(b.thread)}
	p.exists = p.row.Lt(b.paddedRows)
	k.If(b.warp.Mul(builder.WarpSize).Lt(p.group.Size()), func() {
		k.Comment("Factor the panel.")
		p.x, p.position = kernels.Vars(k, kernels.LoadRun(b.matrix.At(p.row, left).When(p.exists), tileSize)), k.Var(ptx.S32, p.row)
		p.candidate = k.Var(ptx.S32, p.row.Ge(left).And(p.row.Lt(b.rows)).Select(k.Lane(), -1))
		p.guess = warpGuess{k.Var(ptx.S32, 0), k.Var(ptx.S32, 0), k.Var(ptx.S32, 0)}
		p.current = stepSlots{k.PtrVar(b.slots.First), k.PtrVar(b.slots.First)}
		p.turnSlots(k.Const(ptx.S32, 0))
		p.guessInWarp()

		finished := b.multipliersOf(left).At(p.row, 0).When(p.exists)
		p.takeSteps(finished)
		p.reorder(kernels.LoadRun(finished, tileSize))
	})
}

// takeSteps stores the elements of the thread's row as they are finished, and for Factor the pivot rows' numbers in piv.
// The steps are in four rolled loops, each of which updates four columns fewer than the last.
func (p *tiledPanel) takeSteps(finished builder.Ptr) {
	const shrink = 4
	k, count := p.k, p.steps.Sub(p.left).Min(tileSize)
	j, swapped := k.Var(ptx.S32, 0), k.Var(ptx.S32, 0) // thread j keeps the row that step j swaps with
	for width := tileSize; width > 0; width -= shrink {
		end := count.Min(tileSize - width + shrink)
		k.While(func() builder.Pred { return j.Get().Lt(end) }, func() {
			step := p.left.Add(j)
			pivot := p.findPivot(step, width)
			finished.Store(j, p.eliminate(step, width, pivot))
			swapped.Set(p.thread.Eq(j).Select(pivot.position, swapped))
			j.Set(j.Get().Add(1))
			p.turnSlots(j.Get())
		})
	}
	k.If(count.Lt(tileSize), func() { // The last panel may have columns that get no step.
		for c, v := range p.x[:tileSize-1] {
			finished.At(count).When(count.Lt(tileSize-c)).Store(c, v)
		}
	})
	if p.Job == Factor {
		p.piv.At(p.row, 0).When(p.thread.Lt(count)).Store(0, swapped)
	}
}

// eliminate subtracts a multiple of the pivot row from the thread's, and returns what becomes of the element
// in the pivot's column. The next column goes first, so that the update of the others hides its search.
func (p *tiledPanel) eliminate(step builder.Value, width int, pivot pivotRow) (finished builder.Value) {
	x, position := kernels.Get(p.x[:width]), p.position.Get()
	isPivot := position.Eq(pivot.position)
	cleared := isPivot.Not()
	if p.Job == Factor { // which spares the earlier pivot rows too
		cleared = cleared.And(position.Ge(step))
	}
	multiplier := cleared.Select(pivot.quotient, 0)
	p.candidate.Set(isPivot.Select(-1, p.candidate))
	p.position.Set(kernels.Swapped(position, step, pivot.position.Get()))

	p.x[0].Set(multiplier.MulSub(pivot.head[1], x[1]))
	p.guessInWarp()
	for c, u := range pivot.rest(width) {
		p.x[c+1].Set(multiplier.MulSub(u, x[c+2]))
	}
	if p.Job == Invert {
		p.pivots().At(step, 0).When(isPivot).Store(0, x[0])
		return multiplier
	}
	return cleared.Select(multiplier, x[0])
}

// reorder moves the thread's finished row to its position, and records the swaps. Every row
// that moves either arrives in the panel's 16 top rows or leaves them.
func (p *tiledPanel) reorder(finished []builder.Value) {
	k, position, height := p.k, p.position.Get(), p.k.Const(ptx.S32, tileSize)
	k.Comment("Put the panel's rows in order.")
	from, to := p.row.Sub(p.left), position.Sub(p.left)
	arrives, leaves := kernels.InRange(to, height), kernels.InRange(from, height)
	p.group.Sync() // Every thread has read the last pivot row and its own finished row, so both may be overwritten.
	p.moves.When(arrives).Store(to, p.row)
	p.moves.At(tileSize).When(leaves).Store(from, position)
	if p.Job == Invert {
		p.newPosition(p.row).When(p.exists).Store(0, position)
		kernels.StoreRun(p.matrix.At(p.row, p.left).When(p.exists), kernels.Get(kernels.Filled(k, p.DType, tileSize, 0)))
		p.matrix.At(p.row, position).When(arrives).Store(0, 1) // the identity, which phase 2 swaps like any column
		// The steps before a pivot row's own are applied to it by L₁, so the trailing update must apply only the later ones.
		kernels.StoreRun(p.corner.At(to, 0).When(arrives), finished)
		for j, v := range finished {
			finished[j] = arrives.Select(to, -1).Gt(j).Select(0, v)
		}
	}
	kernels.StoreRun(p.multipliersOf(p.left).At(position, 0).When(arrives.Or(leaves)), finished)
}
