package trsm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// diagonalTile solves with a block's tile on the diagonal of A. A warp solves its micro-tiles from the top down,
// and subtracts each one's product from the rows below. The bands take turns as producer and consumers:
// a warp puts each micro-tile of X into shared memory for the bands below, and goes on without waiting for them.
type diagonalTile struct {
	*chain
	count     int          // of micro-tiles in a band
	inRange   builder.Pred // whether all the triangles could be scaled
	preloaded []triangle   // of the warp's micro-tiles, in the narrowest strip
	solved    tile.Shared  // the micro-tiles of X of all bands but the last, side by side
}

// prepareDiagonal does all that needs no X, and so can be done before any wait.
func (c *chain) prepareDiagonal(unit builder.Pred) diagonalTile {
	k, solved := c.k, tile.RowMajor(microRows, c.size/microRows*warpCols)
	if c.tensorCores {
		solved = tile.ColMajor(solved.Shape())
	}
	d := diagonalTile{chain: c, count: c.bandRows / microRows, solved: tile.DeclareShared(k, "solved", c.sumType, solved)}
	inRange := k.Var(ptx.S32, 1)
	k.If(k.ThreadID().Lt(2*c.size), func() {
		inRange.Set(c.scaleTriangles(c.a.From(0, c.top), c.rows, k.ThreadID(), unit).Select(1, 0))
	})
	if !c.widens() {
		d.inRange = k.BarrierCount(inRange.Get().Ne(0)).Eq(threads)
	} else if c.width == minWidth {
		c.block.Sync()
	}
	if c.width == minWidth {
		d.preloaded = kernels.Unroll(d.count, d.triangle)
	}
	return d
}

// triangle returns that of the warp's ith micro-tile.
func (d diagonalTile) triangle(i int) triangle {
	if d.preloaded != nil {
		return d.preloaded[i]
	}
	return d.loadTriangle(microTile(d.sums, i), d.band.MulAdd(d.bandRows, i*microRows))
}

// solve turns the sums into X, and relays and stores it. a is the warp's band of the tile.
func (d diagonalTile) solve(a tile.Shared) {
	substitute := func() {
		d.subtractBandsAbove(a)
		d.solveBand(a.Tile(0, d.band, d.bandRows, d.bandRows))
	}
	if d.widens() {
		substitute()
	} else {
		d.k.If(d.k.All(d.inRange), substitute)
	}
	d.k.Comment("Store.")
	d.sums.Convert(d.t).Map(d.conj.Apply).Store(d.own())
	if !d.widens() {
		d.k.If(d.inRange.Not(), d.solveDividing)
	}
}

// passed returns where the warp's columns of a band's ith micro-tile pass to the bands below,
// and how many threads meet for it at barrier 1+i: those of that band, and of the ones below.
func (d diagonalTile) passed(band builder.Value, i int) (x tile.Shared, meeting builder.Value) {
	return d.solved.Tile(0, band.MulAdd(d.count, i).MulAdd(warps/d.bands, d.across), microRows, warpCols), band.MulAdd(-threads/d.bands, threads)
}

// subtractBandsAbove is the consumer. A barrier serves the next band only after this one has passed it.
func (d diagonalTile) subtractBandsAbove(a tile.Shared) {
	if d.bands == 1 {
		return
	}
	d.k.For(0, d.band.Uniform(), 1, func(band builder.Value) {
		for i := range d.count {
			factor := d.preload(a.Tile(0, band.MulAdd(d.count, i), d.bandRows, microRows))
			x, meeting := d.passed(band, i)
			d.k.NamedBarrier(1+i, meeting)
			d.subtractAfterWait(factor, d.warp.Load(x, d.factorFragment()))
		}
	})
}

// solveBand is the producer. a is the band's square on the diagonal.
func (d diagonalTile) solveBand(a tile.Shared) {
	k, together := d.k, min(d.bandRows, d.size/2) // the rows that it relays at once
	for i := range d.count {
		k.Comment("Solve a micro-tile.")
		x := microTile(d.sums, i)
		d.triangle(i).solve(x)
		factor := d.warp.Zeros(d.sumType, d.factorFragment())
		factor.Set(x) // the lanes exchange it once for all its products
		for below := i + 1; below < d.count; below++ {
			microTile(d.sums, below).MulSub(a.Tile(below, i, microRows, microRows), factor)
		}
		if d.bands > 1 {
			place, meeting := d.passed(d.band, i)
			k.If(k.All(d.band.Lt(d.bands-1)), func() {
				x.Store(place)
				k.Arrive(1+i, meeting)
			})
		}
		if end := (i + 1) * microRows; end%together == 0 {
			d.relay(end-together, d.sums.Tile(end/together-1, 0, together, warpCols))
		}
	}
}

// factorFragment returns how a product takes a micro-tile of X: as it lies on tensor cores, and else with whole columns in each lane.
func (d diagonalTile) factorFragment() tile.Fragment {
	if d.tensorCores {
		return d.fragment(microRows)
	}
	return tile.Blocked(tile.Spread{Size: microRows}, d.columns())
}

func (d diagonalTile) solveDividing() {
	k := d.k
	k.Comment("The triangles are out of range. Solve from the stored sums, a thread a column, and divide.")
	d.block.Sync()
	k.If(k.ThreadID().Lt(k.Const(ptx.S32, d.strip.Cols).Min(d.width)), func() {
		d.solveColumn(d.a.From(0, d.top), d.strip.From(d.top, k.ThreadID()), d.rows.Min(d.size), 1)
	})
	d.block.Sync()
	d.relay(0, d.warp.Load(d.own().AssumeAligned(1), d.sums.Fragment()).Map(d.conj.Apply))
}
