package panel

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	slabWorkers = 9 * builder.WarpSize // rows that a block works on at a time
	maxSlabs    = 4 * builder.WarpSize // blocks that can share a panel

	workerWarps = slabWorkers / builder.WarpSize
	envoyWarp   = workerWarps // the two after it are the scribes
	slabThreads = slabWorkers + 3*builder.WarpSize
)

// Slabs factors a narrow panel of any height. Each block holds a slab of its
// rows, in shared memory if OnChip and otherwise in a workspace.
type Slabs struct {
	DType  ptx.Type
	OnChip bool
}

// Name implements [kernels.Variant].
func (Slabs) Name() string { return "getrf-slabs" }

// slab writes a block's part in Crout's elimination, in which a column is not
// touched until its turn. A step has two halves, with a barrier after each.
//
// First the workers, a thread a row, scale the last column, finish this one and
// put up a candidate a warp. Then three things happen at once. The envoy, one
// warp, publishes the block's best candidate, waits for all the others and
// fetches the winner's row. The scribes, a thread a column, work out the row of
// U that the block's candidate would give, and publish it. The workers take all
// earlier steps from the next column. So the arithmetic hides behind the exchange.
//
// The launch is cooperative, as every block waits for every other. Each step has
// slots of its own. No block writes to a until all have loaded their slabs.
type slab struct {
	warp
	panel
	t                ptx.Type
	maxWidth         int
	block, blocks    builder.Value
	firstRow, height builder.Value // of this slab

	store  tile.View // the slab by columns, and after them a column of sums
	places builder.Ptr
	upper  tile.View // the rows of U so far

	candidates, candidateRows builder.Ptr // of the worker warps
	pivotPlace, pivotDivisor  builder.Ptr

	counter, ballots, offers builder.Ptr // in the mailbox
}

// Write implements [kernels.Variant].
func (v Slabs) Write(k *builder.Kernel, class ptx.Class) {
	t, width := v.DType, maxSlabWidth(class)
	grid := "slabs x batch x 1 blocks, launched cooperatively\n"
	if v.OnChip {
		grid += fmt.Sprintf("with (height / 2 * 2 + 1) * (cols + 2) * %d bytes of dynamic shared memory\n", t.Size())
	}
	k.Doc(fmt.Sprintf("Factors a panel of at most %d columns with partial pivoting.", width),
		grid+fmt.Sprintf("where slabs = ceil(rows / height)\nwhere slabs is at most %d", maxSlabs))
	k.RequireThreads(slabThreads)
	p, out, member := declarePanel(k, t), declarePivots(k), k.BlockID(builder.Y)
	p.a = p.a.Member(member)
	height := k.Param("height", ptx.S32, "rows of a slab, which takes (height | 1) * (cols + 2) elements")
	s := slab{
		warp: warp{k, class}, panel: p, t: t, maxWidth: width,
		block: k.BlockID(builder.X), blocks: k.GridSize(builder.X),
		upper:         tile.View{First: k.Shared("upper", t, width*width), RowStride: width, ColStride: 1},
		candidates:    k.Shared("candidates", ieee.BitsType(t), 2*workerWarps),
		candidateRows: k.Shared("candidate_rows", ptx.S32, workerWarps),
		pivotPlace:    k.Shared("pivot_place", ptx.S32, 1),
		pivotDivisor:  k.Shared("pivot_divisor", t, 2),
	}
	s.firstRow = s.block.Mul(height)
	s.height = p.rows.Sub(s.firstRow).Min(height)
	s.declareMailbox(member)
	s.declareStore(v.OnChip, member, height.Or(1))

	s.load()
	s.factor(out.member(member))
	s.storeFactors()
	s.emptyMailbox()
}

func (s *slab) declareMailbox(member builder.Value) {
	slots := s.maxWidth * (2 + s.maxWidth)
	box := mailbox.Declare(s.k, s.t, fmt.Sprintf("batch * (2 + %d * slabs) elements", slots))
	s.counter = box.Offset(member, s.blocks.MulAdd(slots, 2))
	s.ballots = s.counter.At(2).As(ieee.BitsType(s.t))
	s.offers = s.counter.At(s.blocks.MulAdd(2*s.maxWidth, 2))
}

