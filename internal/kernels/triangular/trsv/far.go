package trsv

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// loadBand loads the warp's band of the tile at the start of a. For coalesced loads, its lines
// are the rows or the columns, whichever run along memory, and the lanes lie side by side along them.
func (c *chain) loadBand(a tile.View) tile.Registers {
	f := tile.Blocked(tile.Spread{Size: bandLines}, tile.Spread{Size: c.size, Lanes: builder.WarpSize})
	if c.alongRows {
		return c.warp.Load(a.From(c.band.Mul(bandLines), 0), f)
	}
	return c.warp.Load(a.T().From(c.band.Mul(bandLines), 0), f).T()
}

// besideBand returns the part of a vector that has an element for each column of the warp's band.
func (c *chain) besideBand(vector tile.Shared) tile.Shared {
	if c.alongRows {
		return vector
	}
	return vector.Tile(c.band, 0, bandLines, 1)
}

// farTiles streams all of a block's tiles but the last two through a double buffer of registers.
// While it multiplies one, the next is on its way, and the one after that on its way to the L2 cache.
type farTiles struct {
	*chain
	count builder.Value
	sums  []builder.Var // for the lane's rows of a band

	next      builder.PtrVar // the tile to load
	line      builder.PtrVar // the thread's cache line of that tile
	lineCount builder.Value  // count, or 0 if it has none

	peeked []builder.Var // the warps take turns to fetch a segment of x, and each reads its next one at once
}

// subtractFarTiles subtracts them from b. In both b and the result, each of a row's lanes has a term.
func (c *chain) subtractFarTiles(b builder.Value) builder.Value {
	const cacheLine = 128
	k := c.k
	k.Comment("Subtract the far tiles.")
	f := &farTiles{chain: c, count: c.index.Sub(1), next: k.PtrVar(c.a.First)}
	row, col := kernels.Coordinates(k.ThreadID().Mul(cacheLine/c.t.Size()), c.size)
	exists, rows, sumUp := row.Lt(c.size), bandLines, c.sumAcrossLanes
	if !c.alongRows {
		row, col, rows, sumUp = col, row, c.perLane, c.sumAcrossWarps
	}
	f.line, f.lineCount = k.PtrVar(c.a.At(row, col)), exists.And(row.Lt(c.rows)).Select(f.count, 0)
	f.sums = kernels.Filled(k, c.t, rows, 0)

	k.If(f.count.Gt(0), func() {
		f.peeked = kernels.Vars(k, f.peek(k.Warp()))
		even := f.load(k.Const(ptx.S32, 0))
		k.For(0, f.count, 2, func(j builder.Value) {
			odd := f.load(j.Add(1))
			f.subtract(even, j)
			k.BreakIf(j.Add(1).Ge(f.count))
			even.Set(f.load(j.Add(2)))
			f.subtract(odd, j.Add(1))
		})
	})
	return b.Add(sumUp(kernels.Get(f.sums)))
}

// load reads the next tile, which is the jth, if it is a far one, and prefetches the one after it.
func (f *farTiles) load(j builder.Value) tile.Registers {
	a := f.a
	a.First, a.Rows = f.next.Get().Cached(ptx.CacheStreaming), j.Lt(f.count).Select(f.rows, 0)
	band := f.loadBand(a)
	for _, p := range []builder.PtrVar{f.next, f.line} {
		p.Set(p.Get().Offset(f.size, a.ColStride))
	}
	f.line.Get().When(j.Add(1).Lt(f.lineCount)).Prefetch(0)
	return band
}

// peek reads the lane's slots of the jth segment, if that goes with a far tile.
func (f *farTiles) peek(j builder.Value) []builder.Value {
	return f.slots(j).When(j.Lt(f.count)).LoadVec(0, f.perLane)
}

func (f *farTiles) subtract(band tile.Registers, j builder.Value) {
	k := f.k
	k.If(j.And(f.warps-1).Eq(k.Warp()), func() {
		slots := f.slots(j)
		k.While(func() builder.Pred {
			return k.All(everywhere(f.perLane, func(i int) builder.Pred { return mailbox.IsPublished(f.peeked[i].Get()) })).Not()
		}, func() { kernels.Set(f.peeked, slots.LoadVec(0, f.perLane)) })
		f.setSegment(j, kernels.Get(f.peeked))
		kernels.Set(f.peeked, f.peek(j.Add(f.warps)))
	})
	k.Barrier()
	for col, x := range factorsFor(band, f.besideBand(f.segment(j))) {
		for i, sum := range f.sums {
			sum.Set(band.Vars()[i][col].Get().MulSub(x, sum))
		}
	}
}

// everywhere returns whether holds(0) to holds(n-1) all do.
func everywhere(n int, holds func(i int) builder.Pred) builder.Pred {
	return kernels.Fold(kernels.Unroll(n, holds), builder.Pred.And)
}

// sumAcrossLanes turns each lane's sums for the warp's eight rows into terms.
// Each exchange halves the rows that a lane is left with.
func (c *chain) sumAcrossLanes(sums []builder.Value) builder.Value {
	c.k.Comment("Add up each row across the warp.")
	for _, bit := range slices.Backward(rowBits) {
		upper, half := c.k.Lane().And(bit).Ne(0), len(sums)/2
		sums = kernels.Unroll(half, func(i int) builder.Value {
			kept, sent := upper.Select(sums[half+i], sums[i]), upper.Select(sums[i], sums[half+i])
			return kept.Add(sent.ShuffleXor(bit))
		})
	}
	return sums[0]
}

// sumAcrossWarps turns each warp's sums for all rows into terms.
func (c *chain) sumAcrossWarps(sums []builder.Value) builder.Value {
	c.k.Comment("Add up each row across the block.")
	all, each := tile.DeclareShared(c.k, "sums", c.t, tile.ColMajor(c.size, c.warps).Padded(2)), c.warps/lanesPerRow
	for i, sum := range sums {
		all.At(c.k.Lane(), c.k.Warp()).Store(i*builder.WarpSize, sum)
	}
	c.k.Barrier()
	own := all.Tile(c.row(), c.place(), 1, each)
	return kernels.Sum(kernels.Unroll(each, func(j int) builder.Value { return own.At(0, j).Load(0) })...)
}
