package trsm

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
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
	factors builder.Ptr  // minus the reciprocals of the diagonal
	normal  builder.Pred // all of them are
}

func (c *chain) prepareDiagonal(unit builder.Pred) diagonalTile {
	c.Comment("Take the reciprocals of the diagonal. Past the system's end it is ones.")
	d, j := diagonalTile{chain: c, factors: c.Shared("factors", ptx.F64, Tile)}, c.ThreadID()
	pivot := c.a.At(j, c.index.MulAdd(Tile, j)).When(j.Lt(c.rows.Min(Tile)).And(unit.Not())).LoadOr(0, 1)
	factor := pivot.Convert(ptx.F64).Recip().Neg()
	d.factors.When(j.Lt(Tile)).Store(j, factor)
	if c.t == ptx.F64 {
		size := factor.Abs()
		d.normal = c.BarrierCount(size.Ge(kernels.SmallestNormal(c.t)).And(size.Lt(math.Inf(1)))).Eq(threads)
	}
	return d
}

// solve turns the sums into the block's part of X, and stores it.
func (d diagonalTile) solve() {
	if d.t == ptx.F32 { // every float32 has a reciprocal in float64
		d.substitute()
	} else {
		d.If(d.All(d.normal), d.substitute)
	}
	d.Comment("Store.")
	d.eachOwn(func(sum *builder.Var, element builder.Ptr) { element.Store(0, sum.Get().Convert(d.t)) })
	if d.t == ptx.F64 {
		d.If(d.normal.Not(), d.substituteDividing)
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
	spare := d.buffer(d.index.Add(1)).As(ptx.F64).At(d.group.MulAdd(Tile*pieceCols, d.Lane().Mul(2)))
	// The shuffle and the votes show the compiler that whole warps take each branch.
	d.For(0, d.rows.Min(Tile).Shuffle(0, builder.WarpSize), Tile/d.bands, func(top builder.Value) {
		solved, corner := spare.At(top.Mul(pieceCols)), tile.At(top)
		d.If(d.All(d.bandTop().Eq(top)), func() {
			d.solveBand(corner, func(p int, x piece) {
				solved.StoreVec(2*p*half, x[:2]...)
				solved.StoreVec((2*p+1)*half, x[2:]...)
			})
		})
		d.Barrier()
		d.If(d.All(d.bandTop().Gt(top)), func() {
			for p := range d.sums {
				x := append(solved.LoadVec(2*p*half, 2), solved.LoadVec((2*p+1)*half, 2)...)
				d.addProducts(d.sums, corner.At(p*pieceRows), piece(x))
			}
		})
	})
}

// solveBand solves the warp's triangle, which starts at corner. It gives each piece of X to share.
func (d diagonalTile) solveBand(corner builder.Ptr, share func(p int, x piece)) {
	factors := d.factors.At(d.q.MulAdd(2, d.bandTop()))
	for p, sum := range d.sums {
		top := p * pieceRows
		x := d.solvePiece(corner.At(top*tileStride+top), factors.LoadVec(top, 2), sum.get())
		d.addProducts(d.sums[p+1:], corner.At((top+pieceRows)*tileStride+top), x)
		share(p, x)
		sum.set(x)
	}
}

// solvePiece solves the 8×8 triangle at corner. In round r, the lanes with q = r
// have their two rows complete, and pass their X to the lanes that hold the later rows.
func (d diagonalTile) solvePiece(corner builder.Ptr, factors []builder.Value, sum piece) (x piece) {
	d.Comment("Substitute eight rows.")
	rows := corner.At(d.q.Mul(2 * tileStride))
	between := rows.At(d.q.Mul(2)).Load(tileStride).Convert(ptx.F64)
	for round := 0; ; round++ {
		for e := 0; e < len(x); e += 2 { // adding 0 keeps a zero of B from turning negative
			x[e] = sum[e].MulAdd(factors[0], 0)
			x[e+1] = between.MulAdd(x[e], sum[e+1]).MulAdd(factors[1], 0)
		}
		if round == pieceRows/2-1 {
			return x
		}
		l, later := [2][]builder.Value{loadPair(rows.At(2 * round)), loadPair(rows.At(tileStride + 2*round))}, d.q.Gt(round)
		for e := 0; e < len(x); e += 2 {
			first, second := x[e].Shuffle(round, 4), x[e+1].Shuffle(round, 4)
			for i, row := range l { // finished rows must not take 0·x, since x may not be finite
				sum[e+i] = later.Select(row[1].MulAdd(second, row[0].MulAdd(first, sum[e+i])), sum[e+i])
			}
		}
	}
}

func (d diagonalTile) substituteDividing() {
	d.Comment("A reciprocal is out of range. Solve from the stored sums, a thread a column, and divide.")
	d.Barrier()
	d.If(d.ThreadID().Lt(d.cols.Min(d.width)), func() {
		top := d.index.Mul(Tile)
		a, x := d.a.From(0, top), d.b.From(top, d.ThreadID())
		d.For(0, d.rows.Min(Tile), 1, func(i builder.Value) {
			rest := d.Var(d.t, x.At(i, 0).Load(0).Neg())
			d.For(0, i, 1, func(j builder.Value) {
				rest.Set(a.At(i, j).Load(0).Neg().MulAdd(x.At(j, 0).Load(0), rest))
			})
			x.At(i, 0).Store(0, rest.Get().Div(a.At(i, i).Load(0)))
		})
	})
}
