package scaling

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// WorkRows is how many vectors of n elements [Match] needs for each member.
	WorkRows = 4

	// Logarithms have this many bits after the point. With none, rounding
	// errors of one sign could add up along a chain of rows to more than the range.
	logBits = 2

	absent = math.MinInt32 / 2 // the logarithm of zero
	far    = math.MaxInt32     // the distance of a column that no path has reached
	none   = -1                // in place of a row or column
)

// Match finds the exponents that balance a finite matrix. A block has a member.
//
// They are the dual variables of an assignment problem, which matches each row with
// a column so that the product of those elements is greatest. With logarithms, the
// slack rows[i] + cols[j] - log|a[i,j]| is never negative, and is zero where i and j
// are matched. The Hungarian method adds one row at a time: Dijkstra's search finds
// the path of least slack from it to a free column, by way of matched ones.
//
// That can take n²/2 steps, so their number is limited. No element is large at any stage.
type Match struct{ DType ptx.Type }

// Plan plans a launch for n×n members. Without the search it only equilibrates
// the rows and then the columns. With it, the steps cannot run out up to order 360.
func (v Match) Plan(batch, n int, search bool) kernels.Plan {
	const mostWarps, leastSteps, stepsPerRow = 32, 1 << 16, 16
	steps := 0
	if search {
		steps = leastSteps + stepsPerRow*n
	}
	return kernels.NewPlan(v, "batch", batch, "n", n, "steps", steps, "warps", min(kernels.CeilDiv(n, builder.WarpSize), mostWarps))
}

// Name implements [kernels.Variant].
func (Match) Name() string { return "lu-scale-match" }

// matching is a [Match] being written. A thread owns every BlockSize-th column, and
// only it writes that column's entries, except for the one that changes the matches.
type matching struct {
	k          *builder.Kernel
	block      tile.Group
	n          builder.Value
	a          tile.View
	rows, cols builder.Ptr // logarithms, until the end

	// For each column.
	rowOf    builder.Ptr // that it is matched with, or none
	distance builder.Ptr // the least slack of a path from the new row
	previous builder.Ptr // the column before it on that path, or none
	settled  builder.Ptr // 1 once its distance is final
}

// Write implements [kernels.Variant].
func (v Match) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Finds the powers of two by which to divide the rows and columns of each member,\nso that no element is large and those of its determinant's greatest term are near 1.",
		"batch x 1 x 1 blocks\nof 32 * warps threads\nwhere warps is from 1 to 32")
	member := k.BlockID(builder.X)
	m := matching{k: k, block: tile.Block(k, class, 0), n: k.Param("n", ptx.S32, "order of A, at least 1"), a: tile.DeclareView(k, "a", v.DType, "A").Member(member)}
	steps := k.Var(ptx.S32, k.Param("steps", ptx.S32, "the most rows that the searches may read in all"))
	vector := func(name, doc string) builder.Ptr {
		return tile.DeclareView(k, name, ptx.S32, doc).Member(member).First
	}
	m.rows, m.cols = vector("rows", rowsDoc+"; contiguous"), vector("cols", colsDoc+"; contiguous")
	top, unfinished := vector("top", topDoc), vector("unfinished", "receives 1 if the steps ran out, else 0")
	work := vector("work", "4 * n contiguous elements")
	m.rowOf, m.distance, m.previous, m.settled = work, work.At(m.n), work.Offset(2, m.n), work.Offset(3, m.n)

	largest := m.equilibrate()
	k.For(0, m.n, 1, func(row builder.Value) {
		k.BreakIf(steps.Get().Lt(0))
		m.add(row, steps)
	})
	m.eachColumn(func(j builder.Value) {
		m.rows.Store(j, m.rows.Load(j).Shr(logBits))
		m.cols.Store(j, m.cols.Load(j).Add(1<<logBits-1).Shr(logBits))
	})
	first := k.ThreadID().Eq(0)
	top.When(first).Store(0, orZero(largest).Shr(logBits))
	unfinished.When(first).Store(0, steps.Get().Lt(0).Select(k.Const(ptx.S32, 1), 0))
}

func (m matching) eachColumn(visit func(j builder.Value)) {
	m.k.For(m.k.ThreadID(), m.n, m.k.BlockSize(), visit)
}

// log returns about log₂|a[i,j]| in fixed point, from the top bits of the float, or absent.
func (m matching) log(i, j builder.Value) builder.Value {
	x := ieee.LargerPart(m.a.At(i, j).Load(0))
	t := x.Type()
	subnormal := x.Lt(t.SmallestNormal())
	word := ieee.TopWord(subnormal.Select(x.Mul(1/t.Epsilon()), x)).Shr(t.FractionBits()%32 - logBits)
	bias := subnormal.Select(m.k.Const(ptx.S32, t.ExponentBias()+t.FractionBits()), t.ExponentBias())
	return x.Eq(0).Select(absent, word.Sub(bias.Shl(logBits)))
}

