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
	return kernels.NewPlan(Small{t, class(rows), class(cols)}, "batch", batch, "wide", m < n, "parts", parts), true
}

// Name implements [kernels.Variant].
func (Small) Name() string { return "lstsq-small" }

// threads returns the size of a block, whose shared memory stays near 32 KiB.
func (v Small) threads() int {
	threads := min(128, 1024/v.DType.Size())
	if v.Rows == mostSmall {
		return threads / 2
	}
	return threads
}

// holds reports whether a lane has registers for so many elements.
func (v Small) holds(elements int) bool { return elements*v.DType.Size() < 768 }

// parks reports whether the short vector of a solve waits in X until the solution replaces it. That spares
// the registers for it beside the long one, and lets the substitutions be loops, which unrolled would take a second to compile.
func (v Small) parks() bool {
	return !v.holds(v.Rows+v.Cols) || v.DType.IsComplex() && v.Cols == mostSmall
}

// small is a member as one of its Cols lanes sees it. A lane first has a column
// of the tall matrix in registers, then a column of U⁻¹, and then a right-hand side.
type small struct {
	Small
	k            *builder.Kernel
	group, alone tile.Group    // the member's lanes, and this one by itself
	cols         builder.Value // of the tall matrix
	q            tile.Shared   // Rows×Cols
	u            tile.Shared   // Cols×Cols, with D⁻¹ on the diagonal and zeros past the last column
}

// Write implements [kernels.Variant].
func (v Small) Write(k *builder.Kernel, class ptx.Class) {
	members := v.threads() / v.Cols
	k.Doc("Sets X to the least-squares solution of A X = B, or to the solution of least norm if A is wide.\n"+
		"It reports the members that may lack full rank, and those whose X is not finite.",
		fmt.Sprintf("ceil(batch / %d) x parts x 1 blocks\nwhere parts is any number, among which the columns of B are shared out", members))
	k.RequireThreads(v.threads())
	batch, wide := k.Param("batch", ptx.S64, "number of members"), k.Param("wide", ptx.S32, "0 if a is A, and 1 if it is its transpose").Ne(0)
	rule, group := declareCutoff(k, v.DType.Real()), tile.Lanes(k, class, v.Cols)
	member := k.BlockID(builder.X).MulAddWide(members, group.Index().Convert(ptx.S64))
	own := member.Min(batch.Sub(1)) // groups past the batch factor its last member again, since all lanes must shuffle
	a := tile.DeclareMatrix(k, "a", v.DType, fmt.Sprintf("A or its transpose, whichever is tall: from 1 x 1 to %d x %d", v.Rows, v.Cols)).Member(own)
	b, x := tile.DeclareMatrix(k, "b", v.DType, "B").Member(own), tile.DeclareMatrix(k, "x", v.DType, "receives X").Member(own)
	status := failure.Declare(k)

	size := v.Cols*(v.Rows+v.Cols) + kernels.VectorLength(v.DType) // padded to spread the members over the banks
	factors := k.Shared("factors", v.DType, members*size).At(group.Index().Mul(size))
	q, u := tile.ColMajor(v.Rows, v.Cols).In(k, factors), tile.RowMajor(v.Cols, v.Cols).In(k, factors.At(v.Cols*v.Rows))
	m := small{v, k, group, tile.Lanes(k, class, 1), k.Const(ptx.S32, a.Cols), q, u}

	k.Comment("Load, and scale the member by a power of two.")
	column := kernels.LoadColumn(group, a, v.Rows, v.Cols)
	exponent := group.Max(m.exponentOf(column))
	down := ieee.Pow2(k, v.DType.Real(), exponent.Neg())
	column, rule.atol = kernels.Times(column, down), rule.atol.Mul(down)
	norm := group.Sum(squaredNorm(column)).Sqrt()

	k.Comment("Factor, and bound the singular values.")
	m.factor(column)
	fullRank := rule.clearedBy(norm, norm, m.inverseNorm())
	k.ReturnIf(member.Ge(batch))
	status.Report(fullRank.Not().And(group.Rank().Eq(0)), member, failure.Undecided)

	k.Comment("Solve, with a scale for each right-hand side.")
	long := func(n builder.Operand) builder.Value { return k.Const(ptx.S32, n).Convert(ptx.S64) }
	k.For(long(k.BlockID(builder.Y).Mul(v.Cols)), long(b.Cols), long(k.GridSize(builder.Y).Mul(v.Cols)), func(side builder.Value) {
		solveBy := func(solve func([]builder.Value, tile.View) []builder.Value, rows int) {
			rhs := kernels.LoadColumn(group, b.From(0, side), rows, v.Cols)
			own := m.exponentOf(rhs)
			solution := m.timesPower(solve(kernels.Times(rhs, ieee.Pow2(k, v.DType.Real(), own.Neg())), x.From(0, side)), own.Sub(exponent))
			kernels.StoreColumn(group, x.From(0, side), solution, v.Cols)
			status.Report(ieee.IsFinite(ieee.RoughMaxAbs(k, solution)).Not(), member, failure.Undecided)
		}
		k.IfElse(wide, func() { solveBy(m.leastNorm, v.Cols) }, func() { solveBy(m.leastSquares, v.Rows) })
	})
}

