package smalleig

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// sizeStep is the distance between the size classes of [Team]. They end by 32, since a word has a bit for each row.
	sizeStep = 8
	// run is how many lines a loop takes at a time.
	run = 4
)

// The vectors that follow a member's matrix in shared memory.
const (
	reflectorVector = iota // v of the step at hand
	updateVector           // w of the step at hand; later the reflector that is applied to Q
	tauVector
	vectors
)

// Team gives each member a team of lanes and a place in shared memory, where it is padded with zeros to order Size.
// Lane r owns lines r, r + lanes and so on: rows while the matrix is reduced and rotated, and columns while Q is formed and stored.
// The teams of a warp reduce their members together, so SyncWarp orders what a team's lanes tell each other.
//
// QL is a serial chain that lanes cannot share, so the warps are specialised. The first is the producer: each
// of its lanes diagonalises one of the block's tridiagonal matrices, and hands the rotations to that member's team.
type Team struct {
	DType ptx.Type
	Size  int
}

// Name implements [kernels.Variant].
func (Team) Name() string { return "heev-team" }

// lanes returns the size of a team, which leaves two or three lines to a lane.
func (v Team) lanes() int {
	return kernels.CeilPow2(kernels.CeilDiv(v.Size, 3))
}

// length returns the elements of a member's matrix and vectors. Each team starts in the bank after those that the team before it reads.
func (v Team) length() int {
	const bankBytes = 128
	length := (v.Size + 1 + vectors) * v.Size
	return length + (v.lanes()-length)&(bankBytes/v.DType.Size()-1)
}

// memberBytes returns all the shared memory of a member.
func (v Team) memberBytes() int {
	return v.length()*v.DType.Size() + realsPerRow*v.Size*v.DType.Real().Size() + words*ptx.S32.Size()
}

// planTeam chooses the block with which a multiprocessor holds the most members, since each waits for its own chain.
// A block takes no more than its share of the batch, or than half the shared memory.
func planTeam(card tuning.Card, t ptx.Type, batch, n int) (kernels.Plan, bool) {
	v := Team{t, kernels.RoundUp(n, sizeStep)}
	inWarp := builder.WarpSize / v.lanes()
	most := min(builder.WarpSize, inWarp*tuning.SmallEigen.For(card).Warps, batch/card.Multiprocessors, card.SharedBytes/2/v.memberBytes())
	resident := func(members int) int { return members * card.BlocksWithShared(members*v.memberBytes()) }
	best := inWarp
	for members := best; members <= most; members += inWarp {
		if resident(members) >= resident(best) {
			best = members
		}
	}
	return kernels.NewPlan(v, "batch", batch, "n", n, "members", best), resident(best) > 0
}

// Write implements [kernels.Variant].
func (v Team) Write(k *builder.Kernel, class ptx.Class) {
	t, lanes := v.DType, v.lanes()
	k.Doc(summary, fmt.Sprintf("ceil(batch / members) x 1 x 1 blocks\nof 32 + %d * members threads\nwith %d * members bytes of dynamic shared memory", lanes, v.memberBytes()))
	o, n := declareOperands(k, t), k.Param("n", ptx.S32, fmt.Sprint("order of each member, from 1 to ", v.Size))
	members := k.Param("members", ptx.S32, fmt.Sprintf("how many a block takes: a multiple of %d, and at most 32", builder.WarpSize/lanes))

	memory, thread := k.DynamicShared("members", t), k.ThreadID().Sub(builder.WarpSize)
	tridiagonalOf := func(member builder.Value) tridiagonal {
		return newTridiagonal(k, memory.At(members.Mul(v.length())).As(t.Real()), members, v.Size, member)
	}
	k.If(k.All(thread.Lt(0)), func() {
		k.Comment("Diagonalise by implicit QL.")
		tridiagonalOf(k.Lane()).diagonalise(n, k.Lane().Lt(members))
		k.Return()
	})

	own := kernels.Over(thread, lanes)
	m := member{tridiagonal: tridiagonalOf(own), t: t, n: n, lanes: lanes, team: tile.Lanes(k, class, lanes), memory: memory.At(own.Mul(v.length()))}
	m.lines = kernels.Unroll(v.Size/lanes, func(i int) builder.Value { return m.team.Rank().Add(i * lanes) })
	index, wantsVectors := k.BlockID(builder.X).MulAddWide(members, own.Convert(ptx.S64)), kernels.Given(o.v)
	exists := index.Lt(o.batch)

	k.Comment("Load and scale. Teams past the batch have zeros.")
	scale := m.load(o.a.Member(index), o.conj, exists)
	k.Comment("Reduce to tridiagonal form.")
	m.reduce()
	k.Arrive(reduced, k.BlockSize())
	k.Comment("Form Q in place, and rotate it.")
	k.If(wantsVectors, m.formQ)
	result := outcome{scale, m.rotateVectors(wantsVectors)}
	k.Comment("Sort and store.")
	k.ReturnIf(exists.Not())
	o.info.Member(index).First.When(m.leads()).Store(0, result.info())
	k.For(m.team.Rank(), n, lanes, func(j builder.Value) { m.store(j, result, o, index) })
}

