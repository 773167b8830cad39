package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// team is a group of lanes that holds columns in registers. Lane l has rows l,
// l+lanes, ... of each, and a column is the slice of those values.
type team struct {
	k            *builder.Kernel
	class        ptx.Class
	t            ptx.Type
	job          Job
	lanes, depth int           // depth is the rows that a lane has
	lane         builder.Value // within the team
	uniform      bool          // whether the whole warp has the same pivots
}

func (tm team) wholeWarp() tile.Group { return tile.Lanes(tm.k, tm.class, builder.WarpSize) }

func (tm team) row(r int) builder.Value { return tm.lane.Add(r * tm.lanes) }

func (tm team) column(element func(r int) builder.Value) []builder.Value {
	return kernels.Unroll(tm.depth, element)
}

func (tm team) variables(t ptx.Type, initial func(r int) builder.Operand) []builder.Var {
	return kernels.Unroll(tm.depth, func(r int) builder.Var { return tm.k.Var(t, initial(r)) })
}

// absent is the position of a row past the matrix's last. It is never a pivot.
const absent = -1

func startingPosition(row, rows builder.Value) builder.Value { return row.Lt(rows).Select(row, absent) }

// broadcast gives every lane a column's element in the given row.
func (tm team) broadcast(column []builder.Value, row builder.Value) builder.Value {
	v := column[0]
	for r := 1; r < len(column); r++ {
		v = row.Ge(r*tm.lanes).Select(column[r], v)
	}
	if tm.lanes == 1 {
		return v
	}
	return v.Shuffle(row.And(tm.lanes-1), tm.lanes)
}

// branchToRow runs body with the r of a row, which must be the same in the whole warp.
func (tm team) branchToRow(row builder.Value, body func(r int)) {
	var among func(from, to int)
	among = func(from, to int) {
		if middle := (from + to) / 2; middle > from {
			tm.k.IfElse(row.Lt(middle*tm.lanes), func() { among(from, middle) }, func() { among(middle, to) })
		} else {
			body(from)
		}
	}
	among(0, tm.depth)
}

// subtract returns column - u·multipliers.
func (tm team) subtract(column []builder.Value, u builder.Value, multipliers []builder.Value) []builder.Value {
	return tm.column(func(r int) builder.Value { return multipliers[r].Neg().MulAdd(u, column[r]) })
}

// inStages runs body for step = first, first+stride, ... below end(0), with as few
// of the given columns of registers as will do: end(narrower) is the first step
// for which that many are enough. Invert always needs all.
func (tm team) inStages(first, stride, columns, shrink int, end func(narrower int) builder.Value, body func(step builder.Value, width, narrower int)) {
	if tm.job == Invert {
		shrink = columns
	}
	step := tm.k.Var(ptx.S32, first)
	for width := columns; width > 0; width -= shrink {
		narrower := max(0, width-shrink)
		last := end(narrower)
		tm.k.While(func() builder.Pred { return step.Get().Lt(last) }, func() {
			body(step.Get(), width, narrower)
			step.Set(step.Get().Add(stride))
		})
	}
}