// timesPower returns values·2^exponent. It takes two factors, since the power may be out of range where the result is not.
func (m small) timesPower(values []builder.Value, exponent builder.Value) []builder.Value {
	half := exponent.Shr(1)
	return kernels.Times(kernels.Times(values, ieee.Pow2(m.k, m.DType.Real(), half)), ieee.Pow2(m.k, m.DType.Real(), exponent.Sub(half)))
}

// factor leaves Q and U in shared memory. In step j lane j publishes its column,
// which is then finished, and the later lanes take their share of it out of theirs.
func (m small) factor(column []builder.Value) {
	k, lane, own := m.k, m.group.Rank(), kernels.Vars(m.k, column)
	k.For(m.cols, m.Cols, 1, func(j builder.Value) { m.u.At(j, lane).Store(0, 0) })
	k.For(0, m.cols, 1, func(j builder.Value) {
		k.If(lane.Eq(j), func() { kernels.StoreColumn(m.alone, m.q.Tile(0, j, m.Rows, 1), kernels.Get(own), 1) })
		m.group.Sync()
		q := m.columnOfQ(j)
		product := kernels.Dot(kernels.Conj(q), kernels.Get(own))
		overSquare := ieee.Recip(m.group.Broadcast(product.Real(), j))
		share := product.Mul(overSquare)
		m.u.At(j, lane).Store(0, lane.Eq(j).Select(overSquare, share))
		kernels.Set(own, plus(kernels.Get(own), m.again(q, j), share.Neg()))
	})
	m.group.Sync()
}

// columnOfQ gives every lane the whole of column j.
func (m small) columnOfQ(j builder.Value) []builder.Value {
	return kernels.LoadColumn(m.alone, m.q.Tile(0, j, m.Rows, 1), m.Rows, 1)
}

// again returns column j of Q, which was loaded as q, for a second use. It reads it anew
// if there is no room to keep it beside the lane's own column, behind a barrier so that ptxas does so too.
func (m small) again(q []builder.Value, j builder.Value) []builder.Value {
	if m.holds(2 * m.Rows) {
		return q
	}
	m.group.Sync()
	return m.columnOfQ(j)
}

// overSquare returns element j of D⁻¹, which is 0 past the last column.
func (m small) overSquare(j builder.Value) builder.Value { return m.u.At(j, j).Load(0).Real() }

// inverseNorm returns the Frobenius norm of R⁻¹ = U⁻¹·D^-½.
func (m small) inverseNorm() builder.Value {
	one := m.k.Const(m.DType, 1)
	column := kernels.Unroll(m.Cols, func(i int) builder.Value { return m.group.Rank().Eq(i).Select(one, 0) })
	squares := m.k.Var(m.DType.Real(), 0)
	if m.parks() {
		m.substituteInLoops(column, backward, func(_, solved builder.Value) { squares.Set(solved.AbsSq().Add(squares)) })
	} else {
		squares.Set(squaredNorm(m.backSubstitute(column)))
	}
	return m.group.Sum(squares.Get().Mul(m.overSquare(m.group.Rank()))).Sqrt()
}

