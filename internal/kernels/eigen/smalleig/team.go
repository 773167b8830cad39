package smalleig

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// linesPerLane is how many rows, or columns, a lane owns. Every lane works out each rotation
	// of QL, so more lines share that cost, but leave fewer warps to hide its latency.
	linesPerLane = 2
	// run is how many lines a loop takes at a time. The order is padded with zeros to a multiple of it.
	run = 4
)

// The vectors that follow a member's matrix in shared memory. They hold elements of its type, or real numbers.
const (
	reflectorVector = iota // v of the step at hand; later the diagonal
	updateVector           // w of the step at hand; later the reflector that is applied to Q
	tauVector
	offDiagonalVector
	vectors
)

// Team gives each member, of order up to 32, a team of lanes and a place in shared memory. A block is one warp.
// Lane r owns lines r and r + lanes: rows while the matrix is reduced and rotated, and columns while Q is formed and stored.
// The teams of a warp go through every loop together, so SyncWarp orders what a team's lanes tell each other.
type Team struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Team) Name() string { return "heev-team" }

func (v Team) plan(card tuning.Card, batch, n int) (kernels.Plan, bool) {
	const bankBytes = 128
	padded := kernels.RoundUp(n, run)
	bits := kernels.CeilLog2(padded / linesPerLane)
	// Each team starts in the bank after those that the team before it reads.
	length := (padded + 1 + vectors) * padded
	length += (1<<bits - length) & (bankBytes/v.DType.Size() - 1)
	fits := n <= builder.WarpSize && builder.WarpSize>>bits*length*v.DType.Size() <= card.SharedBytes
	return kernels.NewPlan(v, "batch", batch, "n", n, "team_bits", bits, "length", length, "size", v.DType.Size()), fits
}

// Write implements [kernels.Variant].
func (v Team) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary, "ceil(batch * 2^team_bits / 32) x 1 x 1 blocks\nwith 32 / 2^team_bits * length * size bytes of dynamic shared memory\nwhere size is that of an element")
	k.RequireThreads(builder.WarpSize)
	o, n := declareOperands(k, v.DType), k.Param("n", ptx.S32, "order of each member, from 1 to 32")
	teamBits := k.Param("team_bits", ptx.S32, "log2 of the lanes of a member, at least half of p, which is n rounded up to a multiple of 4")
	length := k.Param("length", ptx.S32, "elements of shared memory for each member, at least p * (p + 5)")

	m := member{k: k, t: v.DType, n: n, padded: n.Add(run - 1).And(-run), team: tile.Lanes(k, class, k.Const(ptx.S32, 1).Shl(teamBits))}
	m.memory = k.DynamicShared("members", v.DType).At(k.Lane().Shr(teamBits).Mul(length))
	for i := range m.lines {
		m.lines[i] = m.team.Size().MulAdd(i, m.team.Rank())
	}
	index, wantsVectors := k.GlobalID64().Shr(teamBits), kernels.Given(o.v)
	exists := index.Lt(o.batch)

	k.Comment("Load and scale. Teams past the batch have zeros.")
	scale := m.load(o.a.Member(index), o.conj, exists)
	k.Comment("Reduce to tridiagonal form.")
	m.reduce()
	k.Comment("Form Q in place.")
	k.If(wantsVectors, m.formQ)
	k.Comment("Diagonalise by implicit QL.")
	result := outcome{scale, m.diagonalise(wantsVectors)}
	k.Comment("Sort and store.")
	k.ReturnIf(exists.Not())
	o.info.Member(index).First.When(m.leads()).Store(0, result.info())
	for _, j := range m.lines {
		k.If(j.Lt(n), func() { m.store(j, result, o, index) })
	}
}

// member is a matrix in shared memory, by columns with an odd stride, as a lane of its team sees it.
type member struct {
	k         *builder.Kernel
	t         ptx.Type
	n, padded builder.Value
	team      tile.Group
	memory    builder.Ptr
	lines     [linesPerLane]builder.Value
}

func (m member) leads() builder.Pred   { return m.team.Rank().Eq(0) }
func (m member) stride() builder.Value { return m.padded.Add(1) }
func (m member) at(i, j builder.Value) builder.Ptr {
	return m.memory.At(j.MulAdd(m.stride(), i))
}

func (m member) vector(which int) builder.Ptr {
	return m.memory.At(m.stride().Add(which).Mul(m.padded))
}

func (m member) diagonal() builder.Ptr    { return m.vector(reflectorVector).As(m.t.Real()) }
func (m member) offDiagonal() builder.Ptr { return m.vector(offDiagonalVector).As(m.t.Real()) }

// runs visits the lines from first to the padded order, a run at a time. It starts with the run that has first in it.
func (m member) runs(first builder.Value, visit func(lines []builder.Value)) {
	m.k.For(first.And(-run), m.padded, run, func(start builder.Value) {
		visit(kernels.Unroll(run, func(i int) builder.Value { return start.Add(i) }))
	})
}

// load fills both triangles from the lower one, which a lane reads by its own columns.
func (m member) load(a tile.View, conj kernels.Conjugation, exists builder.Pred) scaling {
	k, zero := m.k, m.k.Const(ptx.S32, 0)
	largest := k.Var(m.t.Real(), 0)
	m.runs(zero, func(rows []builder.Value) {
		elements := kernels.Unroll(run*linesPerLane, func(e int) builder.Value {
			i, j := rows[e/linesPerLane], m.lines[e%linesPerLane]
			return a.At(i, j).When(exists.And(j.Le(i)).And(i.Lt(m.n))).Load(0)
		})
		for e, x := range elements {
			i, j := rows[e/linesPerLane], m.lines[e%linesPerLane]
			x = j.Eq(i).Select(x.Real(), conj.Apply(x))
			largest.Set(larger(largest.Get(), x))
			m.at(i, j).When(j.Le(i)).Store(0, x)
			m.at(j, i).When(j.Lt(i)).Store(0, x.Conj())
		}
	})
	scale := newScaling(k, m.team.Max(largest.Get()))
	k.SyncWarp()
	k.For(0, m.padded, 1, func(j builder.Value) {
		for _, i := range m.lines {
			place := m.at(i, j).When(i.Lt(m.padded))
			place.Store(0, scale.apply(place.Load(0)))
		}
	})
	k.SyncWarp()
	return scale
}

// store writes value j and its vector, if their place in ascending order is a wanted one.
func (m member) store(j builder.Value, result outcome, o operands, index builder.Value) {
	k, value, before := m.k, m.diagonal().Load(j), m.k.Var(ptx.S32, o.first.Neg())
	k.For(0, m.n, 1, func(i builder.Value) {
		before.Set(before.Get().Add(kernels.Outranks(m.diagonal().Load(i).Neg(), i, value.Neg(), j).Select(1, 0)))
	})
	col := before.Get()
	wanted := kernels.InRange(col, o.count)
	o.w.Member(index).At(col, 0).When(wanted).Store(0, result.value(value))

	rows := wanted.And(kernels.Given(o.v)).Select(m.n, 0)
	element, where := k.Var(m.t, 0), k.Var(ptx.S32, 0)
	k.For(0, rows, 1, func(i builder.Value) {
		lead := leader{element.Get(), where.Get()}.with(m.at(i, j).Load(0), i)
		element.Set(lead.element)
		where.Set(lead.index)
	})
	turn, v := leader{element.Get(), where.Get()}.phase(k, result), o.v.Member(index)
	k.For(0, rows, 1, func(i builder.Value) { v.At(i, col).Store(0, turn(m.at(i, j).Load(0), i)) })
}
