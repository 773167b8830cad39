package trsm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// Tile is the number of rows that a block of [Chain] solves.
	Tile = 64
	// MinWidth and MaxWidth bound the columns that it takes.
	MinWidth, MaxWidth = pieceCols, warps * pieceCols

	pieces     = Tile / pieceRows
	tileStride = Tile + 8 // so that a warp reads a piece without bank conflicts
	tileArea   = Tile * tileStride

	ticketBytes   = 256 // keeps the counts that follow off the ticket's cache line
	progressBytes = 32  // a sector for each strip's count
)

// Chain solves systems of any order in one launch, on the float64 tensor cores.
// It computes in float64 whatever DType is. Width is a power of two.
type Chain struct {
	DType ptx.Type
	Width int
}

// HasChain reports whether target has the tensor cores and the shared memory for [Chain].
func HasChain(target ptx.Target) bool {
	return target == ptx.SM80 || target == ptx.SM90 || target == ptx.SM100
}

// Name implements [kernels.Variant].
func (Chain) Name() string { return "trsm" }

// Blocks returns the grid.
func (v Chain) Blocks(batch, n, cols int) int {
	return batch * kernels.CeilDiv(cols, v.Width) * kernels.CeilDiv(n, Tile)
}

// PerMultiprocessor returns how many blocks a multiprocessor's registers are shared among.
func (v Chain) PerMultiprocessor() int {
	if v.DType == ptx.F64 && v.Width == MaxWidth {
		return 2
	}
	return 3
}

// MailboxBytes returns the size of the mailbox.
func (v Chain) MailboxBytes(batch, n, cols int) int {
	if n <= Tile {
		return ticketBytes
	}
	return ticketBytes + batch*kernels.CeilDiv(cols, v.Width)*progressBytes
}

// chain writes a solve in which a block owns 64 rows of a strip of Width columns.
// It takes away the tiles to the left of its diagonal tile, each times its part
// of X, as the blocks above finish them; then it substitutes, stores its part,
// and raises the strip's count of finished blocks. Blocks take their rows by
// ticket, from the top down, so those that one waits for are running.
//
// A warp owns 16 columns, and in a narrow strip only a band of their rows. Tiles
// of A pass through two buffers in shared memory, one ahead of the wait. X goes
// from global memory straight into the registers of the warps that use it.
type chain struct {
	*builder.Kernel
	t      ptx.Type
	target ptx.Target
	width  int
	bands  int // that the rows are divided into

	index      builder.Value // of the block in its strip
	rows, cols builder.Value // from the block's first to the system's last
	a          kernels.View  // from the block's first row
	b          kernels.View  // from the strip's first column
	alongRows  builder.Pred
	progress   builder.Ptr // the index of the strip's last finished block
	tiles      builder.Ptr

	group, band builder.Value // which columns and rows the warp owns
	g, q        builder.Value // the lane's place in a piece
	sums        []pieceVar    // from the band's top down: A·X - alpha·B so far, and in the end X
}

// Write implements [kernels.Variant].
func (v Chain) Write(k *builder.Kernel, target ptx.Target) {
	k.Doc(summary, fmt.Sprintf("batch * ceil(cols / %d) * ceil(n / %d) x 1 x 1 blocks", v.Width, Tile))
	k.RequireThreads(threads)
	k.FitBlocks(v.PerMultiprocessor())
	sys := declareSystem(k, v.DType)
	unit := k.Param("unit", ptx.S32, "1 to take the diagonal to be ones and not read it, else 0")
	box := k.Ptr("mailbox", ptx.S32, fmt.Sprintf("%d + %d * batch * ceil(cols / %d) bytes, every one 0xFF. The kernel", ticketBytes, progressBytes, v.Width),
		"leaves them so: fill them once, and reuse them for launches that do not overlap.")

	c := v.takeTile(k, target, sys, box)
	c.stageTile(k.Const(ptx.S32, 0))
	c.loadSums(sys.alpha)
	diagonal := c.prepareDiagonal(unit.Ne(0))
	c.addLeftTiles()
	diagonal.solve()
	c.announce()
}

func (v Chain) takeTile(k *builder.Kernel, target ptx.Target, sys system, box builder.Ptr) *chain {
	k.Comment("Take the next tile of B, going through all the strips of the batch before the next rows.")
	ticket := k.Var(ptx.S32, k.BlockID(builder.X))
	k.If(sys.n.Gt(Tile), func() { ticket.Set(mailbox.Ticket(k, box)) })
	perMember := sys.cols.Sub(1).Div(v.Width).Add(1)
	strips := perMember.Mul(sys.batch)
	index, strip := ticket.Get().Div(strips), ticket.Get().Rem(strips)
	member, firstCol := strip.Div(perMember), strip.Rem(perMember).Mul(v.Width)
	groups := v.Width / pieceCols
	return &chain{
		Kernel: k, t: v.DType, target: target, width: v.Width, bands: warps / groups,
		index: index, rows: sys.n.Sub(index.Mul(Tile)), cols: sys.cols.Sub(firstCol),
		a:         sys.a.Member(member).From(index.Mul(Tile), 0),
		b:         sys.b.Member(member).From(0, firstCol),
		alongRows: sys.alongRows(k),
		progress:  box.At(ticketBytes/4).Offset(strip, progressBytes/4),
		tiles:     k.Shared("tiles", v.DType, 2*tileArea),
		group:     k.Warp().And(groups - 1), band: k.Warp().Div(groups),
		g: k.Lane().Shr(2), q: k.Lane().And(3),
	}
}

