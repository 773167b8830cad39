package trsv

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	tile    = 64 // rows of a block, and the side of a tile
	warps   = 8
	threads = warps * builder.WarpSize
	strip   = tile / warps            // lines of a tile that a warp holds
	halves  = tile / builder.WarpSize // elements of a line that a lane holds

	chainGrid = "batch * ceil(n / 64) x 1 x 1 blocks"
)

// Blocks returns the grid of [RowMajor] and [Strided].
func Blocks(batch, n int) int { return batch * kernels.CeilDiv(n, tile) }

// MailboxBytes returns the size of the mailbox of [RowMajor] and [Strided].
func MailboxBytes(t ptx.Type, batch, n int) int {
	return mailbox.TicketLineBytes + (Blocks(batch, n)-batch)*tile*t.Size()
}

// chain writes a solve in which each block owns 64 rows. It subtracts the tiles
// to the left of its diagonal tile as the blocks above publish their parts of x,
// solves that tile, and publishes its own part. Blocks take their rows by
// ticket, so those that one waits for are running.
//
// Far tiles are streamed at the speed of memory. The time of a system that is
// not huge goes to the chain from one block's x to the next one's: the hop
// through L2, the near tile, which is the one beside the diagonal, and the
// substitution. Everything those need is fetched before the wait.
type chain struct {
	k          *builder.Kernel
	t          ptx.Type
	unit       bool
	alongRows  bool // elements of a row are adjacent in memory
	lane, warp builder.Value

	index builder.Value // of this block in the system
	rows  builder.Value // from this block's first to the system's last
	a, x  kernels.View  // from this block's first row
	mail  builder.Ptr   // the system's x, but for the last block's part

	// sums[w][row] is warp w's share of what the tiles take from a row of b. If
	// alongRows, a warp holds whole rows of the far tiles, and their share is sums[warps].
	sums builder.Ptr
}

func writeChain(k *builder.Kernel, sys system, alongRows bool) {
	t := sys.a.First.Elem()
	k.RequireThreads(threads)
	k.FitBlocks(map[ptx.Type]int{ptx.F32: 3, ptx.F64: 2}[t]) // enough tiles in flight to fill the memory bus
	box := mailbox.Declare(k, t, fmt.Sprintf("%d + batch * (ceil(n / %d) - 1) * %d bytes", mailbox.TicketLineBytes, tile, tile*t.Size()))

	c := takeRows(k, sys, box, alongRows)
	b := c.byRow(func(row builder.Value) builder.Value {
		return c.x.At(row, 0).When(c.warp.Eq(0).And(row.Lt(c.rows))).Load(0)
	})
	near := c.loadNearTile()
	diagonal := c.prepareDiagonal()
	c.subtractNearTile(near, c.subtractFarTiles(b))
	k.Barrier() // after which the first warp may read all warps' sums, and the diagonal tile

	k.If(c.warp.Ne(0), func() {
		c.emptyMailbox()
		k.Return()
	})
	c.finish(diagonal.solve(c.gatherSums()))
}

func takeRows(k *builder.Kernel, sys system, box builder.Ptr, alongRows bool) *chain {
	k.Comment("Take the next block of rows, going through the batch first.")
	t, ticket := box.Elem(), mailbox.Ticket(k, box).Bitcast(ptx.U32)
	batch := sys.batch.Bitcast(ptx.U32)
	member, index := ticket.Rem(batch).Bitcast(ptx.S32), ticket.Div(batch).Bitcast(ptx.S32)
	firstRow := index.Mul(tile)
	return &chain{
		k: k, t: t, unit: sys.unit, alongRows: alongRows, lane: k.Lane(), warp: k.Warp(),
		index: index,
		rows:  sys.n.Sub(firstRow),
		a:     sys.a.Member(member).From(firstRow, 0),
		x:     sys.x.Member(member).From(firstRow, 0),
		mail:  box.At(mailbox.TicketLineBytes/t.Size()).Offset(member, sys.n.Sub(1).And(-tile)),
		sums:  k.Shared("sums", t, (warps+1)*tile),
	}
}

// byRow computes a value for each of the two rows that a lane stands for.
func (c *chain) byRow(f func(row builder.Value) builder.Value) []builder.Value {
	return kernels.Unroll(halves, func(h int) builder.Value { return f(c.lane.Add(h * builder.WarpSize)) })
}

// loadNearTile gives a warp eight columns and a lane two rows of them, whatever
// the layout: then no lane needs another's products.
func (c *chain) loadNearTile() (near [halves][strip]builder.Value) {
	c.k.Comment("Load the tile beside the diagonal.")
	own := c.a.From(c.lane, c.index.Sub(1).MulAdd(tile, c.warp.Mul(strip)))
	for h := range near {
		exists := c.index.Gt(0).And(c.lane.Add(h * builder.WarpSize).Lt(c.rows))
		for j := range near[h] {
			near[h][j] = own.At(h*builder.WarpSize, j).When(exists).Load(0)
		}
	}
	return near
}

// subtractNearTile has each warp poll its own eight elements of x, so that no barrier comes between.
func (c *chain) subtractNearTile(near [halves][strip]builder.Value, rest []builder.Value) {
	c.k.Comment("Wait for the block above, and subtract the tile beside the diagonal.")
	x := mailbox.Await(c.k, c.mail.At(c.index.Sub(1).MulAdd(tile, c.warp.Mul(strip))).When(c.index.Gt(0)), strip)
	for h, row := range near {
		even, odd := rest[h], c.k.Const(c.t, 0)
		for j := 0; j < strip; j += 2 {
			even, odd = row[j].Neg().MulAdd(x[j], even), row[j+1].Neg().MulAdd(x[j+1], odd)
		}
		c.sums.At(c.warp.MulAdd(tile, c.lane)).Store(h*builder.WarpSize, even.Add(odd))
	}
}

func (c *chain) gatherSums() []builder.Value {
	c.k.Comment("The first warp goes on alone. Add up the warps' shares.")
	shares := warps
	if c.alongRows {
		shares++
	}
	return c.byRow(func(row builder.Value) builder.Value {
		column := c.sums.At(row)
		return kernels.Sum(kernels.Unroll(shares, func(w int) builder.Value { return column.Load(w * tile) })...)
	})
}

func (c *chain) finish(x []builder.Value) {
	c.k.Comment("Publish x for the blocks below, if there are any, and store it.")
	own := c.mail.At(c.index.MulAdd(tile, c.lane)).When(c.rows.Gt(tile))
	for h := range x {
		mailbox.Publish(own.At(h*builder.WarpSize), x[h])
	}
	for h := range x {
		row := c.lane.Add(h * builder.WarpSize)
		c.x.At(row, 0).When(row.Lt(c.rows)).Store(0, x[h])
	}
}

// emptyMailbox is the last block's job. It has every part of x, and a block
// publishes only after its last read, so nobody reads the mailbox any more.
func (c *chain) emptyMailbox() {
	c.k.Comment("The last block empties the mailbox.")
	c.k.If(c.rows.Le(tile), func() {
		c.k.For(c.k.ThreadID().Sub(builder.WarpSize), c.index.Mul(tile), threads-builder.WarpSize, func(i builder.Value) {
			mailbox.Empty(c.mail.At(i))
		})
	})
}
