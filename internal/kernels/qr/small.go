package qr

import (
	"fmt"
	"math"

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

// SmallFor plans the launch for m×n members, if they are small enough. qCols is 0 if Q is not wanted.
func SmallFor(t ptx.Type, batch, m, n, rRows, qCols int) (plan kernels.Plan, ok bool) {
	order := max(leastSmall, kernels.CeilPow2(max(m, n)))
	if order > mostSmall {
		return plan, false
	}
	return kernels.NewPlan(Small{t, order}, "batch", batch, "m", m, "n", n, "r_rows", rRows, "q_cols", qCols), true
}

// Name implements [kernels.Variant].
func (Small) Name() string { return "qr-small" }

// small is a member as one of its lanes sees it.
type small struct {
	Small
	k           *builder.Kernel
	lane, steps builder.Value
}

// Write implements [kernels.Variant].
func (v Small) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Factors each member of a batch as Q R by Householder reflections, and only reads A.\n"+
		"It reports the members that are not finite, and those whose R overflows.",
		fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", smallThreads/v.Order))
	k.RequireThreads(smallThreads)
	batch := k.Param("batch", ptx.S64, "number of members")
	rows, cols := k.Param("m", ptx.S32, fmt.Sprintf("rows of A, at most %d", v.Order)), k.Param("n", ptx.S32, fmt.Sprintf("columns of A, at most %d", v.Order))
	rRows, qCols := k.Param("r_rows", ptx.S32, "rows of R: min(m, n) or m"), k.Param("q_cols", ptx.S32, "columns of Q: r_rows, or 0 to leave q alone")
	member, lane := kernels.Over(k.GlobalID64(), v.Order), k.ThreadID().And(v.Order-1)
	declare := func(name, doc string) tile.View {
		return tile.DeclareView(k, name, v.DType, doc).Member(member).From(0, lane)
	}
	a, q, r, status := declare("a", "A"), declare("q", "receives Q"), declare("r", "receives R"), failure.Declare(k)
	m := small{v, k, lane, rows.Sub(1).Min(cols)} // the last row has nothing below it to eliminate
	height := func(rows, cols builder.Value) builder.Value {
		return member.Lt(batch).And(lane.Lt(cols)).Select(rows, 0)
	}

	k.Comment("Load, and scale each column by a power of two, which changes R alone.")
	var elements []builder.Value
	m.each(a, height(rows, cols), func(_ int, element builder.Ptr) { elements = append(elements, element.Load(0)) })
	largest := ieee.FromTopWord(k, v.DType, largestTopWord(elements))
	status.Report(largest.Lt(math.Inf(1)).Not(), member, failure.NotFinite)
	scale, unscale := scaling(k, largest)
	column := kernels.Vars(k, kernels.Unroll(v.Order, func(i int) builder.Value { return elements[i].Mul(scale) }))

	k.Comment("Eliminate, and store R.")
	tau, overGap := m.eliminate(column)
	upper := kernels.Unroll(v.Order, func(i int) builder.Value { return lane.Ge(i).Select(column[i].Get().Mul(unscale), 0) })
	m.each(r, height(rRows, cols), func(i int, element builder.Ptr) { element.Store(0, upper[i]) })
	overflows := largestTopWord(upper).Ge(ieee.TopWordOf(v.DType, math.Inf(1)))
	status.Report(overflows.And(height(rRows, cols).Gt(0)), member, failure.OutOfRange)
	k.ReturnIf(qCols.Eq(0))

	k.Comment("Reflect the identity, last reflector first, and store Q.")
	product := m.form(kernels.Unroll(v.Order, func(i int) builder.Value { return column[i].Get().Mul(overGap) }), tau)
	m.each(q, height(rows, qCols), func(i int, element builder.Ptr) { element.Store(0, product[i].Get()) })
}

// largestTopWord returns the top word of the greatest magnitude, among which NaN is above infinity.
func largestTopWord(values []builder.Value) builder.Value {
	return kernels.Fold(kernels.Unroll(len(values), func(i int) builder.Value { return ieee.TopWord(values[i]).And(math.MaxInt32) }), kernels.Max)
}

// each visits the elements of a column that has the given number of rows.
func (m small) each(column tile.View, rows builder.Value, visit func(i int, element builder.Ptr)) {
	element := column.First
	for i := range m.Order {
		visit(i, element.When(rows.Gt(i)))
		element = element.At(column.RowStride)
	}
}

// below returns the elements of lane j's column that lie below the diagonal, and their product with those of the lane's own.
func (m small) below(j int, source []builder.Value, own []builder.Var) (elements []builder.Value, product builder.Value) {
	elements = kernels.Unroll(m.Order-1-j, func(i int) builder.Value { return source[j+1+i].Shuffle(j, m.Order) })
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
			h, owns := newReflector(column[j].Get().Shuffle(j, m.Order), product.Shuffle(j, m.Order)), m.lane.Eq(j)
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
			addMultiple(column, j, 1, below, product.Add(column[j]).Mul(tau.Shuffle(j, m.Order).Neg()))
		})
	}
	return column
}
