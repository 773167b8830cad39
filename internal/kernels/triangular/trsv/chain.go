package trsv

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// bandLines is how many rows or columns of a tile a warp holds: its band.
const bandLines = 8

// tileSize returns the order of the tiles of A, of which a block keeps up to five in registers.
func tileSize(t ptx.Type) int {
	if t == ptx.C128 {
		return 32
	}
	return 64
}

// chain writes a solve in which each block owns the rows of one tile, and so one segment of x. It subtracts
// the tiles to the left of its diagonal tile as the blocks above publish their segments, solves with
// that tile, and publishes its own. Blocks take their rows by ticket, so all that one waits for are running.
//
// Far tiles are streamed at the speed of memory. The time of a system that is not huge goes to the chain
// from one segment to the next: the trip through the L2 cache, the near tile, which is the one beside
// the diagonal, and the diagonal tile. Everything those need is fetched before the wait.
//
// A conjugated system is solved as A·conj(x) = conj(b), so x and b are conjugated on their way to and from memory.
type chain struct {
	system               // with a and x from the block's first row
	k                    *builder.Kernel
	t                    ptx.Type
	warp                 tile.Group
	size, warps, perLane int  // a tile's order, its bands, and how many elements of a line each lane holds
	alongRows            bool // whether the elements of a row are adjacent in memory

	index, rows builder.Value // the block's number in its system, and how many rows that has from the block's on
	band        builder.Value // warps four apart share a scheduler, so they get a long and a short band of a triangle
	mail        builder.Ptr   // the system's x, but for the last segment

	segments tile.Shared // two of x, so that one barrier for each tile keeps writers from readers
	rhs      tile.Shared // what the tiles to the left leave of b
}

func writeChain(k *builder.Kernel, class ptx.Class, doc string, sys system, alongRows bool) {
	c := takeRows(k, class, doc, sys, alongRows)
	b := c.conj.Apply(c.ownElement().Load(0))
	diagonal := c.prepareDiagonal()
	k.IfElse(c.index.Eq(0), func() {
		c.setRHS(b) // it has no wait in which to invert
	}, func() {
		k.Comment("Load the near tile.")
		near := c.warp.Load(c.a.From(c.band.Mul(bandLines), c.index.Sub(1).Mul(c.size)).AssumeAligned(1), c.productFragment())
		if class.HasFloat64MMA() {
			diagonal.tryInverse(b, near)
		} else {
			c.subtractNearTile(near, c.subtractFarTiles(b), c.awaitAbove())
		}
	})
	k.If(k.Warp().Ne(0), func() {
		c.emptyMailbox()
		k.Return()
	})
	c.finish(diagonal.solve(c.byRow(func(row builder.Value) builder.Value { return c.rhs.At(row, 0).Load(0) })))
}

func takeRows(k *builder.Kernel, class ptx.Class, doc string, sys system, alongRows bool) *chain {
	t := sys.a.First.Elem()
	size := tileSize(t)
	c := &chain{system: sys, k: k, t: t, size: size, warps: size / bandLines, perLane: size / builder.WarpSize, alongRows: alongRows}
	c.warp = tile.Block(k, class, c.threads()).Warp()
	k.Doc(doc, fmt.Sprintf("batch * ceil(n / %d) x 1 x 1 blocks", size))
	box := mailbox.Declare(k, t, fmt.Sprintf("%d + batch * (ceil(n / %d) - 1) * %d bytes", mailbox.TicketLineBytes, size, size*t.Size()))

	k.Comment("Take the next block of rows, going through the batch first.")
	index, member := kernels.DivMod(mailbox.Ticket(k, box).Bitcast(ptx.U32), sys.batch.Bitcast(ptx.U32))
	c.index, member = index.Bitcast(ptx.S32), member.Bitcast(ptx.S32)
	c.rows, c.band = sys.n.Sub(c.index.Mul(size)), k.Warp().Lt(4).Select(k.Warp(), k.Warp().Xor(3))
	c.a, c.x = sys.a.Member(member).From(c.index.Mul(size), 0), sys.x.Member(member).From(c.index.Mul(size), 0)
	c.a.Rows, c.x.First = c.rows, c.x.First.Ordered(ptx.Relaxed, ptx.GPU) // the block below polls x
	c.mail = box.At(mailbox.TicketLineBytes/t.Size()).Offset(member, sys.n.Sub(1).And(-size))
	c.segments, c.rhs = tile.DeclareShared(k, "segments", t, tile.ColMajor(size, 2)), c.declareVector("rhs")
	return c
}

