package trsv

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	tileSize = 64 // rows of a block, and the side of a tile
	warps    = 8
	threads  = warps * builder.WarpSize
	strip    = tileSize / warps            // lines of a tile that a warp holds
	halves   = tileSize / builder.WarpSize // elements of a line that a lane holds

	chainGrid = "batch * ceil(n / 64) x 1 x 1 blocks"
)

// chain writes a solve in which each block owns 64 rows. It subtracts the tiles
// to the left of its diagonal tile as the blocks above publish their parts of x,
// solves that tile, and publishes its own part. Blocks take their rows by
// ticket, so those that one waits for are running.
//
// Far tiles are streamed at the speed of memory. The time of a system that is
// not huge goes to the chain from one block's x to the next one's: the hop
// through L2, the near tile, which is the one beside the diagonal, and the
// diagonal tile. Everything those need is fetched before the wait.
type chain struct {
	k          *builder.Kernel
	t          ptx.Type
	unit       bool
	alongRows  bool // elements of a row are adjacent in memory
	lane, warp builder.Value
	// Which strip of a tile the warp has. Warps four apart share a scheduler, so they have a long and a short one of a triangle.
	strip builder.Value

	index builder.Value // of this block in the system
	rows  builder.Value // from this block's first to the system's last
	a, x  tile.View     // from this block's first row
	mail  builder.Ptr   // the system's x, but for the last block's part

	// In shared memory:
	parts builder.Ptr // two parts of x, so that one barrier a tile keeps writers from readers
	rhs   builder.Ptr // what the tiles to the left leave of b
}

func writeChain(k *builder.Kernel, class ptx.Class, sys system, alongRows bool) {
	t := sys.a.First.Elem()
	k.RequireThreads(threads)
	box := mailbox.Declare(k, t, fmt.Sprintf("%d + batch * (ceil(n / %d) - 1) * %d bytes", mailbox.TicketLineBytes, tileSize, tileSize*t.Size()))

	c := takeRows(k, sys, box, alongRows)
	b := c.ownElement().Load(0)
	diagonal := c.prepareDiagonal()
	k.IfElse(c.index.Eq(0), func() {
		c.setRHS(b) // it has no wait in which to invert
	}, func() {
		near := c.loadNearTile()
		if class.HasFloat64MMA() {
			diagonal.tryShortcut(b, near)
		} else {
			c.subtractNearTile(near, c.subtractFarTiles(b), c.awaitAbove())
		}
	})
	k.If(c.warp.Ne(0), func() {
		c.emptyMailbox()
		k.Return()
	})
	c.finish(diagonal.solve(c.byRow(func(row builder.Value) builder.Value { return c.rhs.Load(row) })))
}

func takeRows(k *builder.Kernel, sys system, box builder.Ptr, alongRows bool) *chain {
	k.Comment("Take the next block of rows, going through the batch first.")
	t, ticket := box.Elem(), mailbox.Ticket(k, box).Bitcast(ptx.U32)
	batch := sys.batch.Bitcast(ptx.U32)
	member, index := ticket.Rem(batch).Bitcast(ptx.S32), ticket.Div(batch).Bitcast(ptx.S32)
	firstRow := index.Mul(tileSize)
	sys.x.First = sys.x.First.Ordered(ptx.Relaxed, ptx.GPU) // the block below watches it
	return &chain{
		k: k, t: t, unit: sys.unit, alongRows: alongRows, lane: k.Lane(), warp: k.Warp(),
		strip: k.Warp().Lt(warps/2).Select(k.Warp(), k.Warp().Xor(warps/2-1)),
		index: index,
		rows:  sys.n.Sub(firstRow),
		a:     sys.a.Member(member).From(firstRow, 0),
		x:     sys.x.Member(member).From(firstRow, 0),
		mail:  box.At(mailbox.TicketLineBytes/t.Size()).Offset(member, sys.n.Sub(1).And(-tileSize)),
		parts: k.Shared("x_parts", t, 2*tileSize),
		rhs:   k.Shared("rhs", t, tileSize),
	}
}

// byRow computes a value for each of the two rows that a lane stands for.
func (c *chain) byRow(f func(row builder.Value) builder.Value) []builder.Value {
	return kernels.Unroll(halves, func(h int) builder.Value { return f(c.lane.Add(h * builder.WarpSize)) })
}

// ownElement points at the thread's row of x, in one of the row's lanes.
func (c *chain) ownElement() builder.Ptr {
	return c.x.At(c.row(), 0).When(c.leads().And(c.row().Lt(c.rows)))
}

func (c *chain) loadNearTile() share {
	c.k.Comment("Load the tile beside the diagonal.")
	own, exists := c.a.From(c.row(), c.index.Sub(1).MulAdd(tileSize, c.column())), c.row().Lt(c.rows)
	return shareOf(func(square, e int) builder.Value { return own.At(0, square*strip+e).When(exists).Load(0) })
}

// partAt returns where shared memory has the part of x that starts at firstCol.
func (c *chain) partAt(firstCol builder.Value) builder.Ptr { return c.parts.At(firstCol.And(tileSize)) }

// slotsAt points at the lane's two slots of that part in the mailbox.
func (c *chain) slotsAt(firstCol builder.Value) builder.Ptr {
	return c.mail.At(c.lane.MulAdd(halves, firstCol)).Ordered(ptx.Relaxed, ptx.GPU)
}

// awaitAbove returns the part of x that the block above publishes, in shared memory.
func (c *chain) awaitAbove() builder.Ptr {
	c.k.Comment("Wait for the block above.")
	firstCol, own := c.index.Sub(1).Mul(tileSize), c.lane.Mul(halves)
	part := c.partAt(firstCol)
	c.k.If(c.warp.Eq(0), func() { part.StoreVec(own, mailbox.AwaitAsWarp(c.k, halves, c.slotsAt(firstCol))...) })
	c.k.Barrier()
	return part
}

// subtractNearTile completes the right-hand side, of which each of a row's lanes has a term. It returns the thread's row.
func (c *chain) subtractNearTile(near share, term builder.Value, x builder.Ptr) builder.Value {
	c.k.Comment("Subtract the tile beside the diagonal.")
	rest := sumRow(term.Sub(kernels.Sum(c.multiply(near, x)...)))
	c.setRHS(rest)
	return rest
}

func (c *chain) setRHS(row builder.Value) {
	c.rhs.When(c.leads()).Store(c.row(), row)
	c.k.Barrier()
}

func (c *chain) finish(x []builder.Value) {
	c.k.Comment("Publish x for the blocks below, if there are any, and store it.")
	own := c.mail.At(c.index.MulAdd(tileSize, c.lane)).When(c.rows.Gt(tileSize))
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
	c.k.If(c.rows.Le(tileSize).And(c.warp.Ne(0)), func() {
		c.k.For(c.k.ThreadID().Sub(builder.WarpSize), c.index.Mul(tileSize), threads-builder.WarpSize, func(i builder.Value) {
			mailbox.Empty(c.mail.At(i))
		})
	})
}
