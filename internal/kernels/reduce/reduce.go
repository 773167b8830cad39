// Package reduce generates the kernels that reduce each row of a batch of matrices to one number.
//
// A team of 1 to 256 threads shares a row. Its threads are neighbours where
// rows are contiguous, and otherwise interleave with other teams, so that a warp
// reads neighbouring elements either way. Where rows are too few to fill the
// device they are dealt out in parts, whose results a second launch reduces.
// The order of every sum is fixed by the plan.
//
// The Euclidean norm keeps Blue's three sums, for small, medium and large elements, in one pass.
package reduce

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	threads = kernels.TeamBlock
	perTurn = 8 // elements that a thread loads at once
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		ops := []Op{Sum, SumAbs, Dot, Norm, MaxAbs}
		if t.IsComplex() {
			ops = append(ops, Dotc, MaxPart, SumModuli)
		} else {
			ops = append(ops, Max, Min)
			all = append(all, Search{Max, t, false}, Search{Max, t, true}, Search{Min, t, false}, Search{Min, t, true})
		}
		for _, op := range ops {
			all = append(all, Rows{op, t})
		}
		all = append(all, Search{MaxAbs1, t, false})
	}
	return all
}

// Problem is a batch of matrices whose rows are to be reduced.
type Problem struct {
	DType               ptx.Type
	Batch, Rows, Length int
	Abreast             int // how many rows in a run lie closer to each other than the elements of a row do
}

// Abreast returns that field of a [Problem], for an input with those strides of its members, rows and columns.
func Abreast(batch, rows int, strides [3]int) int {
	run, step := rows, strides[1]
	if rows == 1 {
		run, step = batch, strides[0]
	}
	if max(step, -step) < max(strides[2], -strides[2]) {
		return run
	}
	return 1
}

// Layout is how a launch shares the rows among its threads. With several parts, it leaves a column of results for each.
type Layout struct {
	kernels.Teams
	Count, Rows, Length, Parts int
}

// Numbers returns the first arguments of every kernel here.
func (l Layout) Numbers() []int { return []int{l.Count, l.Rows, l.Length, l.Bits, l.GapBits} }

// PlanOf returns the plan of [Rows] or [Search] for a layout.
func PlanOf[V kernels.Variant](v V, l Layout) kernels.Plan {
	return kernels.NewPlan(v, "count", l.Count, "rows", l.Rows, "length", l.Length, "team_bits", l.Bits, "gap_bits", l.GapBits, "parts", l.Parts)
}

// Layout suits a kernel of which the card runs resident blocks at once.
func (p Problem) Layout(card tuning.Card, resident int) Layout {
	table, count := tuning.Reduce.For(card), p.Batch*p.Rows
	gap := min(kernels.CeilLog2(p.Abreast), kernels.WarpBits)
	team := min(kernels.CeilLog2(kernels.CeilDiv(p.Length, perTurn)), kernels.TeamBlockBits-gap)
	// Smaller teams spend less on merging: use them while they read well and fill the device.
	for team > 0 && count>>(kernels.TeamBlockBits-team+1) >= table.Waves.Of(p.DType)*resident {
		if team+gap <= kernels.WarpBits && (gap > 0 || !p.suitsHalfOf(1<<team, table)) {
			break
		}
		team--
	}
	parts := min(resident/kernels.Teams{Bits: team}.Blocks(count), p.Length/(table.PartTurns.Of(p.DType)*perTurn<<team))
	return Layout{kernels.Teams{Bits: team, GapBits: gap}, count, p.Rows, p.Length, max(1, parts)}
}

// suitsHalfOf reports whether a contiguous row is so short that half of a team of at most a warp reads it faster.
func (p Problem) suitsHalfOf(team int, table *tuning.ReduceRows) bool {
	idles := p.Length < team*perTurn
	return p.Length <= table.ShortTurns.Of(p.DType)*perTurn*team/2 && (team/2 >= table.LeastTeam.Of(p.DType) || idles && p.DType.Size() == 4)
}

var grid = fmt.Sprintf("ceil(count * 2^team_bits / %d) x parts x 1 blocks", threads)

// Rows reduces each row.
type Rows struct {
	Op    Op
	DType ptx.Type
}

// Name implements [kernels.Variant].
func (Rows) Name() string { return "reduce" }

// Write implements [kernels.Variant].
func (v Rows) Write(k *builder.Kernel, class ptx.Class) {
	r := reducers[v.Op]
	k.Doc(fmt.Sprintf("Sets dst[i, p] to the %s of part p of row i of x, for each member.\nA NaN element gives NaN.", r.text), grid)
	t := declareTeam(k, class)
	dst := tile.DeclareView(k, "dst", v.Op.Result(v.DType), "has a column for each part")
	inputs := []tile.View{tile.DeclareView(k, "x", v.DType, "the input")}
	if v.Op == Dot || v.Op == Dotc {
		inputs = append(inputs, tile.DeclareView(k, "y", v.DType, "has the shape of x"))
	}

	t.findRow()
	sum := r.newSum(k, v.Op.Result(v.DType))
	t.gather(sum, inputs, func(e element) func() []value {
		x := kernels.Unroll(len(inputs), func(i int) value { return e.in[i].LoadOr(0, r.neutral) })
		return func() []value { return r.term(x) }
	})
	t.finish(sum, func() { t.resultIn(dst).Store(0, r.result(sum.get())) })
}