// parked returns element j of the lane's column of x.
func (m small) parked(x tile.View, j builder.Value) builder.Ptr {
	return x.At(j, m.group.Rank()).When(m.group.Rank().Lt(x.Cols))
}

// parkIn returns the function that parks element j of a short vector, unless that is padding.
func (m small) parkIn(x tile.View) func(j, element builder.Value) {
	return func(j, element builder.Value) { m.parked(x, j).When(j.Lt(m.cols)).Store(0, element) }
}

// leastSquares returns U⁻¹·D⁻¹·Qᴴ·b, which is to be stored in x. Registers have no run-time index, so each step shifts its result in.
func (m small) leastSquares(b []builder.Value, x tile.View) []builder.Value {
	k, residual := m.k, kernels.Vars(m.k, b)
	project := func(j builder.Value) builder.Value {
		q := m.columnOfQ(j)
		share := kernels.Dot(kernels.Conj(q), kernels.Get(residual)).Mul(m.overSquare(j))
		kernels.Set(residual, plus(kernels.Get(residual), m.again(q, j), share.Neg()))
		return share
	}
	if m.parks() {
		k.For(0, m.cols, 1, func(j builder.Value) { m.parkIn(x)(j, project(j)) })
		m.substituteInLoops(kernels.LoadColumn(m.group, x, m.Cols, m.Cols), backward, m.parkIn(x))
		return kernels.LoadColumn(m.group, x, m.Cols, m.Cols)
	}
	shares := kernels.Filled(k, m.DType, m.Cols, 0)
	k.For(0, m.Cols, 1, func(j builder.Value) {
		kernels.Set(shares, append(kernels.Get(shares[1:]), k.Const(m.DType, 0)))
		k.ContinueIf(j.Ge(m.cols))
		shares[m.Cols-1].Set(project(j))
	})
	return m.backSubstitute(kernels.Get(shares))
}

// leastNorm returns conj(Q)·D⁻¹·U⁻ᵀ·b, which is to be stored in x, for A = Uᵀ·Qᵀ. Each step also takes out
// what the later columns of Q have put along this one, which makes up for their loss of orthogonality.
func (m small) leastNorm(b []builder.Value, x tile.View) []builder.Value {
	var y []builder.Var
	if m.parks() {
		m.substituteInLoops(b, forward, m.parkIn(x))
	} else {
		y = kernels.Vars(m.k, m.forwardSubstitute(b))
	}
	k, sum := m.k, kernels.Filled(m.k, m.DType, m.Rows, 0)
	extend := func(j, wanted builder.Value) {
		q := m.columnOfQ(j)
		share := wanted.Sub(kernels.Dot(q, kernels.Get(sum))).Mul(m.overSquare(j))
		kernels.Set(sum, plus(kernels.Get(sum), kernels.Conj(m.again(q, j)), share))
	}
	if m.parks() {
		k.For(m.cols.Sub(1), -1, -1, func(j builder.Value) { extend(j, m.parked(x, j).Load(0)) })
		return kernels.Get(sum)
	}
	k.For(m.Cols-1, -1, -1, func(j builder.Value) {
		wanted := y[m.Cols-1].Get()
		kernels.Set(y[1:], kernels.Get(y[:m.Cols-1]))
		k.ContinueIf(j.Ge(m.cols))
		extend(j, wanted)
	})
	return kernels.Get(sum)
}

// exponentOf returns about the exponent of the largest value: one whose power and reciprocal are both normal.
func (m small) exponentOf(values []builder.Value) builder.Value {
	bias := m.DType.ExponentBias()
	return ieee.Exponent(ieee.RoughMaxAbs(m.k, values)).Max(1).Min(2*bias - 1).Sub(bias)
}

// plus returns x + y·factor.
func plus(x, y []builder.Value, factor builder.Value) []builder.Value {
	return kernels.Unroll(len(x), func(i int) builder.Value { return y[i].MulAdd(factor, x[i]) })
}

func squaredNorm(x []builder.Value) builder.Value {
	const chainLength = 8
	return kernels.SumOfSquares(x, kernels.CeilDiv(len(x), chainLength))
}
