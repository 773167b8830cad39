package trsm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	// Tile is the number of rows that a block of [Chain] solves.
	Tile = 64
	// maxWidth is the most columns that it takes.
	maxWidth = warps * pieceCols
	minWidth = pieceCols

	pieces     = Tile / pieceRows
	tileStride = Tile + 8 // so that a warp reads a piece without bank conflicts
	tileArea   = Tile * tileStride
)

// Chain solves systems of any order in one launch, on the float64 tensor cores.
// It computes in float64 whatever DType is. Width is a power of two.
type Chain struct {
	DType ptx.Type
	Width int
}

// Name implements [kernels.Variant].
func (Chain) Name() string { return "trsm" }

// chain writes a solve in which a block owns 64 rows of a strip of Width columns.
// It takes away the tiles to the left of its diagonal tile, each times its part
// of X, as the blocks above hand those over; then it substitutes, and hands over
// its own part. Blocks take their rows by ticket, from the top down, so those
// that one waits for are running.
//
// A warp owns 16 columns, and in a narrow strip only a band of their rows. Tiles
// of A pass through two buffers in shared memory, one ahead of the wait. X goes
// from global memory straight into the registers of the warps that use it.
type chain struct {
	handover
	solver
	width int
	bands int // of the tile's rows, each with warps of its own

	index      builder.Value // of the block in its strip
	rows, cols builder.Value // from the block's first to the system's last
	a          tile.View     // from the block's first row
	b          tile.View     // from the strip's first column
	alongRows  builder.Pred
	tiles      builder.Ptr

	group, band builder.Value // which columns and rows the warp owns
	sums        []pieceVar    // from the band's top down: A·X - alpha·B so far, and in the end X
}

// Write implements [kernels.Variant].
func (v Chain) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary, fmt.Sprintf("batch * ceil(cols / %d) * ceil(n / %d) x 1 x 1 blocks", v.Width, Tile))
	k.RequireThreads(threads)
	k.FitBlocks(map[ptx.Type]int{ptx.F32: 3, ptx.F64: 2}[v.DType]) // shared memory holds no more in float64
	sys := declareSystem(k, v.DType)
	unit := declareUnit(k)
	relay := k.Param("relay", ptx.S32, "1 to pass X on through the mailbox too, which is faster for few columns, else 0")
	box := mailbox.Declare(k, ptx.S32, fmt.Sprintf("%d + (n > %d) * batch * ceil(cols / %d) * (%d + relay * %d) bytes",
		mailbox.TicketLineBytes, Tile, v.Width, progressBytes, relaySlots*Tile*v.Width*v.DType.Size()))

	c := v.takeTile(k, class, sys, box, relay)
	c.stageTile(k.Const(ptx.S32, 0))
	c.loadSums(sys.alpha)
	diagonal := c.prepareDiagonal(unit)
	c.addLeftTiles()
	diagonal.solve()
	c.finish()
}

func (v Chain) takeTile(k *builder.Kernel, class ptx.Class, sys system, box builder.Ptr, relay builder.Value) *chain {
	k.Comment("Take the next tile of B, going through all the strips of the batch before the next rows.")
	ticket := k.Var(ptx.S32, k.BlockID(builder.X))
	k.If(sys.n.Gt(Tile), func() { ticket.Set(mailbox.Ticket(k, box)) })
	perMember := sys.cols.Sub(1).Div(v.Width).Add(1)
	strips := perMember.Mul(sys.batch)
	index, strip := ticket.Get().Div(strips), ticket.Get().Rem(strips)
	member, firstCol := strip.Div(perMember), strip.Rem(perMember).Mul(v.Width)
	groups := v.Width / pieceCols
	return &chain{
		solver: newSolver(k, class, v.DType), width: v.Width, bands: warps / groups,
		index: index, rows: sys.n.Sub(index.Mul(Tile)), cols: sys.cols.Sub(firstCol),
		a:         sys.a.Member(member).From(index.Mul(Tile), 0),
		b:         sys.b.Member(member).From(0, firstCol),
		alongRows: sys.a.AlongRows(k),
		handover:  v.newHandover(k, box, relay, strip, strips),
		tiles:     k.Shared("tiles", v.DType, 2*tileArea),
		group:     k.Warp().And(groups - 1), band: k.Warp().Div(groups),
	}
}

// bandTop returns the warp's first row in the tile.
func (c *chain) bandTop() builder.Value { return c.band.Mul(Tile / c.bands) }

// buffer returns where tile t of the block's rows lies in shared memory.
func (c *chain) buffer(t builder.Value) builder.Ptr { return c.tiles.At(t.And(1).Mul(tileArea)) }

