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
	maxBands = 4 * builder.WarpSize // blocks that can share a panel

	// A block has its column warps, then the exchange warp, and then two row warps.
	columnWarps   = 9
	columnThreads = columnWarps * builder.WarpSize
	exchangeWarp  = columnWarps
	bandThreads   = columnThreads + 3*builder.WarpSize
)

// Slabs factors a narrow panel of any height. Each block holds a band of its
// rows, in shared memory if OnChip and otherwise in a workspace.
type Slabs struct {
	DType  ptx.Type
	OnChip bool
}

// Name implements [kernels.Variant].
func (Slabs) Name() string { return "getrf-slabs" }

// band writes a block's part in Crout's elimination, in which a column is not
// touched until its turn. The warps are specialised. A step has two halves, with a barrier after each.
//
// First the column warps, a thread a row, scale the last column, finish this one and propose a
// candidate each. Then three things happen at once. The exchange warp publishes the block's best
// candidate, waits for those of all other blocks and fetches the winner's row. The row warps, a thread
// a column, work out the row of U that the block's candidate would give, and publish it. The column
// warps take all earlier steps from the next column. So the arithmetic hides behind the exchange.
//
// The launch is cooperative, as every block waits for every other. Each step has
// slots of its own. No block writes to a until all have loaded their bands.
type band struct {
	panel
	k                *builder.Kernel
	warp, thread     tile.Group
	t                ptx.Type
	maxWidth         int
	block, blocks    builder.Value
	firstRow, height builder.Value // of this band

	store  tile.View // the band by columns, and after them a column of sums
	places builder.Ptr
	upper  tile.View // the rows of U so far

	candidates, candidateRows builder.Ptr // of the column warps
	pivotPlace, pivotDivisor  builder.Ptr

	counter, candidateSlots, rowSlots builder.Ptr // in the mailbox
}

// Write implements [kernels.Variant].
func (v Slabs) Write(k *builder.Kernel, class ptx.Class) {
	t, width := v.DType, maxBandWidth(class, v.DType)
	grid := "bands x batch x 1 blocks, launched cooperatively\n"
	if v.OnChip {
		grid += fmt.Sprintf("with (height / 2 * 2 + 1) * (cols + 2) * %d bytes of dynamic shared memory\n", t.Size())
	}
	k.Doc(fmt.Sprintf("Factors a panel of at most %d columns with partial pivoting.", width),
		grid+fmt.Sprintf("where bands = ceil(rows / height)\nwhere bands is at most %d", maxBands))
	k.RequireThreads(bandThreads)
	p, out, member := declarePanel(k, t), declarePivots(k), k.BlockID(builder.Y)
	p.a = p.a.Member(member)
	height := k.Param("height", ptx.S32, "rows of a band, which takes (height | 1) * (cols + 2) elements")
	b := band{
		k: k, warp: tile.Lanes(k, class, builder.WarpSize), thread: tile.Lanes(k, class, 1), panel: p, t: t, maxWidth: width,
		block: k.BlockID(builder.X), blocks: k.GridSize(builder.X),
		upper:         tile.View{First: k.Shared("upper", t, width*width), RowStride: width, ColStride: 1},
		candidates:    k.Shared("candidates", ieee.BitsType(t.Real()), 2*columnWarps),
		candidateRows: k.Shared("candidate_rows", ptx.S32, columnWarps),
		pivotPlace:    k.Shared("pivot_place", ptx.S32, 1),
	}
	if !t.IsComplex() {
		b.pivotDivisor = k.Shared("pivot_divisor", t, 2)
	}
	b.firstRow = b.block.Mul(height)
	b.height = p.rows.Sub(b.firstRow).Min(height)
	b.declareMailbox(member)
	b.declareStore(v.OnChip, member, height.Or(1))

	b.load()
	b.factor(out.member(member))
	b.storeFactors()
	b.emptyMailbox()
}

