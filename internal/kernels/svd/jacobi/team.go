package jacobi

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Team decomposes matrices that fit in shared memory. A member has
// a team of threads, from one to a whole block: a group of Lanes for each pair of columns.
type Team struct {
	DType ptx.Type
	Lanes int
	Deep  bool // gives a lane twice the rows, and keeps V's in registers too; for blocks of up to 256 threads
}

// Name implements [kernels.Variant].
func (Team) Name() string { return "svd-team" }

// team is the threads of one member, and its shared memory. Between two
// barriers a column belongs to one group, but for loading and storing, when
// elements are dealt out to threads. All teams of a block take every step
// together, and those with nothing to do change nothing.
type team struct {
	group
	Team
	block                   tile.Group
	rows, cols              builder.Value
	wHeight, height, stride builder.Value

	active       builder.Pred  // false in threads that have no member
	groups, pair builder.Value // how many groups the team has, and which this is
	size, thread builder.Value // likewise for threads

	columns builder.Ptr // each is W's, followed by V's
	norms   builder.Ptr // squared, by column
	// By sorted place: where the column starts, and the real numbers that make it U's and V's.
	starts, uFactors, vFactors builder.Ptr
	exponents, failed          builder.Ptr
}

// Write implements [kernels.Variant].
func (v Team) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary(v.DType), fmt.Sprintf(`ceil(batch / members) x 1 x 1 blocks
of 32 * ceil(members * max(1, cols / 2) * %d / 32) threads
with members * size * %d bytes of dynamic shared memory`, v.Lanes, v.DType.Size()))
	k.LimitRegisters(v.registers())
	m, member := v.declare(k, class)
	sweeps, tolerance := declareSweeps(k), k.Param("tolerance", v.DType.Real(), "the largest cosine between orthogonal columns")
	signByU := declareSignByU(k)
	a, out := tile.DeclareView(k, "a", v.DType, "A").Member(member), declareResults(k, v.DType)

	k.Comment("Load A above the identity, and scale it.")
	m.load(a)
	scale := m.scale()

	k.Comment("Sweep, and again after each refill.")
	floor, attempt := k.Var(v.DType.Real(), scale.floor), k.Var(ptx.S32, 0)
	k.Loop(func() {
		m.sweep(sweeps, floor.Get(), tolerance, attempt.Get().Eq(0))
		attempt.Set(attempt.Get().Add(1))
		refilled := m.measure(scale, out.wantU, floor.Get(), attempt.Get())
		k.BreakIf(refilled.Not().Or(attempt.Get().Gt(MaxRefills)))
		floor.Set(scale.finite.Select(v.DType.SmallestNormal(), floor))
	})

	k.Comment("Sort, normalise and store.")
	out = out.member(member)
	m.sort(out, scale, signByU)
	k.If(out.wantU, func() { m.store(out.u, m.rows, m.columns, m.uFactors) })
	k.If(out.wantV, func() { m.store(out.v, m.cols, m.columns.At(m.wHeight), m.vFactors) })
}

func (v Team) declare(k *builder.Kernel, class ptx.Class) (m team, member builder.Value) {
	vector := kernels.VectorLength(v.DType)
	m = team{group: newGroup(k, class, v.Lanes), Team: v, block: tile.Block(k, class, 0)}
	batch := declareBatch(k)
	m.rows, m.cols = declareShape(k)
	members := k.Param("members", ptx.S32, "members in a block")
	rounding := fmt.Sprintf("rows, rounded up to a multiple of %d", vector)
	if v.isAlwaysWhole() {
		rounding = fmt.Sprintf("rows, rounded up to %d, which they must not exceed", v.wholeRows())
	}
	m.wHeight = k.Param("w_height", ptx.S32, rounding)
	m.height = k.Param("height", ptx.S32, "w_height, plus cols rounded up likewise if V is wanted or decides the signs")
	m.stride = k.Param("stride", ptx.S32, fmt.Sprintf("elements from one shared column to the next: a multiple of %d, at least height", vector))
	size := k.Param("size", ptx.S32, fmt.Sprintf("shared elements for a member: a multiple of %d, at least cols * stride + (%d * cols + %d) / %d",
		vector, v.perColumn(), perMember, v.DType.Size()))

	m.groups = m.cols.Shr(1).Max(1)
	m.size = m.groups.Mul(v.Lanes)
	index, thread := kernels.DivMod(k.ThreadID(), m.size)
	m.thread, m.pair = thread, thread.Div(v.Lanes)
	first := k.BlockID(builder.X).Mul(members)
	m.active = index.Lt(members.Min(batch.Sub(first)))

	m.columns = k.DynamicShared("memory", v.DType).At(index.Mul(size))
	m.norms = m.columns.At(m.cols.Mul(m.stride)).As(v.DType.Real())
	m.uFactors = m.norms.At(m.cols)
	m.vFactors = m.uFactors.At(m.cols)
	m.starts = m.vFactors.At(m.cols).As(ptx.S32)
	m.exponents = m.starts.At(m.cols).When(m.active)
	m.failed = m.exponents.At(2)
	return m, first.Add(index)
}

// eachColumn deals the columns out to the groups. Every thread takes every
// turn; owned is false, and column inaccessible, in groups that get none.
func (m team) eachColumn(visit func(j builder.Value, owned builder.Pred, column builder.Ptr)) {
	m.k.For(0, m.cols, m.groups, func(first builder.Value) {
		j := first.Add(m.pair)
		owned := m.active.And(j.Lt(m.cols))
		visit(j, owned, m.columns.At(j.Mul(m.stride)).When(owned))
	})
}

