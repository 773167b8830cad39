package jacobi

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// The kernels here give a warp to each column of a matrix in global memory. Order
// comes before QR; Survey and Scale before the sweeps; Measure, Finish and Signs after them.

const largeWarps = 4

// column is a warp's column of a member.
type column struct {
	group
	member, j  builder.Value
	rows, cols builder.Value
	exponents  builder.Ptr
}

// declareColumn declares the arguments that all but [Order] and [Signs] start with.
func declareColumn(k *builder.Kernel, class ptx.Class, summary string) column {
	c, batch := column{group: newGroup(k, class, builder.WarpSize)}, declareBatch(k)
	c.rows, c.cols = declareShape(k)
	c.member, c.j = dealColumns(k, summary, batch, c.cols)
	c.exponents = k.Ptr("extents", ptx.S32, "two for each member: its largest exponent, and how low its smallest is").Offset(c.member, 2)
	return c
}

// dealColumns gives each warp a column of a member, and ends those that are left over.
func dealColumns(k *builder.Kernel, summary string, batch, cols builder.Value) (member, j builder.Value) {
	k.Doc(summary, fmt.Sprintf("ceil(batch * cols / %d) x 1 x 1 blocks", largeWarps))
	k.RequireThreads(largeWarps * builder.WarpSize)
	k.FitBlocks(8)
	warp := k.BlockID(builder.X).MulAdd(largeWarps, k.Warp())
	member = warp.Div(cols)
	k.ReturnIf(k.All(member.Ge(batch)))
	return member, warp.Rem(cols)
}

// declare declares a view, and returns the warp's column of it.
func (c column) declare(name string, t ptx.Type, doc string) tile.View {
	return tile.DeclareView(c.k, name, t, doc).Member(c.member).From(0, c.j)
}

// declareWork declares the working copy, and returns the start of the warp's column.
func (c column) declareWork(t ptx.Type) builder.Ptr {
	return c.declare("x", t, "W above V, with contiguous columns").First
}

func (c column) scaling(t ptx.Type) scaling {
	return newScaling(c.k, t, loadExponents(c.exponents), c.rows)
}

// Order sorts the columns of each member by their sizes.
type Order struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Order) Name() string { return "svd-order" }

// Write implements [kernels.Variant].
func (v Order) Write(k *builder.Kernel, class ptx.Class) {
	batch, cols := declareBatch(k), k.Param("cols", ptx.S32, "columns of each member, at least 1")
	member, j := dealColumns(k, "Finds the stable order of each member's columns, largest first.", batch, cols)
	sizes := k.Ptr("sizes", v.DType, "cols for each member").Offset(member, cols)
	order := k.Ptr("order", ptx.S32, "gets the column that has each rank").Offset(member, cols)
	ranks := k.Ptr("ranks", ptx.S32, "gets the rank of each column").Offset(member, cols)

	rank := newGroup(k, class, builder.WarpSize).sortedPlace(sizes, cols, j)
	k.ReturnIf(k.Lane().Ne(0))
	order.Store(rank, j)
	ranks.Store(j, rank)
}

// Survey finds the range of each member's exponents.
type Survey struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Survey) Name() string { return "svd-survey" }

// Write implements [kernels.Variant].
func (v Survey) Write(k *builder.Kernel, class ptx.Class) {
	c := declareColumn(k, class, "Raises extents, which start as zeros, to span the exponents of each A.")
	a := c.declare("a", v.DType, "A")
	own := newSurvey(k)
	c.each(c.rows, func(i builder.Value) { own.add(a.At(i, 0).Load(0)) })
	exponents{c.Max(own.highest.Get()), c.Max(own.depth.Get())}.mergeInto(c.exponents.When(c.lane.Eq(0)))
}

// Scale makes the working copy.
type Scale struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Scale) Name() string { return "svd-scale" }

// Write implements [kernels.Variant].
func (v Scale) Write(k *builder.Kernel, class ptx.Class) {
	c := declareColumn(k, class, "Sets W to A times a power of two, and V to the identity, in an x that starts as zeros.")
	a, x, vStart := c.declare("a", v.DType, "A"), c.declareWork(v.DType), declareVStart(k)
	floors := k.Ptr("floors", v.DType.Real(), "gets the squared norm up to which each member's columns are dead")
	pending := k.Ptr("pending", ptx.S32, "gets 1 for each finite member, and 0 for the others")

	s := c.scaling(v.DType)
	c.each(c.rows, func(i builder.Value) { x.Store(i, s.apply(a.At(i, 0).Load(0))) })
	k.ReturnIf(c.lane.Ne(0))
	x.When(vStart.Ne(0)).Store(vStart.Add(c.j), 1)
	k.ReturnIf(c.j.Ne(0))
	floors.Store(c.member, s.floor)
	pending.Store(c.member, s.finite.Select(1, 0))
}