// stageTile starts to copy tile t, with zeros for all that is not below A's diagonal.
func (c *chain) stageTile(t builder.Value) {
	c.k.Comment("Start to copy a tile of A. The threads cover a patch of it at a time, in the order of memory.")
	const patchRows, patchCols = 8, threads / 8
	id := c.k.ThreadID()
	row := c.alongRows.Select(id.Shr(4), id.And(3).Or(id.Shr(2).And(4)))
	col := c.alongRows.Select(id.And(15), id.Shr(2).And(3).Or(id.Shr(3).And(12)))
	source, target := c.a.From(row, t.MulAdd(Tile, col)), c.buffer(t).At(row.MulAdd(tileStride, col))
	rowsHere, depth := c.rows.Sub(row), c.index.Sub(t).MulAdd(Tile, row.Sub(col))
	for i := 0; i < Tile; i += patchRows {
		from, length := source.First, rowsHere.Gt(i).Select(depth.Add(i), 0)
		for j := 0; j < Tile; j += patchCols {
			c.k.CopyAsync(target.At(i*tileStride+j), from.When(length.Gt(j)), 1, 1)
			from = from.Offset(patchCols, source.ColStride)
		}
		source = source.From(patchRows, 0)
	}
	c.k.CommitAsync()
}

// stageNext is stageTile with 16 bytes at a time, for a whole and aligned tile left of the diagonal.
// float64 gains nothing by that.
func (c *chain) stageNext(t builder.Value) {
	if c.t.IsDouble() {
		c.stageTile(t)
		return
	}
	whole := c.a.Aligned(c.k, kernels.VectorLength(c.t)).And(t.Lt(c.index)).And(c.rows.Ge(Tile))
	c.k.IfElse(c.k.All(whole), func() {
		vector := kernels.VectorLength(c.t)
		row, col := kernels.Coordinates(c.k.ThreadID().Mul(vector), Tile)
		source, target := c.a.From(row, t.MulAdd(Tile, col)), c.buffer(t).At(row.MulAdd(tileStride, col))
		for i, step := 0, threads*vector/Tile; i < Tile; i += step {
			c.k.CopyAsync(target.At(i*tileStride), source.First, vector, vector)
			source = source.From(step, 0)
		}
		c.k.CommitAsync()
	}, func() { c.stageTile(t) })
}

// eachOwn visits the lane's sums, each with its element of B if it has one.
func (c *chain) eachOwn(visit func(sum *builder.Var, element builder.Ptr)) {
	row, col := c.q.MulAdd(2, c.bandTop()), c.group.MulAdd(pieceCols, c.g)
	b, rows, cols := c.b.From(c.index.MulAdd(Tile, row), col), c.rows.Sub(row), c.cols.Sub(col)
	for p := range c.sums {
		for e := range c.sums[p] {
			i, j := e%2, e/2*8
			visit(&c.sums[p][e], b.At(i, j).When(rows.Gt(p*pieceRows+i).And(cols.Gt(j))))
		}
		b = b.From(pieceRows, 0)
	}
}

func (c *chain) loadSums(alpha builder.Value) {
	c.k.Comment("Load the block's part of B.")
	factor := alpha.Convert(ptx.F64).Neg()
	c.sums = make([]pieceVar, pieces/c.bands)
	c.eachOwn(func(sum *builder.Var, element builder.Ptr) {
		*sum = c.k.Var(ptx.F64, element.Load(0).Convert(ptx.F64).Mul(factor))
	})
}

func (c *chain) addLeftTiles() {
	k := c.k
	k.For(0, c.index, 1, func(t builder.Value) {
		stored := k.All(c.relays.Not().Or(t.Add(1).Lt(c.index)))
		k.Comment("Wait for a part of X. Blocks far down the chain poll seldom, to leave the way free for the next.")
		k.If(stored.And(k.ThreadID().Eq(0)), func() { c.awaitBlock(t, c.index.Sub(t).Gt(3).Select(500, 0)) })
		k.Barrier() // and every warp has done with the other buffer
		x := c.loadStored(t, stored)
		c.stageNext(t.Add(1))
		k.WaitAsync(1)
		k.Barrier()
		tile := c.buffer(t).At(c.bandTop().Mul(tileStride))
		k.IfElse(stored, func() {
			for p := range x {
				c.addProducts(c.sums, c.readFactors(len(c.sums), tile.At(p*pieceRows)), x[p].get().convert(ptx.F64))
			}
		}, func() { c.addRelayed(t, tile) })
	})
	k.WaitAsync(0)
	k.Barrier()
}

// readEarly returns read, having made its first calls at once if the strip
// is narrow. That leaves registers enough to hold the results through a wait.
func readEarly[T any](c *chain, calls int, read func(int) T) func(int) T {
	if c.width > minWidth {
		return read
	}
	results := kernels.Unroll(calls, read)
	return func(i int) T { return results[i] }
}
