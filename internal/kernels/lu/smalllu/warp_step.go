package smalllu

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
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
	end := func(narrower int) builder.Value { return w.steps.Min(w.cols.Sub(narrower)) }
	w.inNarrowingLoops(0, w.groups, len(columns), max(4, w.size/6), end, func(step builder.Value, width, _ int) {
		if w.job == Factor {
			e.factorStep(step, width)
			return
		}
		e.invertStep(step, 0)
		for owner := 1; owner < w.groups; owner++ {
			k.If(step.Add(owner).Lt(w.steps), func() { e.invertStep(step.Add(owner), owner) })
		}
	})

	for r, tag := range kernels.Get(e.search.tags) {
		position := w.row(r).Lt(w.rows).Select(w.tagPosition(tag, w.steps), w.row(r))
		e.own.order.When(w.holds(r).And(w.group.Eq(0))).Store(position, w.row(r))
	}
	k.SyncWarp()
	if w.job == Invert {
		finite = w.stageInverse(columns, w.column(func(r int) builder.Value { return rowScale(e.pivots[r].Get(), e.search.info.Get().Ne(0)) }))
	} else {
		k.If(w.cols.Gt(w.steps), func() { w.stageRest(columns) })
	}
	k.SyncWarp()
	return e.search.info.Get(), finite
}

// factorStep finishes the first column, and stores it.
func (e *elimination) factorStep(step builder.Value, width int) {
	column := kernels.Get(e.columns[0])
	pivot, divided, cleared := e.search.choose(step, column)
	e.update(e.columns[1:width], pivot, divided, cleared)
	e.own.swaps.When(e.lane.Eq(0)).Store(step, e.tagPosition(pivot, step))
	for r, row := range e.ownRows(e.own) {
		row.Store(step, cleared[r].Select(divided[r], column[r]))
	}
}

// invertStep replaces the first column of the owner's group with one of the inverse. Every group searches a copy of it.
func (e *elimination) invertStep(step builder.Value, owner int) {
	first := kernels.Get(e.columns[0])
	column := first
	if e.groups > 1 {
		column = e.column(func(r int) builder.Value { return e.Warp().Broadcast(first[r], e.lane.Add(owner*e.lanes)) })
	}
	pivot, divided, cleared := e.search.choose(step, column)
	kernels.Set(e.pivots, e.column(func(r int) builder.Value { return cleared[r].Select(e.pivots[r], column[r]) }))

	from, replaced := e.columns, e.columns[0]
	if owner == e.groups-1 { // the columns move, and the first goes to the back
		from, replaced = slices.Clone(e.columns[1:]), e.columns[len(e.columns)-1]
		if e.groups > 1 {
			from = append(from, kernels.Vars(e.k, first))
		}
	}
	e.update(from, pivot, divided, cleared)
	kernels.Set(replaced, e.column(func(r int) builder.Value {
		inverse := cleared[r].Select(divided[r].Neg(), 1)
		if e.groups == 1 {
			return inverse
		}
		return e.group.Eq(owner).Select(inverse, replaced[r])
	}))
}

// update applies a step to some columns, and makes the results the first.
func (e *elimination) update(from [][]builder.Var, pivot builder.Value, divided []builder.Value, cleared []builder.Pred) {
	pivotRow, multipliers := e.tagRow(pivot), e.column(func(r int) builder.Value { return cleared[r].Select(divided[r], 0) })
	among := func(first, end int) {
		for c, column := range from {
			values := kernels.Get(column)
			kernels.Set(e.columns[c], e.subtract(values, e.broadcast(values[first:end], pivotRow), multipliers))
		}
	}
	// A branch saves the selections, but needs the whole warp to want the same row.
	if e.matrices() == 1 && e.depth*e.groups > 2 {
		e.branchToRow(pivotRow, func(r int) { among(r, r+1) })
	} else {
		among(0, e.depth)
	}
}
