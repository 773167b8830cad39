package smalllu

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// elimination is what a lane carries from step to step.
type elimination struct {
	*warpKernel
	columns [][]builder.Var // the group's. They move one to the left after each group has had a step.
	search  pivoting
	pivots  []builder.Var // for Invert, of each row
	own     staging
}

// eliminate replaces the matrix in shared memory by the result, notes the order of its rows, and returns LAPACK's info.
// For a checked inverse it also returns whether the lane's part of that is finite.
func (w *warpKernel) eliminate() (info builder.Value, finite builder.Pred) {
	k, columns := w.k, w.stagedColumns()
	e := elimination{warpKernel: w, columns: columns, own: w.shared.ofMatrix(w.index)}
	e.search, e.pivots = w.startPivoting(w.rows, w.groups), kernels.Filled(k, w.t, w.depth, 1)

	k.Comment("Eliminate.")
	shrink := max(4, w.size/6)
	if w.groups > 2 || w.depth > 2 && w.lanes == builder.WarpSize { // More loops of such long steps would take a second to compile.
		shrink = len(columns) / 3
	}
	end := func(narrower int) builder.Value { return w.steps.Min(w.cols.Sub(narrower * w.groups)) }
	w.inNarrowingLoops(0, w.groups, len(columns), shrink, end, func(step builder.Value, width, _ int) {
		e.takeTurns(step, width)
	})

	for r, tag := range kernels.Get(e.search.tags) {
		position := w.row(r).Lt(w.rows).Select(w.tagPosition(tag, w.steps), w.row(r))
		e.own.order.When(w.holds(r).And(w.group.Eq(0))).Store(position, w.row(r))
	}
	k.SyncWarp()
	if w.job == Invert {
		finite = w.stageInverse(columns, w.column(func(r int) builder.Value { return rowScale(e.pivot(r), e.search.info.Get().Ne(0)) }))
	} else {
		k.If(w.cols.Gt(w.steps), func() { w.stageRest(columns) })
	}
	k.SyncWarp()
	return e.search.info.Get(), finite
}

// turn is a step, whose column is the first that one of the groups has.
type turn struct {
	step  builder.Value
	owner builder.Operand // that group
	moves bool            // whether its update also moves the columns
	width int             // how many of a group's columns are left
}

// takeTurns takes a step with the first column of each group, and moves the columns one to the left.
// The last step's update moves them at no cost. But with many groups that would take too much code and too many registers.
func (e *elimination) takeTurns(first builder.Value, width int) {
	k, take := e.k, e.invertStep
	if e.job == Factor {
		take = e.factorStep
	} else if e.groups > 2 {
		take = e.invertStepInPlace
	}
	if e.groups <= 2 {
		take(turn{first, 0, e.groups == 1, width})
		if e.groups == 2 {
			k.If(first.Add(1).Lt(e.steps), func() { take(turn{first.Add(1), 1, true, width}) })
		}
		return
	}
	left := e.steps.Sub(first)
	k.For(0, left.Min(e.groups), 1, func(owner builder.Value) { take(turn{first.Add(owner), owner, false, width}) })
	k.If(left.Ge(e.groups), func() {
		for r := range e.depth {
			row := kernels.Unroll(width, func(c int) builder.Value { return e.columns[c][r].Get() })
			for c := range row {
				e.columns[c][r].Set(row[(c+1)%width])
			}
		}
	})
}

// pivotColumn gives every group a copy of the owner's first column, to search.
func (e *elimination) pivotColumn(t turn) []builder.Value {
	first := kernels.Get(e.columns[0])
	if e.groups == 1 {
		return first
	}
	from := e.lane.Add(e.k.Const(ptx.S32, t.owner).Mul(e.lanes))
	return e.column(func(r int) builder.Value { return e.Warp().Broadcast(first[r], from) })
}

// factorStep finishes the step's column, and stores it.
func (e *elimination) factorStep(t turn) {
	column, from := e.pivotColumn(t), e.columns[:t.width]
	if t.moves {
		from = from[1:]
	}
	pivot, divided, cleared := e.search.choose(t.step, column)
	store := func() {
		e.own.swaps.When(e.lane.Eq(0)).Store(t.step, e.tagPosition(pivot, t.step))
		for r, row := range e.ownRows(e.own) {
			row.Store(t.step, cleared[r].Select(divided[r], column[r]))
		}
	}
	if e.groups > 1 { // which has no registers to keep the column in
		e.k.If(e.group.Eq(t.owner), store)
	}
	e.update(from, pivot, e.multipliers(divided, cleared))
	if e.groups == 1 {
		store()
	}
}

// invertStep replaces the step's column with one of the inverse.
func (e *elimination) invertStep(t turn) {
	first, column := kernels.Get(e.columns[0]), e.pivotColumn(t)
	pivot, divided, cleared := e.search.choose(t.step, column)
	kernels.Set(e.pivots, e.column(func(r int) builder.Value { return cleared[r].Select(e.pivots[r], column[r]) }))

	from, replaced := e.columns, e.columns[0]
	if t.moves { // the columns move, and the first goes to the back
		from, replaced = slices.Clone(e.columns[1:]), e.columns[len(e.columns)-1]
		if e.groups > 1 {
			from = append(from, kernels.Vars(e.k, first))
		}
	}
	e.update(from, pivot, e.multipliers(divided, cleared))
	kernels.Set(replaced, e.column(func(r int) builder.Value {
		inverse := cleared[r].Select(divided[r].Neg(), 1)
		if e.groups == 1 {
			return inverse
		}
		return e.group.Eq(t.owner).Select(inverse, replaced[r])
	}))
}

// invertStepInPlace is [elimination.invertStep] with fewer registers. The pivot goes into its row's padding
// in shared memory, and the step's column becomes the identity's, of which the update makes the inverse's.
func (e *elimination) invertStepInPlace(t turn) {
	pivot, divided, cleared := e.search.choose(t.step, e.pivotColumn(t))
	multipliers := e.multipliers(divided, cleared)
	e.k.If(e.group.Eq(t.owner), func() {
		for r, row := range e.ownRows(e.own) {
			row.When(cleared[r].Not()).Store(e.size, e.columns[0][r])
			e.columns[0][r].Set(cleared[r].Select(e.k.Const(e.t, 0), 1))
		}
	})
	e.update(e.columns, pivot, multipliers)
}

// pivot returns that of the lane's row r, or 1 past the matrix's last.
func (e *elimination) pivot(r int) builder.Value {
	if e.groups <= 2 {
		return e.pivots[r].Get()
	}
	return e.own.row(e.row(r)).When(e.row(r).Lt(e.rows)).LoadOr(e.size, 1)
}

// multipliers are zero in the rows that a step spares.
func (e *elimination) multipliers(divided []builder.Value, cleared []builder.Pred) []builder.Value {
	return e.column(func(r int) builder.Value { return cleared[r].Select(divided[r], 0) })
}

// update applies a step to some columns, and makes the results the first.
func (e *elimination) update(from [][]builder.Var, pivot builder.Value, multipliers []builder.Value) {
	pivotRow := e.tagRow(pivot)
	among := func(first, end int) {
		for c, column := range from {
			values := kernels.Get(column)
			kernels.Set(e.columns[c], e.subtract(values, e.broadcast(values[first:end], pivotRow), multipliers))
		}
	}
	// A branch saves the selections, but needs the whole warp to want the same row, and repeats the code for each of a lane's rows.
	if e.matrices() == 1 && e.depth*e.groups > 2 && e.depth <= 3 {
		e.branchToRow(pivotRow, func(r int) { among(r, r+1) })
	} else {
		among(0, e.depth)
	}
}