// eachElement deals the first rows of a view out to the threads, in the order of its memory.
func (m team) eachElement(view tile.View, rows builder.Value, visit func(i, j builder.Value, element builder.Ptr)) {
	k := m.k
	byRow := view.AlongRows(k)
	lines, length := byRow.Select(rows, m.cols), byRow.Select(m.cols, rows)
	lineStep, placeStep := m.size.Div(length), m.size.Rem(length)
	line, place := k.Var(ptx.S32, m.active.Select(m.thread.Div(length), lines)), k.Var(ptx.S32, m.thread.Rem(length))
	k.While(func() builder.Pred { return line.Get().Lt(lines) }, func() {
		i, j := byRow.Select(line, place), byRow.Select(place, line)
		visit(i, j, view.At(i, j))
		next := placeStep.Add(place)
		wraps := next.Ge(length)
		place.Set(wraps.Select(next.Sub(length), next))
		line.Set(wraps.Select(1, 0).Add(lineStep).Add(line))
	})
}

func (m team) load(a tile.View) {
	k, block := m.k, m.block
	m.eachElement(a, m.rows, func(i, j builder.Value, element builder.Ptr) {
		block.CopyVector(m.columns.At(j.MulAdd(m.stride, i)), element, 1)
	})
	m.eachColumn(func(j builder.Value, _ builder.Pred, column builder.Ptr) {
		k.For(m.rows.Add(m.lane), m.height, m.Lanes, func(i builder.Value) {
			column.Store(i, i.Eq(m.wHeight.Add(j)).Select(k.Const(m.DType, 1), 0))
		})
	})
	k.If(m.thread.Eq(0), func() {
		m.exponents.Store(0, 0)
		m.exponents.Store(1, 0)
		m.failed.Store(0, 0)
	})
	block.Commit()
	block.Wait(0)
}

// scale finds the member's power of two, and multiplies W by it.
func (m team) scale() scaling {
	eachOfW := func(visit func(element builder.Ptr)) {
		m.eachColumn(func(_ builder.Value, _ builder.Pred, column builder.Ptr) {
			m.eachVector(0, m.wHeight, func(row builder.Value) { visit(column.At(row)) })
		})
	}
	own := newSurvey(m.k)
	eachOfW(func(p builder.Ptr) { own.add(p.LoadVec(0, m.vector())...) })
	own.result().mergeInto(m.exponents)
	m.block.Sync()

	s := newScaling(m.k, m.DType, loadExponents(m.exponents), m.rows)
	eachOfW(func(p builder.Ptr) {
		x := p.LoadVec(0, m.vector())
		p.StoreVec(0, kernels.Unroll(len(x), func(i int) builder.Value { return s.apply(x[i]) })...)
	})
	m.block.Sync()
	return s
}

// measure stores the norms and, if complete, refills the dead columns. It reports whether the block had any.
func (m team) measure(s scaling, complete builder.Pred, floor, attempt builder.Value) builder.Pred {
	k := m.k
	refilled := k.Var(ptx.S32, 0)
	m.eachColumn(func(j builder.Value, owned builder.Pred, column builder.Ptr) {
		norm := m.squaredNorm(column, m.rows)
		m.norms.When(owned.And(m.lane.Eq(0))).Store(j, norm)
		k.If(owned.And(s.finite).And(complete).And(norm.Le(floor)), func() {
			m.refill(column, m.rows, j, attempt, s, faintestNoise(m.DType))
			refilled.Set(1)
		})
	})
	k.If(refilled.Get().Ne(0).And(attempt.Gt(MaxRefills)), func() { m.failed.AtomicOr(0, 1) })
	return k.Any(k.BarrierCount(refilled.Get().Ne(0)).Ne(0))
}

// sort stores the values and the status, and leaves the starts and factors with which to store U and V.
func (m team) sort(out results, s scaling, signByU builder.Pred) {
	signStart, signRows := signByU.Select(0, m.wHeight), out.wantU.Or(out.wantV).Select(signByU.Select(m.rows, m.cols), 0)
	m.eachColumn(func(j builder.Value, owned builder.Pred, column builder.Ptr) {
		place := m.sortedPlace(m.norms.When(owned), m.cols, j)
		sign := m.turn(column, signRows, m.phase(column.At(signStart), signRows, s), s)
		m.k.If(owned.And(m.lane.Eq(0)), func() {
			norm := m.norms.Load(j)
			out.sigma.At(place, 0).Store(0, s.value(norm))
			m.starts.Store(place, j.Mul(m.stride))
			m.uFactors.Store(place, sign.Mul(ieee.Rsqrt(norm)))
			m.vFactors.Store(place, sign)
		})
	})
	out.info.First.When(m.active.And(m.thread.Eq(0))).Store(0, status(s.finite, m.failed.Load(0).Eq(0)))
	m.block.Sync()
}

// turn returns what is left of a phase for the stores to apply. A complex one is applied here, and V conjugated,
// unless there are no signRows because no vectors are wanted.
func (m team) turn(column builder.Ptr, signRows builder.Value, p phase, s scaling) builder.Value {
	if !m.DType.IsComplex() {
		return p.factor
	}
	m.Sync()
	m.each(signRows.Eq(0).Select(0, m.height), func(i builder.Value) {
		x := p.apply(column.Load(i))
		column.Store(i, i.Lt(m.wHeight).Select(x, x.Conj()))
	})
	return s.orNaN(m.k.Const(m.DType.Real(), 1))
}

func (m team) store(dst tile.View, rows builder.Value, from, factors builder.Ptr) {
	m.eachElement(dst, rows, func(i, j builder.Value, element builder.Ptr) {
		element.Store(0, from.Load(m.starts.Load(j).Add(i)).Mul(factors.Load(j)))
	})
}
