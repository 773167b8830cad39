package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
)

// eliminate takes a panel's steps. Turn j applies step j-1 and starts step j:
// the warp with column j updates it first, and chooses the pivot while the
// others update theirs. After each round of the warps, the columns rotate.
//
// A step has one barrier, where warps go when they need its pivot. In a narrow panel
// the chooser goes as soon as it has the pivot, and catches up with its other
// columns afterwards; Invert has too many for that to pay. Two sets of multipliers
// alternate: step j's are written after step j-1's barrier, before which every
// warp has read j-2's.
func (b *blockKernel) eliminate(p panel, steps builder.Value) {
	k := b.k
	k.Comment("Eliminate.")
	k.If(b.warp.Eq(0), func() { b.choose(p, b.loadColumn(b.positions), p.left) })
	rounds := kernels.Over(p.cols.Add(b.warps-1), b.warps)
	end := func(narrower int) builder.Value {
		if narrower == 0 {
			return steps.Add(1)
		}
		return steps.Add(1).Min(rounds.Sub(narrower).Mul(b.warps))
	}
	b.inNarrowingLoops(1, 1, b.width, 4, end, func(j builder.Value, width, narrower int) {
		chooser, previous := j.And(b.warps-1), p.left.Add(j).Sub(1)
		k.If(chooser.Eq(0), func() { b.rotate(p) })
		if b.job != Invert {
			k.If(b.warp.Ne(j.Sub(1).And(b.warps-1)), b.stepBarrier)
		} else {
			b.stepBarrier()
		}
		pivotRow, multipliers := b.choice(previous).row(), b.loadColumn(b.multipliersOf(previous))

		choosing := b.warp.Eq(chooser).And(j.Lt(steps))
		k.If(choosing, func() {
			positions, column := b.loadColumn(b.positions), kernels.Get(p.columns[0])
			kernels.Set(p.columns[0], b.subtract(column, b.broadcast(column, pivotRow), multipliers))
			b.choose(p, positions, previous.Add(1))
		})
		b.update(p.columns[:width], pivotRow, multipliers, b.spare(choosing, chooser, rounds.Sub(kernels.Over(j, b.warps)), narrower))
	})
	k.Barrier()
}

// spare returns what turns the pivot row's element in column c to zero where the
// step must not touch that column. The chooser has updated its first column already.
// LU must also leave those that it has finished, which come round again after the unfinished ones.
func (b *blockKernel) spare(choosing builder.Pred, chooser, unfinished builder.Value, narrower int) func(c int, u builder.Value) builder.Value {
	return func(c int, u builder.Value) builder.Value {
		if c == 0 {
			u = choosing.Select(0, u)
		}
		if b.job == Factor && c == 0 { // warps before the chooser have had their turn in this round
			u = b.warp.Ge(chooser).Select(u, 0)
		}
		if b.job == Factor && c >= narrower {
			u = unfinished.Gt(c).Select(u, 0)
		}
		return u
	}
}

// update takes from each column the multipliers times its element in the pivot's row, as adjust leaves that.
func (b *blockKernel) update(columns [][]builder.Var, pivotRow builder.Value, multipliers []builder.Value, adjust func(c int, u builder.Value) builder.Value) {
	for c, u := range b.broadcastRow(columns, pivotRow) {
		u = adjust(c, u)
		kernels.Set(columns[c], b.subtract(kernels.Get(columns[c]), u, multipliers))
	}
}

func (b *blockKernel) multipliersOf(step builder.Value) builder.Ptr {
	return b.multipliers.Offset(step.And(1), b.size)
}

// stepBarrier is named, since warps may reach it at different places.
func (b *blockKernel) stepBarrier() { b.k.NamedBarrier(1, b.threads()) }

// choice names a pivot in an S32. From the top, it has the row's position, so
// that the least choice is LAPACK's on a tie; the row; and the pivot's sign.
type choice struct{ builder.Value }

const choicePosition = 2 * MaxBlock // the weight of the position

func (c choice) row() builder.Value      { return c.Shr(1).And(MaxBlock - 1) }
func (c choice) position() builder.Value { return kernels.Over(c.Value, choicePosition) }

// search returns the pivot of a column. Positions count from the step in the search, which leaves out the rows above.
func (b *blockKernel) search(column, positions []builder.Value, step builder.Value) (magnitude builder.Value, _ choice) {
	magnitude, best := b.ArgMaxAbs(column, b.column(func(r int) builder.Value {
		return positions[r].Sub(step).MulAdd(choicePosition, b.row(r).Mul(2)).Add(signBit(column[r]))
	}))
	return magnitude, choice{step.MulAdd(choicePosition, best)}
}

// choose finds the pivot in the warp's first column, and tells the block.
func (b *blockKernel) choose(p panel, positions []builder.Value, step builder.Value) {
	column, leader := kernels.Get(p.columns[0]), b.lane.Eq(0)
	magnitude, found := b.search(column, positions, step)
	vacated, pivot := found.position(), b.signedPivot(column, found.Value, found.row)
	isPivot := kernels.Unroll(b.depth, func(r int) builder.Pred { return positions[r].Eq(vacated) })
	b.storeColumn(b.positions, b.column(func(r int) builder.Value {
		return isPivot[r].Select(step, positions[r].Eq(step).Select(vacated, positions[r]))
	}))
	b.choices.When(leader).Store(step, found.Value)

	divided := quotients(b.k, column, magnitude, pivot)
	cleared := kernels.Unroll(b.depth, func(r int) builder.Pred {
		if b.job == Factor { // which spares the earlier pivot rows too
			return isPivot[r].Not().And(positions[r].Ge(step))
		}
		return isPivot[r].Not()
	})
	multipliers := b.column(func(r int) builder.Value { return cleared[r].Select(divided[r], 0) })
	b.storeColumn(b.multipliersOf(step), multipliers)
	switch b.job {
	case Factor:
		b.stepBarrier()
		kernels.Set(p.columns[0], b.column(func(r int) builder.Value { return cleared[r].Select(divided[r], column[r]) }))
	case Invert: // The step turns this column of the identity into one of the inverse.
		kernels.Set(p.columns[0], b.column(func(r int) builder.Value { return isPivot[r].Select(b.k.Const(b.t, 1), 0) }))
	case InvertByPanels:
		b.stepBarrier()
		b.storeColumn(b.workColumn(step), multipliers)
	}
	if b.job != Factor {
		if !b.t.IsComplex() {
			pivot = magnitude.CopySign(pivot)
		}
		b.pivots.When(leader).Store(step, pivot)
	}
	b.firstZero.When(leader.And(magnitude.Eq(0))).AtomicMin(0, step)
}

// rotate moves the warp's first column to the back.
func (b *blockKernel) rotate(p panel) {
	first := kernels.Get(p.columns[0])
	for c, column := range p.columns[1:] {
		kernels.Set(p.columns[c], kernels.Get(column))
	}
	kernels.Set(p.columns[b.width-1], first)
}

// broadcastRow is broadcast for many columns. The whole warp wants the same
// row, so it branches to the registers that hold it.
func (b *blockKernel) broadcastRow(columns [][]builder.Var, row builder.Value) []builder.Value {
	elements := kernels.Filled(b.k, b.t, len(columns), 0)
	holder := row.And(b.lanes - 1)
	b.branchToRow(row, func(r int) {
		for c, column := range columns {
			elements[c].Set(b.Broadcast(column[r].Get(), holder))
		}
	})
	return kernels.Get(elements)
}
