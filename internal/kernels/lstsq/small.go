package lstsq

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
	// sidesPerLane is how many right-hand sides a lane takes before another block shares the member.
	sidesPerLane = 4
)

// Small solves a batch of problems in one launch, for an A or Aᵀ of at most Rows×Cols.
//
// It factors that tall matrix as Q·U by modified Gram-Schmidt, where U is unit upper triangular and the columns
// of Q are orthogonal but not normalized, so that R = D^½·U for their squared norms D. Taking the
// right-hand side through the same steps makes this as stable as Householder's QR (Björck). Unlike
// that it treats all rows alike, so their order does not matter when their scales differ.
type Small struct {
	DType      ptx.Type
	Rows, Cols int
}

// SmallFor plans the launch for m×n members of A with that many right-hand sides, if they are small enough.
func SmallFor(t ptx.Type, batch, m, n, sides int) (plan kernels.Plan, ok bool) {
	rows, cols := max(m, n), min(m, n)
	if rows > mostSmall {
		return plan, false
	}
	class := func(size int) int { return max(leastSmall, kernels.CeilPow2(size)) }
	parts := min(kernels.CeilDiv(sides, sidesPerLane*class(cols)), math.MaxUint16)
	return kernels.NewPlan(Small{t, class(rows), class(cols)}, "batch", batch, "rows", rows, "cols", cols, "sides", sides, "wide", m < n, "parts", parts), true
}

// Name implements [kernels.Variant].
func (Small) Name() string { return "lstsq-small" }

// threads returns the size of a block, whose shared memory stays near 32 KiB.
func (v Small) threads() int {
	if v.Rows == mostSmall {
		return 64
	}
	return 128
}

// small is a member as one of its Cols lanes sees it. A lane first has a column of the tall matrix in
// registers, then a column of U⁻¹, and then a right-hand side. If there are fewer columns
// than lanes, the first lanes have zeros, so that the last column is always at the same place.
type small struct {
	Small
	k           *builder.Kernel
	lane, first builder.Value // first is the lane that has column 0
	rows        builder.Value // of the tall matrix; 0 in lanes that have no member
	q           builder.Ptr   // shared, column by column
	u           builder.Ptr   // shared, row by row, with D⁻¹ on the diagonal
}

// Write implements [kernels.Variant].
func (v Small) Write(k *builder.Kernel, _ ptx.Class) {
	members := v.threads() / v.Cols
	k.Doc("Sets X to the least-squares solution of A X = B, or to the solution of least norm if A is wide.\n"+
		"It reports the members that may lack full rank, and those whose X is not finite.",
		fmt.Sprintf("ceil(batch / %d) x parts x 1 blocks\nwhere parts is any number, among which the columns of B are shared out", members))
	k.RequireThreads(v.threads())
	batch := k.Param("batch", ptx.S64, "number of members")
	rows, cols := k.Param("rows", ptx.S32, fmt.Sprintf("rows of a, from cols to %d", v.Rows)), k.Param("cols", ptx.S32, fmt.Sprintf("columns of a, from 1 to %d", v.Cols))
	sides, wide := k.Param("sides", ptx.S64, "columns of B and X"), k.Param("wide", ptx.S32, "0 if a is A, and 1 if it is its transpose").Ne(0)
	rule := declareCutoff(k, v.DType)
	slot, lane := kernels.Coordinates(k.ThreadID(), v.Cols)
	member := k.BlockID(builder.X).MulAddWide(members, slot.Convert(ptx.S64))
	a := tile.DeclareView(k, "a", v.DType, "A or its transpose, whichever is tall").Member(member)
	b, x := tile.DeclareView(k, "b", v.DType, "B").Member(member), tile.DeclareView(k, "x", v.DType, "receives X").Member(member)
	status := failure.Declare(k)

	size := v.Cols*(v.Rows+v.Cols) + kernels.VectorLength(v.DType) // padded to spread the members over the banks
	exists, q := member.Lt(batch), k.Shared("factors", v.DType, members*size).At(slot.Mul(size))
	m := small{v, k, lane, cols.Neg().Add(v.Cols), exists.Select(rows, 0), q, q.At(v.Cols * v.Rows)}

	k.Comment("Load, and scale the member by a power of two.")
	column := m.load(a.From(0, lane.Sub(m.first)), v.Rows, 0, lane.Ge(m.first).Select(m.rows, 0))
	exponent := k.Reduce(exponentOf(column), v.Cols, kernels.Max)
	down := ieee.Pow2(k, v.DType, exponent.Neg())
	column, rule.atol = times(column, down), rule.atol.Mul(down)
	norm := m.root(kernels.Dot(column, column))

	k.Comment("Factor, and bound the singular values.")
	m.factor(column)
	fullRank := rule.clearedBy(norm, norm, m.inverseNorm())
	k.ReturnIf(exists.Not())
	status.Report(fullRank.Not().And(lane.Eq(0)), member, failure.Undecided)

	k.Comment("Solve, with a scale for each right-hand side.")
	start, step := k.BlockID(builder.Y).MulAdd(v.Cols, lane), k.GridSize(builder.Y).Mul(v.Cols)
	k.For(start.Convert(ptx.S64), sides, step.Convert(ptx.S64), func(side builder.Value) {
		// solveBy takes rhs to the rows [from, to) of what solve returns.
		solveBy := func(solve func([]builder.Value) []builder.Value, rhs []builder.Value, from, to builder.Operand) {
			own := exponentOf(rhs)
			solution := solve(times(rhs, ieee.Pow2(k, v.DType, own.Neg())))
			status.Report(m.store(x.From(0, side), solution, from, to, own.Sub(exponent)).Not(), member, failure.Undecided)
		}
		k.IfElse(wide,
			func() { solveBy(m.leastNorm, m.load(b.From(0, side), v.Cols, m.first, v.Cols), 0, m.rows) },
			func() { solveBy(m.leastSquares, m.load(b.From(0, side), v.Rows, 0, m.rows), m.first, v.Cols) })
	})
}