// bandTop returns the warp's first row in the tile.
func (c *chain) bandTop() builder.Value { return c.band.Mul(Tile / c.bands) }

// buffer returns where tile t of the block's rows lies in shared memory.
func (c *chain) buffer(t builder.Value) builder.Ptr { return c.tiles.At(t.And(1).Mul(tileArea)) }

// stageTile starts to copy tile t, with zeros for all that is not below A's diagonal.
func (c *chain) stageTile(t builder.Value) {
	c.Comment("Start to copy a tile of A. The threads cover a patch of it at a time, in the order of memory.")
	const patchRows, patchCols = 8, threads / 8
	id := c.ThreadID()
	row := c.alongRows.Select(id.Shr(4), id.And(3).Or(id.Shr(2).And(4)))
	col := c.alongRows.Select(id.And(15), id.Shr(2).And(3).Or(id.Shr(3).And(12)))
	source, target := c.a.From(row, t.MulAdd(Tile, col)), c.buffer(t).At(row.MulAdd(tileStride, col))
	rowsHere, depth := c.rows.Sub(row), c.index.Sub(t).MulAdd(Tile, row.Sub(col))
	for i := 0; i < Tile; i += patchRows {
		from, length := source.First, rowsHere.Gt(i).Select(depth.Add(i), 0)
		for j := 0; j < Tile; j += patchCols {
			c.CopyAsync(target.At(i*tileStride+j), from.When(length.Gt(j)), 1, 1)
			from = from.Offset(patchCols, source.Col)
		}
		source = source.From(patchRows, 0)
	}
	c.CommitAsync()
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
	c.Comment("Load the block's part of B.")
	factor := alpha.Convert(ptx.F64).Neg()
	c.sums = make([]pieceVar, pieces/c.bands)
	c.eachOwn(func(sum *builder.Var, element builder.Ptr) {
		*sum = c.Var(ptx.F64, element.Load(0).Convert(ptx.F64).Mul(factor))
	})
}

func (c *chain) addLeftTiles() {
	// Lanes past the last column repeat it, and store nothing.
	columns := kernels.Unroll(2, func(h int) kernels.View {
		return c.b.From(c.q.Mul(2), c.group.MulAdd(pieceCols, c.g).Add(8*h).Min(c.cols.Sub(1)))
	})
	finished := c.Var(ptx.S32, -1)
	c.For(0, c.index, 1, func(t builder.Value) {
		c.Barrier() // every warp has done with the other buffer
		c.stageTile(t.Add(1))
		c.WaitAsync(1)
		c.await(t, finished)

		c.Comment("Add the tile times its part of X.")
		part := kernels.Unroll(2, func(h int) kernels.View { return columns[h].From(t.Mul(Tile), 0) })
		x := kernels.Unroll(pieces, func(int) (x piece) {
			for e := range x {
				x[e] = part[e/2].At(e%2, 0).Load(0)
			}
			part[0], part[1] = part[0].From(pieceRows, 0), part[1].From(pieceRows, 0)
			return x
		})
		tile := c.buffer(t).At(c.bandTop().Mul(tileStride))
		for p := range x {
			c.addProducts(c.sums, tile.At(p*pieceRows), x[p].convert(ptx.F64))
		}
	})
	c.WaitAsync(0)
	c.Barrier()
}

// await holds the block until block t of its strip has stored its part of X.
func (c *chain) await(t builder.Value, finished builder.Var) {
	c.Comment("Wait for that part of X. Blocks far down the chain poll seldom, to leave the way free for the next.")
	c.If(c.ThreadID().Eq(0).And(finished.Get().Lt(t)), func() {
		finished.Set(mailbox.AwaitCount(c.Kernel, c.progress, t, c.index.Sub(t).Gt(2).Select(500, 0)))
	})
	c.Barrier()
}

// announce tells the blocks below that X is stored. The last block empties the
// count instead: all the others have finished, and so read it no more.
func (c *chain) announce() {
	c.Comment("Count the block as finished.")
	c.Barrier()
	c.ReturnIf(c.ThreadID().Ne(0))
	mailbox.Raise(c.progress.When(c.rows.Gt(Tile)), c.index)
	mailbox.Empty(c.progress.When(c.rows.Le(Tile).And(c.index.Gt(0))))
}