func declareVStart(k *builder.Kernel) builder.Value {
	return k.Param("v_start", ptx.S32, "the row of x where V starts, or 0 if there is no V")
}

// Measure finds the norms of the columns, and may refill the dead ones.
type Measure struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Measure) Name() string { return "svd-measure" }

// Write implements [kernels.Variant].
func (v Measure) Write(k *builder.Kernel, class ptx.Class) {
	c := declareColumn(k, class, "Finds the squared norms of the columns of W. Then it may refill the dead ones with noise.")
	x := c.declareWork(v.DType)
	norms := k.Ptr("norms", v.DType.Real(), "gets cols squared norms for each member")
	attempt := k.Param("attempt", ptx.S32, "which refill this is, from 1, or 0 to refill nothing")
	floors := k.Ptr("floors", v.DType.Real(), "the squared norm up to which each member's columns are dead")
	refilled := k.Ptr("refilled", ptx.S32, "is set to 1 for each member that is refilled")

	s := c.scaling(v.DType)
	norm := c.squaredNorm(x, c.rows)
	norms.Offset(c.member, c.cols).When(c.lane.Eq(0)).Store(c.j, norm)
	k.If(attempt.Ne(0).And(s.finite).And(norm.Le(floors.Load(c.member))), func() {
		c.refill(x, c.rows, c.j, attempt, s, s.loudestNoise)
		refilled.When(c.lane.Eq(0)).AtomicOr(c.member, 1)
	})
}

// Finish turns the working copy into the results.
type Finish struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Finish) Name() string { return "svd-finish" }

// Write implements [kernels.Variant].
func (v Finish) Write(k *builder.Kernel, class ptx.Class) {
	c := declareColumn(k, class, "Sorts and normalises the orthogonal columns of W, and stores the decomposition.")
	x, vStart := c.declareWork(v.DType), declareVStart(k)
	norms := k.Ptr("norms", v.DType.Real(), "cols squared norms for each member").Offset(c.member, c.cols)
	pending := k.Ptr("pending", ptx.S32, "nonzero for each member whose sweeps ran out")
	refilled := k.Ptr("refilled", ptx.S32, "nonzero for each member whose U could not be completed")
	signByU, out := declareSignByU(k), declareResults(k, v.DType).member(c.member)

	s, norm, place := c.scaling(v.DType), norms.Load(c.j), c.sortedPlace(norms, c.cols, c.j)
	converged := pending.Load(c.member).Or(refilled.Load(c.member)).Eq(0)
	out.info.First.When(c.lane.Or(c.j).Eq(0)).Store(0, status(s.finite, converged))
	out.sigma.At(place, 0).When(c.lane.Eq(0)).Store(0, s.value(norm))
	k.ReturnIf(out.wantU.Or(out.wantV).Not())

	ofV := c.phase(x.At(signByU.Select(0, vStart)), signByU.Select(c.rows, c.cols), s)
	k.If(out.wantU, func() {
		ofU := ofV.over(norm)
		c.each(c.rows, func(i builder.Value) { out.u.At(i, place).Store(0, ofU.apply(x.Load(i))) })
	})
	k.If(out.wantV, func() {
		v := x.At(vStart)
		c.each(c.cols, func(i builder.Value) { out.v.At(i, place).Store(0, ofV.apply(v.Load(i)).Conj()) })
	})
}

// Signs finds what makes the diagonal of a triangular factor positive. QR leaves it real.
type Signs struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Signs) Name() string { return "svd-signs" }

// Write implements [kernels.Variant].
func (v Signs) Write(k *builder.Kernel, _ ptx.Class) {
	batch, cols := declareBatch(k), k.Param("cols", ptx.S32, "order of each member, at least 1")
	member, j := dealColumns(k, "Sets the diagonal of each S to -1 where that of R is negative, and to 1 elsewhere.", batch, cols)
	r, s := tile.DeclareView(k, "r", v.DType, "R").Member(member), tile.DeclareView(k, "s", v.DType, "S").Member(member)
	k.ReturnIf(k.Lane().Ne(0))
	s.At(j, j).Store(0, r.At(j, j).Load(0).Real().Lt(0).Select(k.Const(v.DType.Real(), -1), 1))
}
