package trsm

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// diagonalTile solves a block's diagonal tile by substitution: within a piece by
// shuffles, and from one piece to those below it on the tensor cores.
// Where the scaled triangles are out of range, it divides by a slow way.
type diagonalTile struct {
	*chain
	triangle func(p int) triangle // beside the warp's pth piece
	inRange  builder.Pred         // whether the triangles are
}

func (c *chain) prepareDiagonal(unit builder.Pred) diagonalTile {
	d, triangles := diagonalTile{chain: c}, c.k.Shared("triangles", ptx.F64, Tile*pieceRows)
	inRange := c.layOutTriangles(triangles, c.a.From(0, c.index.Mul(Tile)), c.rows, c.k.ThreadID(), unit)
	if c.t.IsDouble() {
		d.inRange = c.k.BarrierCount(inRange).Eq(threads)
	} else if c.width == minWidth {
		c.k.Barrier()
	}
	d.triangle = readEarly(c, len(c.sums), func(p int) triangle { return c.readTriangle(triangles, c.bandTop().Add(p*pieceRows)) })
	return d
}

// solve turns the sums into the block's part of X, and relays and stores it.
func (d diagonalTile) solve() {
	if !d.t.IsDouble() {
		d.substitute()
	} else {
		d.k.If(d.k.All(d.inRange), d.substitute)
	}
	d.k.Comment("Store.")
	d.eachOwn(func(sum *builder.Var, element builder.Ptr) { element.Store(0, sum.Get().Convert(d.t)) })
	if d.t.IsDouble() {
		d.k.If(d.inRange.Not(), d.substituteDividing)
	}
}

// substitute has the bands take turns. Each hands its pieces of X to those below
// through the spare buffer, and does not wait for them: it only arrives at a barrier for each piece.
// The branches also keep the compiler from putting off one piece until the next.
func (d diagonalTile) substitute() {
	k, tile := d.k, d.buffer(d.index).At(d.bandTop().Mul(tileStride))
	own := d.bandTop().Uniform()
	if d.bands == 1 {
		d.solveBand(tile, func(int, piece) {})
		return
	}
	const half = 2 * builder.WarpSize // of a piece, so that the lanes' vectors are adjacent
	spare := d.buffer(d.index.Add(1)).As(ptx.F64).At(d.group.MulAdd(Tile*pieceCols, k.Lane().Mul(2)))
	threadsFrom := func(top builder.Value) builder.Value { return top.MulAdd(-threads/Tile, threads) }
	k.For(0, own, Tile/d.bands, func(top builder.Value) {
		solved := spare.At(top.Mul(pieceCols))
		for p := range d.sums {
			factors := d.readFactors(len(d.sums), tile.At(top).At(p*pieceRows))
			k.NamedBarrier(1+p, threadsFrom(top))
			k.If(k.All(own.Lt(d.rows)), func() {
				d.addProducts(d.sums, factors, piece(append(solved.LoadVec(2*p*half, 2), solved.LoadVec((2*p+1)*half, 2)...)))
			})
		}
	})
	solved := spare.At(own.Mul(pieceCols))
	d.solveBand(tile.At(own), func(p int, x piece) {
		k.If(k.All(own.Lt(Tile-Tile/d.bands)), func() {
			solved.StoreVec(2*p*half, x[:2]...)
			solved.StoreVec((2*p+1)*half, x[2:]...)
			k.Arrive(1+p, threadsFrom(own))
		})
	})
}

// solveBand solves the warp's triangle, which starts at corner. It relays each piece of X, and gives it to share.
func (d diagonalTile) solveBand(corner builder.Ptr, share func(p int, x piece)) {
	run := min(together, len(d.sums))
	for p, sum := range d.sums {
		below := d.readFactors(len(d.sums)-p-1, corner.At((p+1)*pieceRows*tileStride+p*pieceRows))
		x := d.solvePiece(d.triangle(p), sum.get())
		sum.set(x)
		d.addProducts(d.sums[p+1:], below, x)
		share(p, x)
		if first := p + 1 - run; first%run == 0 {
			d.relay(first, d.sums[first:p+1])
		}
	}
}

func (d diagonalTile) substituteDividing() {
	d.k.Comment("The triangles are out of range. Solve from the stored sums, a thread a column, and divide.")
	d.k.Barrier()
	d.k.If(d.k.ThreadID().Lt(d.cols.Min(d.width)), func() {
		top := d.index.Mul(Tile)
		d.divideDown(d.a.From(0, top), d.b.From(top, d.k.ThreadID()), d.rows.Min(Tile), -1)
	})
	d.k.Barrier()
	d.eachOwn(func(sum *builder.Var, element builder.Ptr) { sum.Set(element.Load(0)) })
	d.relay(0, d.sums)
}
