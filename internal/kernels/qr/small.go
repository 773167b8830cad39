package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	leastSmall, mostSmall = 4, builder.WarpSize
	smallThreads          = 128
)

// Small reads members of at most Order rows and columns, and writes both of their factors out in full.
// A member has Order lanes, each with a column in registers: first of A, and then of Q.
type Small struct {
	DType ptx.Type
	Order int
}

// SmallFor plans the launch for m×n members, if they are small enough.
func SmallFor(t ptx.Type, batch, m, n int, wantQ bool) (plan kernels.Plan, ok bool) {
	order := max(leastSmall, kernels.CeilPow2(max(m, n)))
	if order > mostSmall {
		return plan, false
	}
	return kernels.NewPlan(Small{t, order}, "batch", batch, "want_q", wantQ), true
}

// Name implements [kernels.Variant].
func (Small) Name() string { return "qr-small" }

// small is a member as one of its lanes sees it.
type small struct {
	Small
	k           *builder.Kernel
	group       tile.Group
	lane, steps builder.Value
}

// Write implements [kernels.Variant].
func (v Small) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Factors each member of a batch as Q R by Householder reflections, and only reads A.\n"+
		"It reports the members that are not finite, and those whose R overflows.",
		fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", smallThreads/v.Order))
	k.RequireThreads(smallThreads)
	batch, wantQ := k.Param("batch", ptx.S64, "number of members"), k.Param("want_q", ptx.S32, "0 to leave q alone").Ne(0)
	group, member := tile.Lanes(k, class, v.Order), kernels.Over(k.GlobalID64(), v.Order)
	declare := func(name, doc string) tile.View {
		matrix := tile.DeclareMatrix(k, name, v.DType, doc).Member(member)
		matrix.Rows = member.Lt(batch).Select(matrix.Rows, 0) // groups past the batch stay for the shuffles
		return matrix
	}
	a := tile.DeclareMatrix(k, "a", v.DType, fmt.Sprintf("A, m x n, with both at most %d", v.Order)).Member(member.Min(batch.Sub(1)))
	q, r, status := declare("q", "receives Q, m x min(m, n) or m x m"), declare("r", "receives R, with a row for each column of Q"), failure.Declare(k)
	lane := group.Rank()
	m := small{v, k, group, lane, k.Const(ptx.S32, a.Rows).Sub(1).Min(a.Cols)} // the last row has nothing below it to eliminate

	k.Comment("Load, and scale each column by a power of two, which changes R alone.")
	elements := kernels.LoadColumn(group, a, v.Order, v.Order)
	largest := ieee.RoughMaxAbs(k, elements)
	scale, unscale := scaling(k, largest)
	column := kernels.Vars(k, kernels.Unroll(v.Order, func(i int) builder.Value { return elements[i].Mul(scale) }))

	k.Comment("Eliminate, and store R.")
	tau, overGap := m.eliminate(column)
	upper := kernels.Unroll(v.Order, func(i int) builder.Value { return lane.Ge(i).Select(column[i].Get().Mul(unscale), 0) })
	kernels.StoreColumn(group, r, upper, v.Order)
	k.If(ieee.IsFinite(ieee.RoughMaxAbs(k, append(upper, largest))).Not().And(member.Lt(batch)), func() {
		finite := ieee.IsFinite(largest)
		status.Report(finite, member, failure.OutOfRange)
		status.Report(finite.Not(), member, failure.NotFinite)
	})
	k.ReturnIf(wantQ.Not())

	k.Comment("Reflect the identity, last reflector first, and store Q.")
	reflector := kernels.Unroll(v.Order, func(i int) builder.Value { return column[i].Get().Mul(overGap) })
	kernels.StoreColumn(group, q, kernels.Get(m.form(reflector, tau)), v.Order)
}

// below returns the elements of lane j's column that lie below the diagonal, and their product with those of the lane's own.
func (m small) below(j int, source []builder.Value, own []builder.Var) (elements []builder.Value, product builder.Value) {
	elements = kernels.Unroll(m.Order-1-j, func(i int) builder.Value { return m.group.Broadcast(source[j+1+i], j) })
	return elements, kernels.Dot(elements, kernels.Get(own[j+1:]))
}

// addMultiple adds (head, tail)·factor to a column from row j down.
func addMultiple(column []builder.Var, j int, head builder.Operand, tail []builder.Value, factor builder.Value) {
	column[j].Set(factor.MulAdd(head, column[j]))
	for i, element := range tail {
		column[j+1+i].Set(factor.MulAdd(element, column[j+1+i]))
	}
}

// eliminate leaves R on and above the diagonal. Below it, a lane keeps its reflector divided by overGap.
func (m small) eliminate(column []builder.Var) (tau, overGap builder.Value) {
	ownTau, ownOverGap := m.k.Var(m.DType, 0), m.k.Var(m.DType, 0)
	for j := range m.Order - 1 {
		m.k.If(m.steps.Gt(j), func() {
			below, product := m.below(j, kernels.Get(column), column)
			h, owns := newReflector(m.group.Broadcast(column[j].Get(), j), m.group.Broadcast(product, j)), m.lane.Eq(j)
			addMultiple(column, j, h.gap, below, m.lane.Gt(j).Select(product.MulAdd(h.overGap, column[j]).Mul(h.overBeta), 0))
			column[j].Set(owns.Select(h.beta, column[j]))
			ownTau.Set(owns.Select(h.tau, ownTau))
			ownOverGap.Set(owns.Select(h.overGap, ownOverGap))
		})
	}
	return ownTau.Get(), ownOverGap.Get()
}

// form returns the lane's column of Q, given its reflector.
func (m small) form(reflector []builder.Value, tau builder.Value) []builder.Var {
	one := m.k.Const(m.DType, 1)
	column := kernels.Vars(m.k, kernels.Unroll(m.Order, func(i int) builder.Value { return m.lane.Eq(i).Select(one, 0) }))
	for j := m.Order - 2; j >= 0; j-- {
		m.k.If(m.steps.Gt(j), func() {
			below, product := m.below(j, reflector, column)
			addMultiple(column, j, 1, below, product.Add(column[j]).Mul(m.group.Broadcast(tau, j).Neg()))
		})
	}
	return column
}
