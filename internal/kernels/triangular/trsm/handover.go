package trsm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// A part of X reaches the blocks below in two ways.
//
// Its block stores it in B, and then raises the strip's count of finished blocks.
// That takes a fence, a poll and a load, one after another, and the next block
// cannot start before the last row is solved.
//
// So where strips are too few to hide that, the block also relays its pieces to
// the next block through the mailbox as they are solved. Blocks use the
// strip's three slots in rotation. Block i+1 empties block i's slot before it
// raises the count to i+1, which block i+3 has seen before it fills the slot again.
const (
	progressBytes = 32 // a sector for each strip's count
	relaySlots    = 3
	together      = pieces / 2 // how many pieces the next block polls for at once
)

// handover is a strip's part of the mailbox.
type handover struct {
	progress builder.Ptr // the index of the last finished block
	finished builder.Var // progress as thread 0 last saw it
	relays   builder.Pred
	slots    builder.Ptr
}

func (v Chain) newHandover(k *builder.Kernel, box builder.Ptr, relay, strip, strips builder.Value) handover {
	counts := box.At(mailbox.TicketLineBytes / 4)
	return handover{
		progress: counts.Offset(strip, progressBytes/4),
		finished: k.Var(ptx.S32, -1),
		relays:   relay.Ne(0),
		slots:    counts.Offset(strips, progressBytes/4).As(v.DType).Offset(strip, relaySlots*Tile*v.Width),
	}
}

// slot returns the slot that block t fills.
func (c *chain) slot(t builder.Value) builder.Ptr {
	return c.slots.At(t.Rem(relaySlots).Mul(Tile * c.width))
}

// relayed returns where the lane's elements of the warp's pieces lie in block t's slot, from the given row down.
func (c *chain) relayed(t, top builder.Value) func(p, e int) builder.Ptr {
	own := c.slot(t).At(c.group.MulAdd(Tile, top).MulAdd(pieceCols, c.k.Lane()))
	return func(p, e int) builder.Ptr { return own.At((p*len(piece{}) + e) * builder.WarpSize) }
}

// relay sends pieces of the warp's band, from the first-th on, to the next block if that expects them.
// Behind a branch the stores stay in place; predicated, the compiler puts them off to the end.
func (c *chain) relay(first int, solved []pieceVar) {
	c.k.If(c.k.All(c.relays.And(c.rows.Gt(Tile))), func() {
		place := c.relayed(c.index, c.bandTop())
		for p, x := range solved {
			for e, element := range x.get().convert(c.t) {
				mailbox.Publish(place(first+p, e), element)
			}
		}
	})
}

// addRelayed adds the tile times block t's part of X, half at a time as it comes.
func (c *chain) addRelayed(t builder.Value, tile builder.Ptr) {
	const size = len(piece{})
	c.k.Comment("Add the tile beside the diagonal times the pieces that the block above relays.")
	c.k.For(0, Tile, together*pieceRows, func(top builder.Value) {
		place := c.relayed(t, top)
		await := mailbox.Request(c.k, 1, kernels.Unroll(together*size, func(i int) builder.Ptr { return place(i/size, i%size) })...)
		factors := readEarly(c, together, func(p int) [][]builder.Value { return c.readFactors(len(c.sums), tile.At(top).At(p*pieceRows)) })
		received := await()
		for p := range together {
			c.addProducts(c.sums, factors(p), piece(received[p*size:]).convert(ptx.F64))
		}
	})
}

// loadStored loads block t's part of X from B, if wanted. Lanes past the last column repeat that, and store nothing.
func (c *chain) loadStored(t builder.Value, wanted builder.Pred) []pieceVar {
	c.k.Comment("Load a part of X.")
	x := kernels.Unroll(pieces, func(int) pieceVar { return pieceVar(kernels.Filled(c.k, c.t, len(piece{}), 0)) })
	c.k.If(wanted, func() {
		part := kernels.Unroll(2, func(h int) tile.View {
			return c.b.From(t.MulAdd(Tile, c.q.Mul(2)), c.group.MulAdd(pieceCols, c.g).Add(8*h).Min(c.cols.Sub(1)))
		})
		for p := range x {
			for e, element := range x[p] {
				element.Set(part[e/2].At(e%2, 0).Load(0))
			}
			part[0], part[1] = part[0].From(pieceRows, 0), part[1].From(pieceRows, 0)
		}
	})
	return x
}

// awaitBlock holds thread 0 until block t of its strip has finished.
func (c *chain) awaitBlock(t, pause builder.Value) {
	c.k.If(c.finished.Get().Lt(t), func() { c.finished.Set(mailbox.AwaitCount(c.k, c.progress, t, pause)) })
}

// finish counts the block as finished, in its turn. The last block empties the
// count instead: all the others have finished, and so read it no more.
func (c *chain) finish() {
	c.k.Comment("Empty the slot that the block has read, and count the block as finished.")
	above := c.index.Sub(1)
	c.k.If(c.relays.And(above.Ge(0)), func() {
		own := c.slot(above).At(c.k.ThreadID())
		for i := 0; i < Tile*c.width; i += threads {
			mailbox.Empty(own.At(i))
		}
	})
	c.k.If(c.k.ThreadID().Eq(0), func() { c.awaitBlock(above, c.k.Const(ptx.S32, 0)) })
	c.k.Barrier()
	c.k.ReturnIf(c.k.ThreadID().Ne(0))
	mailbox.Raise(c.progress.When(c.rows.Gt(Tile)), c.index)
	mailbox.Empty(c.progress.When(c.rows.Le(Tile).And(above.Ge(0))))
}
