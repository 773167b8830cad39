package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// tiledPanel is a panel whose steps are being taken, by the warps that have rows of it.
type tiledPanel struct {
	*tiledKernel
	left    builder.Value
	threads builder.Value // in those warps
	row     builder.Value // the thread's
	exists  builder.Pred  // whether that is a row of the padded matrix

	x         []builder.Var // the row's elements, from the pivot's column on
	position  builder.Var   // that LAPACK's swaps would have given it
	keyMask   builder.Var   // what counts of its key: nothing, unless it may still be a pivot
	key, best builder.Var   // the row's, and the greatest of the warp's
}

// top returns the first row that the steps of the panel at left change.
func (b *tiledKernel) top(left builder.Value) builder.Value {
	if b.Job == Invert {
		return b.k.Const(ptx.S32, 0)
	}
	return left
}

// panelThreads returns how many threads are in the warps that have those rows.
func (b *tiledKernel) panelThreads(left builder.Value) builder.Value {
	return roundUp(b.rows.Sub(b.top(left)), builder.WarpSize)
}

// eliminate takes the steps of the panel at left, and leaves its multipliers in the rows' new order.
func (b *tiledKernel) eliminate(left builder.Value) {
	k, top := b.k, b.top(left)
	p := tiledPanel{tiledKernel: b, left: left, row: top.Add(b.thread)}
	p.threads, p.exists = b.panelThreads(left), p.row.Lt(b.paddedRows)
	k.If(b.warp.Mul(builder.WarpSize).Lt(p.threads), func() {
		own := b.multipliers(left).row(p.row).When(p.exists)
		p.x, p.position = kernels.Vars(k, kernels.LoadRun(b.matrix.from(p.row, left).first.When(p.exists), tileSize)), k.Var(ptx.S32, p.row)
		p.keyMask = k.Var(ptx.U32, p.row.Ge(left).And(p.row.Lt(b.rows)).Select(k.Const(ptx.U32, keyBits), 0))
		p.key, p.best = k.Var(ptx.U32, 0), k.Var(ptx.U32, 0)
		p.startSearch()
		swapped, count := p.takeSteps(own)
		if b.Job == Factor {
			b.piv.At(p.row, 0).When(b.thread.Lt(count)).Store(0, swapped)
		}
		p.reorder(kernels.LoadRun(own, tileSize))
	})
}

func (p *tiledPanel) barrier() { p.k.NamedBarrier(1, p.threads) }

// takeSteps stores each column in the thread's row as it is finished. It returns
// the number of steps, and to thread j the row that step j swapped with.
func (p *tiledPanel) takeSteps(own builder.Ptr) (swapped, count builder.Value) {
	const shrink = 4 // columns that each loop has fewer than the last
	k := p.k
	k.Comment("Eliminate. Each step moves the columns one register to the left.")
	j, pivot := k.Var(ptx.S32, 0), k.Var(ptx.S32, 0)
	count = p.steps.Sub(p.left).Min(tileSize)
	for width := tileSize; width > 0; width -= shrink {
		end := count.Min(tileSize - width + shrink)
		k.While(func() builder.Pred { return j.Get().Lt(end) }, func() {
			finished, vacated := p.step(p.left.Add(j), width)
			own.Store(j, finished)
			pivot.Set(p.thread.Eq(j).Select(vacated, pivot))
			j.Set(j.Get().Add(1))
		})
	}
	k.If(count.Lt(tileSize), func() {
		for c, v := range p.x[:tileSize-1] {
			own.At(count).When(count.Lt(tileSize-c)).Store(c, v)
		}
	})
	return pivot.Get(), count
}

// step returns what becomes of the pivot's column, and the position that the pivot's row had.
// The next search starts as soon as its column is ready, and hides the update of the others.
func (p *tiledPanel) step(step builder.Value, width int) (finished, vacated builder.Value) {
	x := kernels.Get(p.x[:width])
	won := p.search(step, x)
	chosen, vacated := p.position.Get().Eq(won.position), won.position.Get()
	cleared := chosen.Not()
	if p.Job == Factor {
		cleared = cleared.And(p.position.Get().Ge(step))
	}
	multiplier := cleared.Select(won.quotient, 0)
	p.keyMask.Set(chosen.Select(0, p.keyMask))
	p.x[0].Set(multiplier.Neg().MulAdd(won.near[0], x[1]))
	p.startSearch()
	for c, u := range append(kernels.Get(won.near[1:]), kernels.LoadRun(won.row.Get().At(p.vector), width-p.vector)...) {
		p.x[c+1].Set(multiplier.Neg().MulAdd(u, x[c+2]))
	}
	p.position.Set(kernels.Swapped(p.position.Get(), step, vacated))
	if p.Job == Invert {
		p.pivot(step).When(chosen).Store(0, x[0])
		return multiplier, vacated
	}
	return cleared.Select(multiplier, x[0]), vacated
}

// reorder moves the thread's row of multipliers to its position, and tells the block what has moved.
func (p *tiledPanel) reorder(values []builder.Value) {
	k, position, width := p.k, p.position.Get(), p.k.Const(ptx.S32, tileSize)
	k.Comment("Put the panel's rows in order.")
	from, to := p.row.Sub(p.left), position.Sub(p.left)
	arrives, leaves := kernels.InRange(to, width), kernels.InRange(from, width)
	p.moves.When(arrives).Store(to, p.row)
	p.moves.At(tileSize).When(leaves).Store(from, position)
	p.barrier()
	if p.Job == Invert {
		p.newPosition(p.row).When(p.exists).Store(0, position)
		identity := p.matrix.row(p.row)
		storeRun(identity.At(p.left).When(p.exists), kernels.Unroll(tileSize, func(int) builder.Value { return k.Const(p.DType, 0) }))
		identity.When(arrives).Store(position, 1)
		storeRun(p.corner.row(to).When(arrives), values)
		for j, v := range values { // which update applies in its substitution, and must not again
			values[j] = arrives.Select(to, -1).Gt(j).Select(0, v)
		}
	}
	storeRun(p.multipliers(p.left).row(position).When(arrives.Or(leaves)), values)
}
