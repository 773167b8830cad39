package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Factors is the QR factorization of a small matrix in the registers of a group of lanes.
//
// The lanes take whole columns in turn: element [s][i] of a lane is row i of column s·lanes + rank.
// So a thread may hold all of a matrix, or one column of it. A reflector reaches the other lanes by shuffles.
type Factors struct {
	k           *builder.Kernel
	group       tile.Group
	elem        ptx.Type
	lanes, rows int
	count       int             // of reflectors
	steps       builder.Operand // how many of those are needed, or nil for all
	rank        builder.Value
	columns     []heldColumn
}

// heldColumn has a scaled column of R on and above the diagonal, and below it the reflector's v divided by overGap.
type heldColumn struct {
	elements         []builder.Var
	largest, unscale builder.Value
	tau, overGap     builder.Var
}

// FactorInRegisters factors the matrix of n columns that a group of so many lanes holds as in [Factors], with zeros in the
// columns after those. Unless steps is nil it is an S32, alike in the whole warp, at which the elimination stops.
func FactorInRegisters(k *builder.Kernel, group tile.Group, lanes, n int, columns [][]builder.Value, steps builder.Operand) Factors {
	t, rows := columns[0][0].Type(), len(columns[0])
	f := Factors{k: k, group: group, elem: t, lanes: lanes, rows: rows, count: min(rows-idleRows(t), n), steps: steps, rank: group.Rank()}
	for _, elements := range columns { // scaling a column by a power of two changes R alone
		largest := ieee.RoughMaxAbs(k, elements)
		scale, unscale := Scaling(k, largest)
		f.columns = append(f.columns, heldColumn{kernels.Vars(k, kernels.Times(elements, scale)), largest, unscale, k.Var(t, 0), k.Var(t, 0)})
	}
	for j := range f.count {
		f.ifNeeded(j, func() { f.eliminate(j) })
	}
	return f
}

// idleRows returns how many of the last rows need no reflector. The last has nothing
// below it to eliminate, but a complex one has an imaginary part to lose.
func idleRows(t ptx.Type) int { return 2 - t.Parts() }

func (f Factors) ifNeeded(j int, step func()) {
	if f.steps == nil {
		step()
		return
	}
	f.k.If(f.k.Const(ptx.S32, f.steps).Gt(j), step)
}

// choose returns a in the lanes whose rank is at least first, and b in the others.
func (f Factors) choose(first int, a builder.Value, b builder.Operand) builder.Value {
	switch {
	case first <= 0:
		return a
	case first >= f.lanes:
		return f.k.Const(a.Type(), b)
	}
	return f.rank.Ge(first).Select(a, b)
}

// only returns a in the lane of the given rank, if there is one, and b in the others.
func (f Factors) only(rank int, a, b builder.Operand) builder.Value {
	switch {
	case rank < 0 || rank >= f.lanes:
		return f.k.Const(f.elem, b)
	case f.lanes == 1:
		return f.k.Const(f.elem, a)
	}
	return f.rank.Eq(rank).Select(f.k.Const(f.elem, a), b)
}

// below gives every lane what lies below row j in the column that holds reflector j.
func (f Factors) below(j int, column []builder.Value) []builder.Value {
	return kernels.Unroll(f.rows-1-j, func(i int) builder.Value { return f.group.Broadcast(column[j+1+i], j%f.lanes) })
}

// dotBelow returns xᴴ times the end of a column.
func (f Factors) dotBelow(x []builder.Value, column []builder.Var) builder.Value {
	if len(x) == 0 {
		return f.k.Const(f.elem, 0)
	}
	return kernels.Dot(kernels.Conj(x), kernels.Get(column[f.rows-len(x):]))
}

// addMultiple adds (head, tail)·factor to a column from row j down.
func addMultiple(column []builder.Var, j int, head builder.Operand, tail []builder.Value, factor builder.Value) {
	column[j].Set(factor.MulAdd(head, column[j]))
	for i, element := range tail {
		column[j+1+i].Set(factor.MulAdd(element, column[j+1+i]))
	}
}

func (f Factors) eliminate(j int) {
	first, owner := j/f.lanes, j%f.lanes
	pivot := f.columns[first]
	x := f.below(j, kernels.Get(pivot.elements))
	dots := kernels.Unroll(len(f.columns)-first, func(s int) builder.Value { return f.dotBelow(x, f.columns[first+s].elements) })
	h := NewReflector(f.group.Broadcast(pivot.elements[j].Get(), owner), f.group.Broadcast(dots[0].Real(), owner))
	rate := h.rate()
	for s, dot := range dots {
		if later, column := owner+1-s*f.lanes, f.columns[first+s].elements; later < f.lanes {
			addMultiple(column, j, h.Gap, x, f.choose(later, h.product(column[j].Get(), dot).Mul(rate), 0))
		}
	}
	pivot.elements[j].Set(f.only(owner, h.Beta, pivot.elements[j]))
	pivot.tau.Set(f.only(owner, h.Tau, pivot.tau))
	pivot.overGap.Set(f.only(owner, h.OverGap, pivot.overGap))
}

// R returns the lane's columns of R, which has as many rows as the matrix, and zeros below its diagonal.
func (f Factors) R() [][]builder.Value {
	return kernels.Unroll(len(f.columns), func(s int) []builder.Value {
		c := f.columns[s]
		return kernels.Unroll(f.rows, func(i int) builder.Value { return f.choose(i-s*f.lanes, c.elements[i].Get().Mul(c.unscale), 0) })
	})
}

// Q returns the lane's share of the first cols columns of Q. It reflects the identity, last reflector first.
func (f Factors) Q(cols int) [][]builder.Value {
	v := kernels.Unroll(len(f.columns), func(s int) []builder.Value {
		return kernels.Times(kernels.Get(f.columns[s].elements), f.columns[s].overGap.Get())
	})
	q := kernels.Unroll(kernels.CeilDiv(cols, f.lanes), func(s int) []builder.Var {
		return kernels.Vars(f.k, kernels.Unroll(f.rows, func(i int) builder.Value { return f.only(i-s*f.lanes, 1, 0) }))
	})
	for j := min(f.count, cols) - 1; j >= 0; j-- {
		f.ifNeeded(j, func() {
			first := j / f.lanes
			x, weight := f.below(j, v[first]), f.group.Broadcast(f.columns[first].tau.Get(), j%f.lanes).Neg()
			for _, column := range q[first:] {
				addMultiple(column, j, 1, x, f.dotBelow(x, column).Add(column[j]).Mul(weight))
			}
		})
	}
	return kernels.Unroll(len(q), func(s int) []builder.Value { return kernels.Get(q[s]) })
}
