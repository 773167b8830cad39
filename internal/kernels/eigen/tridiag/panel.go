package tridiag

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// PanelWidth is the number of columns that a [Panel] reduces.
	PanelWidth = 32
	// UpdateCols is the number of columns in each factor of its update.
	UpdateCols = 2 * PanelWidth
	// RowAlignment divides the distance between the columns of its matrices.
	RowAlignment = builder.WarpSize

	panelThreads = mostWarps * builder.WarpSize
)

// Panel reduces the first columns of a matrix that is too large for the chip, and reads only its lower triangle. It
// leaves the rest as it was, to be updated by A -= L·Rᴴ, where L has the columns v₀, w₀, v₁, w₁, ... and R has w₀, v₀, w₁, v₁, ...
// A step has two phases, after each of which the member's blocks meet:
//
//  1. They multiply the matrix as it was by x, and the columns of L too. Each leaves partial sums in global memory.
//  2. They add those up, correct z and c for the updates that are outstanding, and work out the [step].
//     Each stores v, w and the next column for some rows.
type Panel struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Panel) Name() string { return "hetrd-panel" }

// panel is a block of [Panel].
type panel struct {
	operands
	k            *builder.Kernel
	t            ptx.Type
	class        ptx.Class
	warp         tile.Group
	warpIndex    builder.Value
	rank, blocks builder.Value
	update       builder.Ptr   // L, and R beside it
	updateStride builder.Value // between their columns
	bottom       builder.Value // n rounded up to whole warps
	kept         builder.Value // the share of the matrix that stays in the L2 cache, out of keptScale

	// The partial sums are of three kinds, one after the other. A block has a part of the form xᴴ·z. A band of rows has,
	// for each column, the product of that with x. From firstRowSum on, a block has a part of z for each band that it works on.
	sums        builder.Ptr
	firstRowSum builder.Value
	// warpRows has a part of z or c from each warp, and warpForms a part of the form.
	warpRows, warpForms builder.Ptr
}

// PanelSums returns how many partial sums a member has, if it has that many blocks.
func PanelSums(t ptx.Type, n, blocks int) int {
	bottom := kernels.RoundUp(n, RowAlignment)
	bands := kernels.CeilDiv(bottom, bandRows(t))
	return panelThreads + bands*(bottom+UpdateCols) + (blocks+bands)*bandRows(t)
}

// Write implements [kernels.Variant].
func (v Panel) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(fmt.Sprintf("Reduces the first %d columns of each Hermitian member, and gives the factors of the update of the rest.\nn is more than that, and columns start at multiples of 16 bytes.", PanelWidth),
		"batch * blocks x 1 x 1 blocks, launched cooperatively")
	k.RequireThreads(panelThreads)
	k.FitBlocks(1)
	t := v.DType
	b := &panel{k: k, t: t, class: class, operands: declareOperands(k, t), warp: tile.Lanes(k, class, builder.WarpSize)}
	b.blocks = k.Param("blocks", ptx.S32, fmt.Sprintf("blocks of a member, at most %d", panelThreads))
	b.kept = k.Param("kept", ptx.S32, fmt.Sprintf("how many of %d parts of the matrix to keep in the L2 cache", keptScale))
	update := tile.DeclareView(k, "update", t, fmt.Sprintf("n x %d and column-major; receives the two factors side by side", 2*UpdateCols))
	sums := tile.DeclareView(k, "sums", t, "room for each member's partial sums")
	mail := mailbox.Declare(k, ptx.S32, fmt.Sprintf("%d * batch bytes", mailbox.BarrierBytes))

	member, rank := kernels.DivMod(k.BlockID(builder.X), b.blocks)
	b.operands, b.rank, b.warpIndex = b.member(member), rank, k.Warp().Uniform()
	b.update, b.updateStride = update.Member(member).First, k.Const(ptx.S64, update.ColStride).Convert(ptx.S32)
	b.bottom = b.n.Add(RowAlignment - 1).And(-RowAlignment)
	b.sums, b.firstRowSum = sums.Member(member).First, b.bandSums(b.bandsBelow(k.Const(ptx.S32, 0)))
	b.warpRows, b.warpForms = k.Shared("warp_rows", t, mostWarps*bandRows(t)), k.Shared("warp_forms", t.Real(), mostWarps)
	barrier := mailbox.NewBarrier(k, mail.Offset(member, mailbox.BarrierBytes/ptx.S32.Size()), b.blocks)

	k.If(b.rank.Eq(0).And(k.ThreadID().Eq(0)), b.recordCorner)
	barrier.Arrive()
	k.For(0, PanelWidth, 1, func(j builder.Value) {
		work := b.divide(j)
		first, last := work.bandsOf(b.rank)
		barrier.Wait()
		b.multiply(work, first, last)
		barrier.Arrive()
		barrier.Wait()
		b.advance(work)
		barrier.Arrive()
	})
	barrier.Close()
}

// bandsBelow returns how many bands cover the rows from the given one on.
func (b *panel) bandsBelow(row builder.Value) builder.Value {
	return kernels.Over(b.bottom.Sub(row).Add(bandRows(b.t)-1), bandRows(b.t))
}

// sum returns the partial sum of that index. Indices of 32 bits save many instructions, and serve any matrix that a card holds.
func (b *panel) sum(index builder.Value) builder.Ptr { return b.sums.At(index.Bitcast(ptx.U32)) }

// bandSums returns the index of a band's sums, of which the first are for the columns of L.
func (b *panel) bandSums(band builder.Value) builder.Value {
	return band.MulAdd(b.bottom.Add(UpdateCols), panelThreads)
}

// blockSums returns the index of a block's part of z in a band. No two pairs that occur have the same sum of their numbers.
func (b *panel) blockSums(block, band builder.Value) builder.Value {
	return block.Add(band).MulAdd(bandRows(b.t), b.firstRowSum)
}

// updateAt returns an element of L, or of R after it.
func (b *panel) updateAt(row, col builder.Value) builder.Ptr {
	return b.update.At(col.MulAdd(b.updateStride, row))
}