func (b *band) declareMailbox(member builder.Value) {
	slots := b.maxWidth * (2 + b.maxWidth)
	box := mailbox.Declare(b.k, b.t, fmt.Sprintf("batch * (2 + %d * bands) elements", slots))
	b.counter = box.Offset(member, b.blocks.MulAdd(slots, 2))
	b.candidateSlots = b.counter.At(2).As(ieee.BitsType(b.t.Real()))
	b.rowSlots = b.counter.At(b.blocks.MulAdd(2*b.maxWidth, 2))
}

// declareStore takes an odd pitch, so that a row's elements are in different banks.
func (b *band) declareStore(onChip bool, member, pitch builder.Value) {
	b.store = tile.View{RowStride: 1, ColStride: pitch}
	if onChip {
		b.store.First = b.k.DynamicShared("band", b.t)
	} else {
		b.store.First = b.k.Ptr("work", b.t, "room for every block's band").Offset(member.MulAdd(b.blocks, b.block).Mul(b.cols.Add(2)), pitch)
	}
	b.places = b.store.At(0, b.cols.Add(1)).As(ptx.S32)
}

// candidateSlot is where a block publishes its candidate of a step, and rowSlot that candidate's row of U.
func (b *band) candidateSlot(step builder.Operand, block builder.Value) builder.Ptr {
	return b.candidateSlots.At(b.blocks.MulAdd(step, block).Mul(2))
}

func (b *band) rowSlot(step, block builder.Value) builder.Ptr {
	return b.rowSlots.At(step.MulAdd(b.blocks, block).Mul(b.maxWidth))
}

// copyElements has all threads go through the band with neighbours along a row, several loads at a time.
func (b *band) copyElements(load func(row, col builder.Value, exists builder.Pred) (builder.Value, builder.Ptr)) {
	const unroll = 8
	colBits := kernels.IndexBits(b.cols)
	first, stride := b.k.ThreadID().Shr(colBits), b.k.Const(ptx.S32, bandThreads).Shr(colBits)
	col := b.k.ThreadID().Sub(first.Shl(colBits))
	b.k.For(first, b.height, stride.Mul(unroll), func(base builder.Value) {
		var values [unroll]builder.Value
		var homes [unroll]builder.Ptr
		for i := range unroll {
			row := stride.MulAdd(i, base)
			exists := row.Lt(b.height).And(col.Lt(b.cols))
			values[i], homes[i] = load(row, col, exists)
			homes[i] = homes[i].When(exists)
		}
		for i, home := range homes {
			home.Store(0, values[i])
		}
	})
}

func (b *band) load() {
	b.k.Comment("Load the band.")
	b.copyElements(func(row, col builder.Value, exists builder.Pred) (builder.Value, builder.Ptr) {
		return b.a.At(b.firstRow.Add(row), col).When(exists).Load(0), b.store.At(row, col)
	})
	b.k.Barrier()
}

func (b *band) storeFactors() {
	b.k.Comment("Store each row at its place.")
	b.copyElements(func(row, col builder.Value, exists builder.Pred) (builder.Value, builder.Ptr) {
		place := b.places.When(exists).Load(row)
		inU := place.Le(col)
		fromU, fromL := b.upper.At(place, col).When(exists.And(inU)).Load(0), b.store.At(row, col).When(exists).Load(0)
		return inU.Select(fromU, fromL), b.a.At(place, col)
	})
}

// emptyMailbox has each block empty its own slots of all steps but the last: every
// block has published in the last, so it has read the others. The last to leave does the rest.
func (b *band) emptyMailbox() {
	b.k.Comment("Empty the mailbox.")
	col, last := b.k.ThreadID().And(b.maxWidth-1), b.cols.Sub(1)
	first, stride := kernels.Over(b.k.ThreadID(), b.maxWidth), bandThreads/b.maxWidth
	empty := func(step, block builder.Value) {
		mailbox.Empty(b.rowSlot(step, block).At(col))
		mailbox.Empty(b.candidateSlot(step, block).At(col).When(col.Lt(2)))
	}
	b.k.For(first, last, stride, func(step builder.Value) { empty(step, b.block) })
	b.k.If(mailbox.LastToLeave(b.k, b.counter, b.blocks), func() {
		b.k.For(first, b.blocks, stride, func(block builder.Value) { empty(last, block) })
	})
}
