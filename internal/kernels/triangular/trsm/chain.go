package trsm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const minWidth, maxWidth = warpCols, warps * warpCols

// Chain solves systems of any order in one launch. Width is a power of two.
// On float64 tensor cores it computes in double precision, whatever DType is.
type Chain struct {
	DType ptx.Type
	Width int
}

// Name implements [kernels.Variant].
func (Chain) Name() string { return "trsm" }

// tileSize returns the order of the tiles of A. Two of them must fit in any card's
// shared memory, and a warp's columns of two tiles of B in its registers.
func tileSize(class ptx.Class, t ptx.Type) int {
	if t.IsComplex() || t.IsDouble() && !class.HasFloat64MMA() {
		return 32
	}
	return 64
}

// chain writes one block's work. B is cut into strips of Width columns, and a block owns one
// tile of a strip. It subtracts each tile of A that is left of the diagonal, times the tile of X that
// a block above has solved, and then solves with the diagonal tile. Blocks take their tiles by
// ticket, from the top down, so all that a block waits for are running.
//
// A warp keeps 16 columns of the tile in registers: all their rows in the widest strip, and else a band of them.
//
//	Width 64   0 1 2 3     Width 32   0 1     Width 16   0
//	           0 1 2 3                0 1                1
//	           0 1 2 3                2 3                2
//	           0 1 2 3                2 3                3
type chain struct {
	solver
	progress
	block                        tile.Group
	size, width, bands, bandRows int

	index, top, rows builder.Value // the tile's number in its strip, its first row, and how many A has from there on
	band, across     builder.Value // the warp's place in the diagram
	a                tile.View     // from the block's first row, below the diagonal
	strip, b         tile.View     // from the first column of the block, and of the warp

	sums tile.Registers // the warp's part of alpha·B - A·X so far, and in the end of X
}

// Write implements [kernels.Variant].
func (v Chain) Write(k *builder.Kernel, class ptx.Class) {
	size := tileSize(class, v.DType)
	k.Doc(summary, fmt.Sprintf("batch * ceil(cols / %d) * ceil(n / %d) x 1 x 1 blocks", v.Width, size))
	sys, unit := declareSystem(k, v.DType), declareUnit(k)
	c := v.takeTile(k, class, sys, size)
	k.FitBlocks(map[int]int{4: 3, 8: 2, 16: 2}[v.DType.Size()]) // shared memory or the sums leave room for no more

	k.Comment("Load the warp's part of B. It is first used when the loads of A have started too.")
	c.sums = c.warp.Load(c.own(), c.fragment(c.bandRows))
	next := c.startRing(class)
	diagonal := c.prepareDiagonal(unit)
	c.sums = c.sums.Convert(c.sumType).Scale(sys.alpha).Map(c.conj.Apply)

	relayed := c.relays.And(c.index.Gt(0))
	stored := relayed.Select(c.top.Sub(size), c.top).Uniform()
	k.For(0, stored, size, func(at builder.Value) {
		x := c.awaitStored(at) // before the turn, or its loads would queue behind the next tile's
		c.sums.MulSub(next(at, true), x)
	})
	k.If(k.All(relayed), func() { c.subtractRelayed(next(stored, false)) })
	diagonal.solve(next(c.top, false))
	c.finish()
}

// startRing starts to pass the block's tiles of A through shared memory. next returns the warp's band of the one at the given column.
//
// Copies of single elements go through the L1 cache, which serves all the strips on a multiprocessor.
// Vectors bypass it, and pay only for float32, in the turns that stream tiles.
func (c *chain) startRing(class ptx.Class) (next func(at builder.Value, streaming bool) tile.Shared) {
	ring, a := c.block.Ring("tiles", c.t, 2, c.layout(class)), c.a.AssumeAligned(1)
	ring.Start(c.top.Add(1), c.size, func(at builder.Value, stage []tile.Shared) { c.block.Copy(stage[0], a.From(0, at)) })
	return func(at builder.Value, streaming bool) tile.Shared {
		if a = c.a; !streaming || c.t != ptx.F32 {
			a = a.AssumeAligned(1)
		}
		return ring.Next(at)[0].Tile(c.band, 0, c.bandRows, c.size)
	}
}

func (v Chain) takeTile(k *builder.Kernel, class ptx.Class, sys system, size int) *chain {
	c := &chain{block: tile.Block(k, class, threads), size: size, width: v.Width, bands: maxWidth / v.Width}
	relay, box := v.declareMailbox(k, size)
	k.Comment("Take the next tile of B, going through all the strips of the batch before the next rows.")
	ticket := k.Var(ptx.S32, k.BlockID(builder.X))
	k.If(sys.n.Gt(size), func() { ticket.Set(mailbox.Ticket(k, box)) })
	perMember := kernels.Over(sys.cols.Sub(1), v.Width).Add(1)
	strips := perMember.Mul(sys.batch)
	index, strip := kernels.DivMod(ticket.Get(), strips)
	member, firstCol := kernels.DivMod(strip, perMember)

	c.solver, c.progress = newSolver(k, class, sys, size), v.progressOf(k, box, relay, strip, strips, size)
	c.index, c.top, c.bandRows = index, index.Mul(size), size/c.bands
	if c.bands == 1 {
		c.rowLanes = microRows
	}
	c.band, c.across = kernels.Coordinates(k.Warp(), warps/c.bands)
	c.rows, c.a = sys.n.Sub(c.top), sys.a.Member(member).Lower(-1).From(c.top, 0)
	c.strip = sys.b.Member(member).From(0, firstCol.Mul(v.Width))
	c.b = c.strip.From(0, c.across.Mul(warpCols))
	return c
}

// layout returns that of a tile of A. For tensor cores a lane reads two neighbours of a row, where X has two rows.
func (c *chain) layout(class ptx.Class) tile.Layout {
	switch vector := kernels.VectorLength(c.t); {
	case !c.tensorCores:
		return tile.LeftFactor(class, c.t, c.size, c.size)
	case vector == 1:
		return tile.RowMajor(c.size, c.size).Padded(1)
	default:
		return tile.RowMajor(c.size, c.size).Swizzled(vector, microRows)
	}
}

// own returns the warp's part of B.
func (c *chain) own() tile.View { return c.b.From(c.band.MulAdd(c.bandRows, c.top), 0) }

// preload reads a left factor into registers, to have it at hand after a wait.
func (c *chain) preload(a tile.Shared) tile.Factor {
	if !c.tensorCores {
		return a
	}
	return c.warp.Load(a, tile.MMAFragment(a.Shape())).Convert(c.sumType)
}

// subtractAfterWait subtracts a product, unless the warp's band is past the last row.
// Without that branch, the assembler would put off a preload until after the wait.
func (c *chain) subtractAfterWait(a, x tile.Factor) {
	c.k.If(c.k.All(c.band.Mul(c.bandRows).Lt(c.rows)), func() { c.sums.MulSub(a, x) })
}
