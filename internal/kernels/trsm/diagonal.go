package trsm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// diagonalTile solves a block's diagonal tile by substitution: within a piece by
// shuffles, and from one piece to those below it on the tensor cores.
//
// It multiplies by reciprocals, to keep division off the chain of dependent
// operations. Where one is not a normal number, it divides by a slow way.
type diagonalTile struct {
	*chain
	// triangles has the 8×8 triangles on the diagonal in float64, with minus the
	// reciprocals for their own diagonals. Each is transposed in 2×2 blocks, so that
	// what the lanes read at one time is adjacent.
	triangles builder.Ptr
	normal    builder.Pred // whether every reciprocal is a normal number
}

func (c *chain) prepareDiagonal(unit builder.Pred) diagonalTile {
	c.k.Comment("Lay out the 8x8 triangles on the diagonal. Past the system's end they are the identity.")
	d := diagonalTile{chain: c, triangles: c.k.Shared("triangles", ptx.F64, Tile*pieceRows)}
	row, half := c.k.ThreadID().Shr(1), c.k.ThreadID().And(1).Mul(pieceRows/2)
	top, i, exists := row.And(-pieceRows), row.And(pieceRows-1), row.Lt(c.rows)
	source := c.a.From(row, c.index.MulAdd(Tile, top))
	place := func(j builder.Value) builder.Ptr {
		return d.triangles.At(top.Add(j.And(-2)).Add(i.And(1)).MulAdd(pieceRows, i.And(-2).Add(j.And(1))))
	}

	pivot := source.At(0, i).When(exists.And(unit.Not())).LoadOr(0, 1)
	elements := kernels.Unroll(pieceRows/2, func(j int) builder.Value {
		return source.At(0, half.Add(j)).When(exists.And(half.Add(j).Lt(i))).Load(0)
	})
	factor := pivot.Convert(ptx.F64).Recip().Neg()
	for j, element := range elements {
		place(half.Add(j)).Store(0, half.Add(j).Eq(i).Select(factor, element.Convert(ptx.F64)))
	}
	if c.t == ptx.F64 {
		d.normal = c.k.BarrierCount(ieee.IsNormal(factor)).Eq(threads)
	}
	return d
}

// solve turns the sums into the block's part of X, and relays and stores it.
func (d diagonalTile) solve() {
	if d.t == ptx.F32 { // every float32 has a reciprocal in float64
		d.substitute()
	} else {
		d.k.If(d.k.All(d.normal), d.substitute)
	}
	d.k.Comment("Store.")
	d.eachOwn(func(sum *builder.Var, element builder.Ptr) { element.Store(0, sum.Get().Convert(d.t)) })
	if d.t == ptx.F64 {
		d.k.If(d.normal.Not(), d.substituteDividing)
	}
}

// substitute has the bands take turns. Each hands its X to those below through the spare buffer.
func (d diagonalTile) substitute() {
	tile := d.buffer(d.index).At(d.bandTop().Mul(tileStride))
	if d.bands == 1 {
		d.solveBand(tile, func(int, piece) {})
		return
	}
	const half = 2 * builder.WarpSize // of a piece, so that the lanes' vectors are adjacent
	spare := d.buffer(d.index.Add(1)).As(ptx.F64).At(d.group.MulAdd(Tile*pieceCols, d.k.Lane().Mul(2)))
	// The shuffle and the votes show the compiler that whole warps take each branch.
	d.k.For(0, d.rows.Min(Tile).Shuffle(0, builder.WarpSize), Tile/d.bands, func(top builder.Value) {
		solved, corner := spare.At(top.Mul(pieceCols)), tile.At(top)
		d.k.If(d.k.All(d.bandTop().Eq(top)), func() {
			d.solveBand(corner, func(p int, x piece) {
				solved.StoreVec(2*p*half, x[:2]...)
				solved.StoreVec((2*p+1)*half, x[2:]...)
			})
		})
		d.k.Barrier()
		d.k.If(d.k.All(d.bandTop().Gt(top)), func() {
			for p := range d.sums {
				x := append(solved.LoadVec(2*p*half, 2), solved.LoadVec((2*p+1)*half, 2)...)
				d.addProducts(d.sums, corner.At(p*pieceRows), piece(x))
			}
		})
	})
}

// solveBand solves the warp's triangle, which starts at corner. It relays each piece of X, and gives it to share.
func (d diagonalTile) solveBand(corner builder.Ptr, share func(p int, x piece)) {
	triangles, run := d.triangles.At(d.bandTop().MulAdd(pieceRows, d.q.Mul(2))), min(together, len(d.sums))
	for p, sum := range d.sums {
		top := p * pieceRows
		x := d.solvePiece(triangles.At(top*pieceRows), sum.get())
		sum.set(x)
		share(p, x)
		if first := p + 1 - run; first%run == 0 {
			d.relay(first, d.sums[first:p+1])
		}
		d.addProducts(d.sums[p+1:], corner.At((top+pieceRows)*tileStride+top), x)
	}
}

// solvePiece solves an 8×8 triangle, given the lane's first block of it. In round
// r, the lanes with q = r have their two rows complete, and pass on their X.
func (d diagonalTile) solvePiece(blocks builder.Ptr, sum piece) (solved piece) {
	d.k.Comment("Substitute eight rows.")
	own := blocks.At(d.q.Mul(2 * pieceRows))
	factor, second := own.Load(0), own.LoadVec(pieceRows, 2)
	for round := 0; ; round++ {
		var x piece
		for e := 0; e < len(x); e += 2 { // adding 0 keeps a zero of B from turning negative
			x[e] = sum[e].MulAdd(factor, 0)
			x[e+1] = second[0].MulAdd(x[e], sum[e+1]).MulAdd(second[1], 0)
		}
		if round == 0 {
			solved = x
		}
		for e := range x {
			solved[e] = d.q.Eq(round).Select(x[e], solved[e])
		}
		if round == pieceRows/2-1 {
			return solved
		}
		block := kernels.Unroll(2, func(i int) []builder.Value { return blocks.LoadVec((2*round+i)*pieceRows, 2) })
		for e := 0; e < len(x); e += 2 {
			upper, lower := x[e].Shuffle(round, 4), x[e+1].Shuffle(round, 4)
			for i, l := range block {
				sum[e+i] = l[1].MulAdd(lower, l[0].MulAdd(upper, sum[e+i]))
			}
		}
	}
}

func (d diagonalTile) substituteDividing() {
	d.k.Comment("A reciprocal is out of range. Solve from the stored sums, a thread a column, and divide.")
	d.k.Barrier()
	d.k.If(d.k.ThreadID().Lt(d.cols.Min(d.width)), func() {
		top := d.index.Mul(Tile)
		a, x := d.a.From(0, top), d.b.From(top, d.k.ThreadID())
		d.k.For(0, d.rows.Min(Tile), 1, func(i builder.Value) {
			rest := d.k.Var(d.t, x.At(i, 0).Load(0).Neg())
			d.k.For(0, i, 1, func(j builder.Value) {
				rest.Set(a.At(i, j).Load(0).Neg().MulAdd(x.At(j, 0).Load(0), rest))
			})
			x.At(i, 0).Store(0, rest.Get().Div(a.At(i, i).Load(0)))
		})
	})
	d.k.Barrier()
	d.eachOwn(func(sum *builder.Var, element builder.Ptr) { sum.Set(element.Load(0)) })
	d.relay(0, d.sums)
}