// each visits the places [from, to) of n, each with its element of a column that starts at place from.
func (m small) each(column tile.View, n int, from, to builder.Operand, visit func(i int, inside builder.Pred, element builder.Ptr)) {
	start := m.k.Const(ptx.S32, from)
	element := column.At(start.Neg(), 0)
	for i := range n {
		inside := start.Le(i).And(m.k.Const(ptx.S32, to).Gt(i))
		visit(i, inside, element.When(inside))
		element = element.At(column.RowStride)
	}
}

// load returns a column at the places [from, to) of n, and zeros around it.
func (m small) load(column tile.View, n int, from, to builder.Operand) (values []builder.Value) {
	m.each(column, n, from, to, func(_ int, _ builder.Pred, element builder.Ptr) { values = append(values, element.Load(0)) })
	return values
}

// store writes the places [from, to) of values, times 2^exponent, and returns whether all are finite.
func (m small) store(column tile.View, values []builder.Value, from, to builder.Operand, exponent builder.Value) builder.Pred {
	half := exponent.Shr(1) // the whole power may be out of range where the result is not
	values = times(times(values, ieee.Pow2(m.k, m.DType, half)), ieee.Pow2(m.k, m.DType, exponent.Sub(half)))
	m.each(column, len(values), from, to, func(i int, _ builder.Pred, element builder.Ptr) { element.Store(0, values[i]) })
	return kernels.Fold(kernels.Unroll(len(values), func(i int) builder.Pred { return ieee.Exponent(values[i]).Lt(ieee.Special(m.DType)) }), builder.Pred.And)
}

// factor leaves Q and U in shared memory. In step j lane j publishes its column,
// which is then finished, and the later lanes take their share of it out of theirs.
func (m small) factor(column []builder.Value) {
	k, own := m.k, kernels.Vars(m.k, column)
	k.For(0, m.first, 1, func(j builder.Value) { m.u.At(j.Mul(m.Cols)).Store(m.lane, 0) })
	k.For(m.first, m.Cols, 1, func(j builder.Value) {
		published, vector := m.q.At(j.Mul(m.Rows)), kernels.VectorLength(m.DType)
		k.If(m.lane.Eq(j), func() {
			for i := 0; i < m.Rows; i += vector {
				published.StoreVec(i, kernels.Get(own[i:i+vector])...)
			}
		})
		k.SyncWarp()
		q := kernels.LoadRun(published, m.Rows)
		product := kernels.Dot(q, kernels.Get(own))
		overSquare := ieee.Recip(product.Shuffle(j, m.Cols))
		share := product.Mul(overSquare)
		m.u.At(j.Mul(m.Cols)).Store(m.lane, m.lane.Eq(j).Select(overSquare, share))
		kernels.Set(own, plus(kernels.Get(own), q, share.Neg()))
	})
	k.SyncWarp()
}