func (c *chain) threads() int { return c.warps * builder.WarpSize }

func (c *chain) declareVector(name string) tile.Shared {
	return tile.DeclareShared(c.k, name, c.t, tile.ColMajor(c.size, 1))
}

// byRow computes a value for each of the rows that a lane stands for when one warp has them all.
func (c *chain) byRow(f func(row builder.Value) builder.Value) []builder.Value {
	return kernels.Unroll(c.perLane, func(i int) builder.Value { return f(c.k.Lane().Add(i * builder.WarpSize)) })
}

// ownElement points at the thread's row of x, in the first of the row's lanes.
func (c *chain) ownElement() builder.Ptr {
	return c.x.At(c.row(), 0).When(c.leads().And(c.row().Lt(c.rows)))
}

// segment returns the place in shared memory of the jth segment of x.
func (c *chain) segment(j builder.Value) tile.Shared { return c.segments.Tile(0, j.And(1), c.size, 1) }

// setSegment puts there what a warp has read from [chain.slots].
func (c *chain) setSegment(j builder.Value, x []builder.Value) {
	c.segment(j).At(c.k.Lane().Mul(c.perLane), 0).StoreVec(0, x...)
}

// slots points at the lane's slots of the jth segment in the mailbox.
func (c *chain) slots(j builder.Value) builder.Ptr {
	return c.mail.At(j.MulAdd(c.size, c.k.Lane().Mul(c.perLane))).Ordered(ptx.Relaxed, ptx.GPU)
}

// awaitAbove returns the segment that the block above publishes.
func (c *chain) awaitAbove() tile.Shared {
	c.k.Comment("Wait for the block above.")
	above := c.index.Sub(1)
	c.k.If(c.k.Warp().Eq(0), func() { c.setSegment(above, mailbox.AwaitAsWarp(c.k, c.perLane, c.slots(above))) })
	c.k.Barrier()
	return c.segment(above)
}

// subtractNearTile completes the right-hand side, of which each of a row's lanes has a term. It returns the thread's row.
func (c *chain) subtractNearTile(near tile.Registers, term builder.Value, x tile.Shared) builder.Value {
	c.k.Comment("Subtract the near tile.")
	rest := sumRow(term.Sub(kernels.Sum(multiply(near, x)...)))
	c.setRHS(rest)
	return rest
}

func (c *chain) setRHS(row builder.Value) {
	c.rhs.At(c.row(), 0).When(c.leads()).Store(0, row)
	c.k.Barrier()
}

func (c *chain) finish(x []builder.Value) {
	c.k.Comment("Publish x for the blocks below, if there are any, and store it.")
	own := c.mail.At(c.index.MulAdd(c.size, c.k.Lane())).When(c.rows.Gt(c.size))
	for i := range x {
		mailbox.Publish(own.At(i*builder.WarpSize), x[i])
	}
	for i := range x {
		row := c.k.Lane().Add(i * builder.WarpSize)
		c.x.At(row, 0).When(row.Lt(c.rows)).Store(0, c.conj.Apply(x[i]))
	}
}

// emptyMailbox is the last block's job. It has every segment, and a block
// publishes only after its last read, so nobody reads the mailbox any more.
func (c *chain) emptyMailbox() {
	k := c.k
	k.Comment("The last block empties the mailbox.")
	k.If(c.rows.Le(c.size).And(k.Warp().Ne(0)), func() {
		k.For(k.ThreadID().Sub(builder.WarpSize), c.index.Mul(c.size), c.threads()-builder.WarpSize, func(i builder.Value) { mailbox.Empty(c.mail.At(i)) })
	})
}
