package trsm

import (
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	counterBytes = 32 // a sector for each strip's counter
	relayBuffers = 3
)

// progress is a strip's part of the mailbox, by which a tile of X reaches the blocks below in two ways.
//
// Its block stores it in B, and then raises the strip's counter. That takes a fence, a poll and
// a load, one after another, and the next block cannot start before the last row is solved.
//
// So where strips are too few to hide that, the block also relays its rows to the next block as they are
// solved, through the mailbox. Blocks use the strip's three buffers in rotation. Block i+1 empties block
// i's buffer before it raises the counter to i+1, which block i+3 has seen before it fills the buffer again.
type progress struct {
	counter builder.Ptr // the index of the last block that has finished
	seen    builder.Var // the counter as thread 0 last read it
	relays  builder.Pred
	buffers builder.Ptr
}

func (v Chain) declareMailbox(k *builder.Kernel, size int) (relay builder.Value, box builder.Ptr) {
	relay = k.Param("relay", ptx.S32, "1 to pass X on through the mailbox too, which is faster for few columns, else 0")
	return relay, mailbox.Declare(k, ptx.S32, fmt.Sprintf("%d + (n > %d) * batch * ceil(cols / %d) * (%d + relay * %d) bytes",
		mailbox.TicketLineBytes, size, v.Width, counterBytes, relayBuffers*size*v.Width*v.DType.Size()))
}

func (v Chain) progressOf(k *builder.Kernel, box builder.Ptr, relay, strip, strips builder.Value, size int) progress {
	counters := box.At(mailbox.TicketLineBytes / 4)
	buffers := counters.Offset(strips, counterBytes/4).As(v.DType)
	return progress{counters.Offset(strip, counterBytes/4), k.Var(ptx.S32, -1), relay.Ne(0), buffers.Offset(strip, relayBuffers*size*v.Width)}
}

// awaitBlock holds the block until that of the given index has finished. Thread 0 polls, with a pause in nanoseconds.
func (c *chain) awaitBlock(index builder.Value, pause builder.Operand) {
	c.k.If(c.k.ThreadID().Eq(0).And(c.seen.Get().Lt(index)), func() {
		c.seen.Set(mailbox.AwaitCount(c.k, c.counter, index, c.k.Const(ptx.S32, pause)))
	})
	c.block.Sync()
}

// awaitStored returns the warp's columns of the tile of X that starts at the given row.
func (c *chain) awaitStored(top builder.Value) tile.Registers {
	c.k.Comment("Wait for a tile of X. Blocks far down the chain poll seldom, to leave the way free for the next.")
	index, x := kernels.Over(top, c.size), c.b.From(top, 0)
	c.awaitBlock(index, c.index.Sub(index).Gt(3).Select(500, 0))
	x.Rows = nil // a tile with a block below it is whole
	return c.warp.Load(x, c.fragment(c.size)).Map(c.conj.Apply)
}

// buffer returns the buffer that the block of the given index fills.
func (c *chain) buffer(index builder.Value) builder.Ptr {
	return c.buffers.At(index.Rem(relayBuffers).Mul(c.size * c.width))
}

// slots returns where that buffer has the lane's elements of x, which starts at the given row of the tile.
func (c *chain) slots(index, top builder.Value, x []builder.Var) []builder.Ptr {
	first := c.buffer(index).At(c.across.MulAdd(c.size, top).MulAdd(warpCols, c.k.Lane()))
	return kernels.Unroll(len(x), func(i int) builder.Ptr { return first.At(i * builder.WarpSize) })
}

// relay sends solved rows, which start at the given one of the warp's band, to the next block if that expects them.
// Behind a branch the stores stay in place; predicated, the compiler puts them off to the end.
func (c *chain) relay(top int, solved tile.Registers) {
	c.k.If(c.k.All(c.relays.And(c.rows.Gt(c.size))), func() {
		x := slices.Concat(solved.Vars()...)
		for i, slot := range c.slots(c.index, c.band.MulAdd(c.bandRows, top), x) {
			mailbox.Publish(slot, x[i].Get().Convert(c.t))
		}
	})
}

// subtractRelayed subtracts a times the tile of X that the block above relays, half at a time as it comes.
func (c *chain) subtractRelayed(a tile.Shared) {
	c.k.Comment("Subtract the tile beside the diagonal times the rows that the block above relays.")
	half := c.size / 2
	c.k.For(0, 2, 1, func(h builder.Value) {
		x := c.warp.Zeros(c.t, c.fragment(half))
		elements := slices.Concat(x.Vars()...)
		await := mailbox.Request(c.k, 1, c.slots(c.index.Sub(1), h.Mul(half), elements)...)
		var factor tile.Factor = a.Tile(0, h, c.bandRows, half)
		if c.width == minWidth { // wider strips have too few registers
			factor = c.preload(a.Tile(0, h, c.bandRows, half))
		}
		kernels.Set(elements, await())
		c.subtractAfterWait(factor, x)
	})
}

// finish raises the counter, in the block's turn. The last block empties
// it instead: all the others have finished, and so read it no more.
func (c *chain) finish() {
	c.k.Comment("Empty the buffer that the block has read, and count the block as finished.")
	above := c.index.Sub(1)
	c.k.If(c.relays.And(above.Ge(0)), func() {
		own := c.buffer(above).At(c.k.ThreadID())
		for i := 0; i < c.size*c.width; i += threads {
			mailbox.Empty(own.At(i))
		}
	})
	c.awaitBlock(above, 0)
	c.k.ReturnIf(c.k.ThreadID().Ne(0))
	mailbox.Raise(c.counter.When(c.rows.Gt(c.size)), c.index)
	mailbox.Empty(c.counter.When(c.rows.Le(c.size).And(above.Ge(0))))
}
