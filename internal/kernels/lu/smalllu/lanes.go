package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// laneGroup is a group of lanes that holds columns in registers. Lane l has rows l,
// l+lanes, ... of each, and a column is the slice of those values.
type laneGroup struct {
	tile.Group
	k            *builder.Kernel
	class        ptx.Class
	t            ptx.Type
	job          Job
	lanes, depth int           // depth is the rows that a lane has
	tagUnit      int           // a power of two above the number of any row: see [pivoting]
	lane         builder.Value // within the group
}

func newLaneGroup(k *builder.Kernel, class ptx.Class, t ptx.Type, job Job, lanes, rows int) laneGroup {
	g := tile.Lanes(k, class, lanes)
	return laneGroup{g, k, class, t, job, lanes, kernels.CeilDiv(rows, lanes), kernels.CeilPow2(rows), g.Rank()}
}

func (g laneGroup) row(r int) builder.Value { return g.lane.Add(r * g.lanes) }

func (g laneGroup) column(element func(r int) builder.Value) []builder.Value {
	return kernels.Unroll(g.depth, element)
}

func (g laneGroup) variables(initial func(r int) builder.Value) []builder.Var {
	return kernels.Vars(g.k, g.column(initial))
}

// absent is the position of a row past the matrix's last. It is never a pivot.
const absent = -1

func startingPosition(row, rows builder.Value) builder.Value { return row.Lt(rows).Select(row, absent) }

// broadcast gives every lane a column's element in the given row.
func (g laneGroup) broadcast(column []builder.Value, row builder.Value) builder.Value {
	v := column[0]
	for r := 1; r < len(column); r++ {
		v = row.Ge(r*g.lanes).Select(column[r], v)
	}
	return g.Broadcast(v, row.And(g.lanes-1))
}

// branchToRow runs body with the r of a row, which must be the same in the whole warp.
func (g laneGroup) branchToRow(row builder.Value, body func(r int)) {
	var among func(from, to int)
	among = func(from, to int) {
		if middle := (from + to) / 2; middle > from {
			g.k.IfElse(row.Lt(middle*g.lanes), func() { among(from, middle) }, func() { among(middle, to) })
		} else {
			body(from)
		}
	}
	among(0, g.depth)
}

// subtract returns column - u·multipliers.
func (g laneGroup) subtract(column []builder.Value, u builder.Value, multipliers []builder.Value) []builder.Value {
	return g.column(func(r int) builder.Value { return multipliers[r].MulSub(u, column[r]) })
}

// inNarrowingLoops runs body for step = first, first+stride, ... below end(0), with as few
// of the given columns of registers as will do: end(narrower) is the first step
// for which that many are enough. Invert always needs all.
func (g laneGroup) inNarrowingLoops(first, stride, columns, shrink int, end func(narrower int) builder.Value, body func(step builder.Value, width, narrower int)) {
	if g.job == Invert {
		shrink = columns
	}
	step := g.k.Var(ptx.S32, first)
	for width := columns; width > 0; width -= shrink {
		narrower := max(0, width-shrink)
		last := end(narrower)
		g.k.While(func() builder.Pred { return step.Get().Lt(last) }, func() {
			body(step.Get(), width, narrower)
			step.Set(step.Get().Add(stride))
		})
	}
}