// overSquare returns element j of D⁻¹, which is 0 before the first column.
func (m small) overSquare(j builder.Value) builder.Value { return m.u.Load(j.Mul(m.Cols + 1)) }

// inverseNorm returns the Frobenius norm of R⁻¹ = U⁻¹·D^-½.
func (m small) inverseNorm() builder.Value {
	one := m.k.Const(m.DType, 1)
	column := m.backSubstitute(kernels.Unroll(m.Cols, func(i int) builder.Value { return m.lane.Eq(i).Select(one, 0) }))
	return m.root(kernels.Dot(column, column).Mul(m.overSquare(m.lane)))
}

// root returns the square root of the sum over the member's lanes.
func (m small) root(squares builder.Value) builder.Value {
	return m.k.Reduce(squares, m.Cols, kernels.Add).Sqrt()
}

// leastSquares returns U⁻¹·D⁻¹·Qᵀ·b.
func (m small) leastSquares(b []builder.Value) []builder.Value {
	residual, shares := kernels.Vars(m.k, b), kernels.Filled(m.k, m.DType, m.Cols, 0)
	m.k.For(m.first, m.Cols, 1, func(j builder.Value) {
		q := kernels.LoadRun(m.q.At(j.Mul(m.Rows)), m.Rows)
		share := kernels.Dot(q, kernels.Get(residual)).Mul(m.overSquare(j))
		kernels.Set(residual, plus(kernels.Get(residual), q, share.Neg()))
		kernels.Set(shares, append(kernels.Get(shares[1:]), share)) // registers have no run-time index, so shift
	})
	return m.backSubstitute(kernels.Get(shares))
}

// leastNorm returns Q·D⁻¹·U⁻ᵀ·b. Each step also takes out what the later columns
// of Q have put along this one, which makes up for their loss of orthogonality.
func (m small) leastNorm(b []builder.Value) []builder.Value {
	x, y := kernels.Filled(m.k, m.DType, m.Rows, 0), kernels.Vars(m.k, m.forwardSubstitute(b))
	m.k.For(m.Cols-1, m.first.Sub(1), -1, func(j builder.Value) {
		q := kernels.LoadRun(m.q.At(j.Mul(m.Rows)), m.Rows)
		share := y[m.Cols-1].Get().Sub(kernels.Dot(q, kernels.Get(x))).Mul(m.overSquare(j))
		kernels.Set(x, plus(kernels.Get(x), q, share))
		kernels.Set(y[1:], kernels.Get(y[:m.Cols-1]))
	})
	return kernels.Get(x)
}

// rowOfU returns the elements of row i that lie right of the diagonal.
func (m small) rowOfU(i int) []builder.Value {
	aligned := i + 1 - (i+1)%kernels.VectorLength(m.DType)
	return kernels.LoadRun(m.u.At(i*m.Cols+aligned), m.Cols-aligned)[i+1-aligned:]
}

// backSubstitute overwrites z with U⁻¹·z.
func (m small) backSubstitute(z []builder.Value) []builder.Value {
	for i := m.Cols - 2; i >= 0; i-- {
		z[i] = z[i].Sub(kernels.Dot(m.rowOfU(i), z[i+1:]))
	}
	return z
}

// forwardSubstitute overwrites z with U⁻ᵀ·z.
func (m small) forwardSubstitute(z []builder.Value) []builder.Value {
	for i := range m.Cols - 1 {
		copy(z[i+1:], plus(z[i+1:], m.rowOfU(i), z[i].Neg()))
	}
	return z
}

// exponentOf returns about the exponent of the largest value: one whose power and reciprocal are both normal.
func exponentOf(values []builder.Value) builder.Value {
	bias := values[0].Type().ExponentBias()
	biased := kernels.Fold(kernels.Unroll(len(values), func(i int) builder.Value { return ieee.Exponent(values[i]) }), kernels.Max)
	return biased.Max(1).Min(2*bias - 1).Sub(bias)
}

// plus returns x + y·factor.
func plus(x, y []builder.Value, factor builder.Value) []builder.Value {
	return kernels.Unroll(len(x), func(i int) builder.Value { return y[i].MulAdd(factor, x[i]) })
}

func times(x []builder.Value, factor builder.Value) []builder.Value {
	return kernels.Unroll(len(x), func(i int) builder.Value { return x[i].Mul(factor) })
}