// declareStore takes an odd pitch, so that a row's elements are in different banks.
func (s *slab) declareStore(onChip bool, member, pitch builder.Value) {
	s.store = tile.View{RowStride: 1, ColStride: pitch}
	if onChip {
		s.store.First = s.k.DynamicShared("slab", s.t)
	} else {
		s.store.First = s.k.Ptr("work", s.t, "room for every block's slab").Offset(member.MulAdd(s.blocks, s.block).Mul(s.cols.Add(2)), pitch)
	}
	s.places = s.store.At(0, s.cols.Add(1)).As(ptx.S32)
}

// ballot is where a block publishes its candidate of a step, and offer that candidate's row of U.
func (s *slab) ballot(step builder.Operand, block builder.Value) builder.Ptr {
	return s.ballots.At(s.blocks.MulAdd(step, block).Mul(2))
}

func (s *slab) offer(step, block builder.Value) builder.Ptr {
	return s.offers.At(step.MulAdd(s.blocks, block).Mul(s.maxWidth))
}

// copyElements has all threads go through the slab with neighbours along a row, several loads at a time.
func (s *slab) copyElements(load func(row, col builder.Value, exists builder.Pred) (builder.Value, builder.Ptr)) {
	const unroll = 8
	colBits := kernels.IndexBits(s.cols)
	first, stride := s.k.ThreadID().Shr(colBits), s.k.Const(ptx.S32, slabThreads).Shr(colBits)
	col := s.k.ThreadID().Sub(first.Shl(colBits))
	s.k.For(first, s.height, stride.Mul(unroll), func(base builder.Value) {
		var values [unroll]builder.Value
		var homes [unroll]builder.Ptr
		for i := range unroll {
			row := stride.MulAdd(i, base)
			exists := row.Lt(s.height).And(col.Lt(s.cols))
			values[i], homes[i] = load(row, col, exists)
			homes[i] = homes[i].When(exists)
		}
		for i, home := range homes {
			home.Store(0, values[i])
		}
	})
}

func (s *slab) load() {
	s.k.Comment("Load the slab.")
	s.copyElements(func(row, col builder.Value, exists builder.Pred) (builder.Value, builder.Ptr) {
		return s.a.At(s.firstRow.Add(row), col).When(exists).Load(0), s.store.At(row, col)
	})
	s.k.Barrier()
}

func (s *slab) storeFactors() {
	s.k.Comment("Store each row at its place.")
	s.copyElements(func(row, col builder.Value, exists builder.Pred) (builder.Value, builder.Ptr) {
		place := s.places.When(exists).Load(row)
		inU := place.Le(col)
		fromU, fromL := s.upper.At(place, col).When(exists.And(inU)).Load(0), s.store.At(row, col).When(exists).Load(0)
		return inU.Select(fromU, fromL), s.a.At(place, col)
	})
}

// emptyMailbox has each block empty its own slots of all steps but the last: every
// block has voted in the last, so it has read the others. The last to leave does the rest.
func (s *slab) emptyMailbox() {
	s.k.Comment("Empty the mailbox.")
	col, last := s.k.ThreadID().And(s.maxWidth-1), s.cols.Sub(1)
	first, stride := kernels.Over(s.k.ThreadID(), s.maxWidth), slabThreads/s.maxWidth
	empty := func(step, block builder.Value) {
		mailbox.Empty(s.offer(step, block).At(col))
		mailbox.Empty(s.ballot(step, block).At(col).When(col.Lt(2)))
	}
	s.k.For(first, last, stride, func(step builder.Value) { empty(step, s.block) })
	s.k.If(mailbox.LastToLeave(s.k, s.counter, s.blocks), func() {
		s.k.For(first, s.blocks, stride, func(block builder.Value) { empty(last, block) })
	})
}