// member is a matrix in shared memory, by columns with an odd stride, as a lane of its team sees it.
type member struct {
	tridiagonal
	t      ptx.Type
	n      builder.Value
	lanes  int
	team   tile.Group
	memory builder.Ptr
	lines  []builder.Value
}

func (m member) leads() builder.Pred { return m.team.Rank().Eq(0) }
func (m member) stride() int         { return m.size + 1 }
func (m member) at(i, j builder.Value) builder.Ptr {
	return m.memory.At(j.MulAdd(m.stride(), i))
}

func (m member) vector(which int) builder.Ptr { return m.memory.At((m.stride() + which) * m.size) }

// lineSet is the lane's rows, or its columns, from some position on. All their elements are at constant offsets from the first.
type lineSet struct {
	first         builder.Ptr
	across, along int // from one of the lane's lines to the next, and from one position to the next
}

func (m member) rowsFrom(col builder.Value) lineSet {
	return lineSet{m.at(m.lines[0], col), m.lanes, m.stride()}
}

func (m member) columnsFrom(row builder.Value) lineSet {
	return lineSet{m.at(row, m.lines[0]), m.lanes * m.stride(), 1}
}

func (l lineSet) load(own, position int) builder.Value {
	return l.first.Load(own*l.across + position*l.along)
}
func (l lineSet) store(own, position int, x builder.Operand) {
	l.first.Store(own*l.across+position*l.along, x)
}

// runs visits the starts of the runs of lines, from that which has first in it to that which has the last line.
func (m member) runs(first builder.Value, visit func(start builder.Value)) {
	m.k.For(first.And(-run), m.n, run, visit)
}

// load fills both triangles from the lower one, which a lane reads by its own columns.
func (m member) load(a tile.View, conj kernels.Conjugation, exists builder.Pred) scaling {
	k, count := m.k, len(m.lines)
	largest := k.Var(m.t.Real(), 0)
	k.For(0, m.size, run, func(start builder.Value) {
		elements := kernels.Unroll(run*count, func(e int) builder.Value {
			i, j := start.Add(e/count), m.lines[e%count]
			return a.At(i, j).When(exists.And(j.Le(i)).And(i.Lt(m.n))).Load(0)
		})
		for e, x := range elements {
			i, j := start.Add(e/count), m.lines[e%count]
			x = j.Eq(i).Select(x.Real(), conj.Apply(x))
			largest.Set(larger(largest.Get(), x))
			m.at(i, j).When(j.Le(i)).Store(0, x)
			m.at(j, i).When(j.Lt(i)).Store(0, x.Conj())
		}
	})
	scale := newScaling(k, m.team.Max(largest.Get()))
	k.SyncWarp()
	m.update(k.Const(ptx.S32, 0), m.rowsFrom, nil, func(_ int, _ []builder.Value, old builder.Value) builder.Value { return scale.apply(old) })
	return scale
}

// store writes value j and its vector, if their place in ascending order is a wanted one.
func (m member) store(j builder.Value, result outcome, o operands, index builder.Value) {
	k, value, before := m.k, m.diagonal(j).Load(0), m.k.Var(ptx.S32, o.first.Neg())
	k.For(0, m.n, 1, func(i builder.Value) {
		before.Set(before.Get().Add(kernels.Outranks(m.diagonal(i).Load(0).Neg(), i, value.Neg(), j).Select(1, 0)))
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
