package factors

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// rowSpreadBits is the base-2 logarithm of the ratio of two rows' sizes up to which they
// count as alike. Partial pivoting can lose that many bits by choosing a row for its scale.
const rowSpreadBits = 12

// Outcome is what a call wants to know of a factorization: each member's status and,
// unless their pointers are null, the norm of A and the determinant.
type Outcome struct {
	status failure.Status
	norm   tile.View
	dets   determinants
}

// DeclareOutcome declares the arguments status, norm, det and log_abs.
func DeclareOutcome(k *builder.Kernel, t ptx.Type) Outcome {
	return Outcome{failure.Declare(k), tile.DeclareView(k, "norm", t.Real(), "receives the 1-norm of A; may be null"), declareDeterminants(k, t)}
}

// Measures returns whether the norm or the determinant is wanted, for which A must be [Measure]d.
func (o Outcome) Measures() builder.Pred { return kernels.Given(o.norm).Or(kernels.Given(o.dets.det)) }

// Measure returns the greatest magnitude in row i of an n×n matrix, and the sum of the magnitudes in column i.
// For the first, a complex element counts by its larger part.
func Measure(k *builder.Kernel, t ptx.Type, n builder.Value, element func(i, j builder.Value) builder.Ptr, i builder.Value) (rowMax, colSum builder.Value) {
	largest, sum := k.Var(t.Real(), 0), k.Var(t.Real(), 0)
	k.For(0, n, 1, func(j builder.Value) {
		largest.Set(ieee.LargerPart(element(i, j).Load(0)).Max(largest))
		sum.Set(element(j, i).Load(0).Abs().Add(sum))
	})
	return largest.Get(), sum.Get()
}

// StoreNorm stores the greatest of the columns' sums, if that is wanted. It calls colSum once for each column.
func (o Outcome) StoreNorm(g Group, colSum func(j builder.Value) builder.Value) {
	norm := g.reduce(o.norm.First.Elem(), 0, maxOrNaN, colSum)
	o.norm.Member(g.member).First.When(g.leads.And(kernels.Given(o.norm))).Store(0, norm)
}

func maxOrNaN(a, b builder.Value) builder.Value { return a.Gt(b).Or(a.IsNaN()).Select(a, b) }

// Conclude reports the member's status, and stores its determinant if that is wanted.
// rowMax is read only if [Outcome.Measures].
//
// The diagonal of U is enough to go by. An infinity or NaN anywhere else in A or
// its factors spreads down its column or along its row, and so reaches a later pivot.
func (o Outcome) Conclude(g Group, diagonal, pivots, rowMax Vector) {
	g.k.Comment("Report a pivot that is zero or not finite.")
	least := g.leastPivot(o.norm.First.Elem(), diagonal, func(i, size builder.Value) {
		cause := size.Eq(0).Select(int32(failure.Singular), g.k.Const(ptx.S32, int32(failure.Overflow)))
		o.status.ReportAt(isOrdinary(size).Not(), g.member, cause, i)
	})
	g.k.If(o.Measures(), func() {
		o.status.Report(g.leads.And(g.isBadlyScaled(least, rowMax)), g.member, failure.Undecided)
		g.k.If(kernels.Given(o.dets.det), func() { o.dets.store(g, g.narrowed().determinant(o.dets.det.First.Elem(), diagonal, pivots)) })
	})
}

// leastPivot shows visit the magnitude of each of the lane's pivots, and returns the least of them.
func (g Group) leastPivot(elem ptx.Type, diagonal Vector, visit func(i, size builder.Value)) builder.Value {
	least := g.k.Var(elem, math.Inf(1))
	g.each(func(i builder.Value) {
		size := ieee.LargerPart(diagonal(i).Load(0))
		visit(i, size)
		least.Set(size.Min(least))
	})
	return least.Get()
}

// isBadlyScaled returns whether the scale of A may have spoilt its factors. It has not if the rows are alike in size,
// the norm is far from overflow, and no pivot is so small that what underflowed on the way to it could matter.
func (g Group) isBadlyScaled(leastPivot builder.Value, rowMax Vector) builder.Pred {
	g.k.Comment("Tell whether the scale of A may have spoilt the factors.")
	elem := leastPivot.Type()
	smallest, largest := g.extremes(elem, math.Inf(1), 0, rowMax)
	tiny := ieee.LeastSafe(elem)
	return smallest.Mul(1 << rowSpreadBits).Lt(largest).Or(largest.Gt(1 / tiny)).
		Or(g.Min(leastPivot).Lt(largest.Mul(elem.Epsilon()).Max(tiny)))
}

// extremes gives every lane the least and the greatest of a vector, starting from top and bottom.
func (g Group) extremes(elem ptx.Type, top, bottom builder.Operand, v Vector) (least, greatest builder.Value) {
	low, high := g.k.Var(elem, top), g.k.Var(elem, bottom)
	g.each(func(i builder.Value) {
		x := v(i).Load(0)
		low.Set(x.Min(low))
		high.Set(x.Max(high))
	})
	return g.Min(low.Get()), g.Max(high.Get())
}

// determinants are the arguments that receive them, in either form.
type determinants struct{ det, logAbs tile.View }

func declareDeterminants(k *builder.Kernel, t ptx.Type) determinants {
	return determinants{
		tile.DeclareView(k, "det", t, "receives the determinant, or with log_abs its sign; may be null"),
		tile.DeclareView(k, "log_abs", t.Real(), "receives the logarithm of its magnitude; may be null"),
	}
}

func (d determinants) store(g Group, det scaled) {
	set := func(v tile.View, x builder.Value) {
		v.Member(g.member).First.When(g.leads).Store(0, x.Convert(v.First.Elem()))
	}
	g.k.IfElse(kernels.Given(d.logAbs), func() {
		set(d.det, det.sign(g.k))
		set(d.logAbs, det.logAbs(g.k))
	}, func() { set(d.det, det.value()) })
}

// Review gives the [Outcome] of factors that another kernel has made.
type Review struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Review) Name() string { return "lu-review" }

// Write implements [kernels.Variant].
func (v Review) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Reports the members whose LU factors are singular or not finite. If it is to give\n"+
		"the norm or the determinant, it also reports those that are badly scaled.", grid)
	g := declareGroup(k, class)
	diagonal, pivots := g.declareFactors(v.DType)
	rowMax := g.vector("row_max", v.DType.Real(), "the greatest magnitude in each row of A, if norm or det is given")
	colSum := g.vector("col_sum", v.DType.Real(), "the sum of the magnitudes in each column of A, if norm is given")
	o := DeclareOutcome(k, v.DType)
	k.If(kernels.Given(o.norm), func() { o.StoreNorm(g, func(j builder.Value) builder.Value { return colSum(j).Load(0) }) })
	o.Conclude(g, diagonal, pivots, rowMax)
}