// orZero gives a line of zeros the exponent 0.
func orZero(log builder.Value) builder.Value { return log.Eq(absent).Select(0, log) }

// equilibrate brings the greatest element of each row to 1, and then that of each column. It returns the greatest logarithm.
func (m matching) equilibrate() builder.Value {
	k := m.k
	k.Comment("Equilibrate the rows, and then the columns.")
	m.eachColumn(func(j builder.Value) {
		m.cols.Store(j, absent)
		m.rowOf.Store(j, none)
	})
	overall := k.Var(ptx.S32, absent)
	k.For(0, m.n, 1, func(i builder.Value) {
		own := k.Var(ptx.S32, absent)
		m.eachColumn(func(j builder.Value) { own.Set(m.log(i, j).Max(own)) })
		largest := m.block.Max(own.Get())
		overall.Set(largest.Max(overall))
		m.rows.When(k.ThreadID().Eq(0)).Store(i, orZero(largest))
		m.eachColumn(func(j builder.Value) {
			log := m.log(i, j)
			m.cols.When(log.Ne(absent)).Store(j, log.Sub(largest).Max(m.cols.Load(j)))
		})
	})
	m.eachColumn(func(j builder.Value) { m.cols.Store(j, orZero(m.cols.Load(j))) })
	k.Barrier()
	return overall.Get()
}

// add matches a new row. It changes nothing if the steps run out, or if
// no path reaches a free column, which makes the matrix singular.
func (m matching) add(root builder.Value, steps builder.Var) {
	k := m.k
	k.Comment("Search from the new row for the nearest free column.")
	m.eachColumn(func(j builder.Value) {
		m.distance.Store(j, far)
		m.settled.Store(j, 0)
	})
	row, col, length := k.Var(ptx.S32, root), k.Var(ptx.S32, none), k.Var(ptx.S32, 0)
	k.Loop(func() {
		steps.Set(steps.Get().Sub(1))
		nearest, distance := m.relax(row.Get(), col.Get(), length.Get())
		k.BreakIf(distance.Eq(far).Or(steps.Get().Lt(0)))
		col.Set(nearest)
		length.Set(distance)
		row.Set(m.rowOf.Load(nearest))
		k.BreakIf(row.Get().Eq(none))
	})
	k.If(row.Get().Eq(none), func() { m.augment(root, col.Get(), length.Get()) })
}

// relax settles col, and extends the path of that length which reaches row by way of it. It gives
// every thread the nearest column that is not settled. Of equally near ones it prefers one that is free.
func (m matching) relax(row, col, length builder.Value) (nearest, distance builder.Value) {
	const matched = 1 << 31 // in the low word of a key, above the column
	k, start := m.k, length.Add(m.rows.Load(row))
	best := k.Var(ptx.S64, math.MaxInt64)
	m.eachColumn(func(j builder.Value) {
		log, known := m.log(row, j), m.distance.Load(j)
		through := log.Eq(absent).Select(far, start.Add(m.cols.Load(j)).Sub(log))
		open := m.settled.Load(j).Eq(0).And(j.Ne(col))
		m.settled.When(j.Eq(col)).Store(j, 1)
		shorter := open.And(through.Lt(known))
		m.distance.When(shorter).Store(j, through)
		m.previous.When(shorter).Store(j, col)
		low := m.rowOf.Load(j).Eq(none).Select(j.Bitcast(ptx.U32), j.Bitcast(ptx.U32).Or(uint32(matched)))
		best.Set(open.Select(k.Join(ptx.S64, low, through.Min(known).Bitcast(ptx.U32)).Min(best), best))
	})
	low, high := m.block.Min(best.Get()).Split()
	return low.And(matched - 1).Bitcast(ptx.S32), high.Bitcast(ptx.S32)
}

// augment takes the slack out of the path from root to the free column end, and rematches the rows along it.
func (m matching) augment(root, end, length builder.Value) {
	k := m.k
	k.Comment("Scale so that the path has no slack, and rematch along it.")
	m.eachColumn(func(j builder.Value) {
		k.If(m.settled.Load(j).Ne(0), func() {
			gain, row := length.Sub(m.distance.Load(j)), m.rows.At(m.rowOf.Load(j))
			m.cols.Store(j, m.cols.Load(j).Add(gain))
			row.Store(0, row.Load(0).Sub(gain))
		})
	})
	k.Barrier() // all have read the old matches
	k.If(k.ThreadID().Eq(0), func() {
		m.rows.Store(root, m.rows.Load(root).Sub(length))
		col := k.Var(ptx.S32, end)
		k.While(func() builder.Pred { return col.Get().Ne(none) }, func() {
			before := m.previous.Load(col)
			m.rowOf.Store(col, m.rowOf.When(before.Ne(none)).LoadOr(before, root))
			col.Set(before)
		})
	})
	k.Barrier()
}
