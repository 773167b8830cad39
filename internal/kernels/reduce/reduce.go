// Package reduce generates the kernels that reduce each row of a batch of matrices to one number.
//
// A team of 1 to 256 threads shares a row. Its threads are neighbours where
// rows are contiguous, and otherwise interleave with other teams, so that a warp
// reads neighbouring elements either way. Where rows are too few to fill the
// device they are dealt out in parts, whose results a second launch reduces.
// The order of every sum is fixed by the [Plan].
package reduce

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	threads = kernels.TeamBlock
	perTurn = 8 // elements that a thread loads at once
	// minTurns is the work that a part must have to be worth the second launch.
	minTurns = 4
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Floats {
		for _, op := range []Op{Sum, SumAbs, Dot, Norm, Max, Min, MaxAbs} {
			all = append(all, Rows{op, t})
		}
	}
	return all
}

// Plan shares rows among threads.
type Plan struct {
	Teams  kernels.Teams
	Blocks int // along X
	Parts  int // of each row: the blocks along Y
}

// PlanFor plans for count rows of the given length, on a device that runs resident
// blocks at once. abreast is how many rows in a run lie closer to each other than the elements of a row do.
func PlanFor(count, length, abreast, resident int) Plan {
	gap := min(kernels.CeilLog2(abreast), kernels.WarpBits)
	team := min(kernels.CeilLog2(kernels.CeilDiv(length, perTurn)), kernels.TeamBlockBits-gap)
	// Down to a warp's width, smaller teams spend less on merging: use them while they fill the device.
	for team+gap > kernels.WarpBits && count>>(kernels.TeamBlockBits-team+1) >= 4*resident {
		team--
	}
	teams := kernels.Teams{Bits: team, GapBits: gap}
	blocks := teams.Blocks(count)
	return Plan{teams, blocks, max(1, min(resident/blocks, length/(minTurns*perTurn<<team)))}
}

// Rows reduces each row.
type Rows struct {
	Op    Op
	DType ptx.Type
}

// Name implements [kernels.Variant].
func (Rows) Name() string { return "reduce" }

// Write implements [kernels.Variant].
func (v Rows) Write(k *builder.Kernel, _ ptx.Class) {
	r := reducers[v.Op]
	k.Doc(fmt.Sprintf("Sets dst[i, p] to the %s of part p of row i of x, for each member.\nA NaN element gives NaN.", r.text),
		fmt.Sprintf("ceil(count * 2^team_bits / %d) x parts x 1 blocks", threads))
	count, rows := k.Param("count", ptx.S64, "rows in the whole batch"), k.Param("rows", ptx.S64, "rows of a member")
	length := k.Param("length", ptx.S32, "elements of a row")
	t := team{kernels.DeclareTeam(k), k}
	dst := tile.DeclareView(k, "dst", v.DType, "has a column for each part")
	inputs := []tile.View{tile.DeclareView(k, "x", v.DType, "the input")}
	if v.Op == Dot {
		inputs = append(inputs, tile.DeclareView(k, "y", v.DType, "has the shape of x"))
	}

	k.Comment("Find the team's row. Teams past the last stay for the shuffles and the barrier.")
	member, row := kernels.DivMod(t.Number, rows)
	active := t.Number.Lt(count)
	for i, input := range inputs {
		inputs[i] = input.Member(member).From(row, 0)
	}
	sum := accumulator{r, kernels.Filled(k, v.DType, r.width, r.neutral)}
	t.gather(sum, inputs, active.Select(length, 0))
	t.mergeWithinWarp(sum)
	t.mergeAcrossWarps(sum, v.DType)
	k.If(active.And(t.Rank.Eq(0)), func() {
		dst.Member(member).At(row, k.BlockID(builder.Y)).Store(0, r.result(sum.get()))
	})
}

// accumulator is the term into which a thread merges others.
type accumulator struct {
	reducer
	numbers []builder.Var
}

func (a accumulator) get() []value { return kernels.Get(a.numbers) }

func (a accumulator) add(term []value) { kernels.Set(a.numbers, a.mergeAll(a.get(), term)) }

// team is the threads that share a row.
type team struct {
	kernels.Team
	k *builder.Kernel
}

// gather merges the thread's elements. The parts take turns of perTurn elements a thread in rotation.
func (t team) gather(sum accumulator, rows []tile.View, length value) {
	k := t.k
	k.Comment("Merge the thread's own elements.")
	turn := t.Size.Mul(perTurn)
	start, round := k.BlockID(builder.Y).MulAdd(turn, t.Rank), k.GridSize(builder.Y).Mul(turn)
	cursors := kernels.Unroll(len(rows), func(i int) builder.PtrVar { return k.PtrVar(rows[i].At(0, start)) })
	left := k.Var(ptx.S32, length.Sub(start))
	k.While(func() builder.Pred { return left.Get().Gt(0) }, func() {
		elements := kernels.Unroll(perTurn, func(n int) []value {
			skip := t.Size.Mul(n)
			return kernels.Unroll(len(rows), func(i int) value {
				return cursors[i].Get().Offset(skip, rows[i].ColStride).When(left.Get().Gt(skip)).LoadOr(0, sum.neutral)
			})
		})
		sum.add(sum.mergeAll(kernels.Unroll(perTurn, func(n int) []value { return sum.term(elements[n]) })...))
		for i, cursor := range cursors {
			cursor.Set(cursor.Get().Offset(round, rows[i].ColStride))
		}
		left.Set(left.Get().Sub(round))
	})
}

// span is the distance from a team's first thread to just beyond its last.
func (t team) span() value { return t.Size.Mul(t.Gap) }

func (t team) mergeWithinWarp(sum accumulator) {
	t.k.Comment("Merge the team's lanes in each warp.")
	kernels.Butterfly(t.k, t.Gap, t.span().Min(builder.WarpSize), func(partner func(builder.Var) value) {
		sum.add(kernels.Unroll(sum.width, func(i int) value { return partner(sum.numbers[i]) }))
	})
}

// mergeAcrossWarps leaves the team's term with rank 0. Every thread of the block takes the same branch.
func (t team) mergeAcrossWarps(sum accumulator, elem ptx.Type) {
	k := t.k
	k.Comment("Merge the team's warps.")
	own := k.Shared("terms", elem, sum.width*threads).At(k.ThreadID())
	k.If(t.span().Gt(builder.WarpSize), func() {
		for i, number := range sum.get() {
			own.Store(i*threads, number)
		}
		k.Barrier()
		k.ReturnIf(t.Rank.Ne(0))
		k.For(builder.WarpSize, t.span(), builder.WarpSize, func(distance value) {
			other := own.At(distance)
			sum.add(kernels.Unroll(sum.width, func(i int) value { return other.Load(i * threads) }))
		})
	})
}
