package trsv

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// place is where an element lies in a tile, relative to the thread's corner.
type place struct{ row, col int }

// corner returns the first of the thread's elements in a tile. For coalesced
// loads a warp holds eight lines that run along memory, a lane two elements of each.
func (c *chain) corner() (row, col builder.Value) {
	if c.alongRows {
		return c.strip.Mul(strip), c.lane
	}
	return c.lane, c.strip.Mul(strip)
}

func (c *chain) places() []place {
	return kernels.Unroll(strip*halves, func(i int) place {
		line, along := i/halves, i%halves*builder.WarpSize
		if c.alongRows {
			return place{line, along}
		}
		return place{along, line}
	})
}

// eachPlace visits the thread's elements of a tile, given its corner. It steps from line to line, which takes no products.
func (c *chain) eachPlace(corner builder.Ptr, visit func(i int, p place, at builder.Ptr)) {
	apart, along := c.a.RowStride, c.a.ColStride
	if !c.alongRows {
		apart, along = along, apart
	}
	for i, p := range c.places() {
		if i > 0 && i%halves == 0 {
			corner = corner.At(apart)
		}
		visit(i, p, corner.Offset(i%halves*builder.WarpSize, along))
	}
}

// farTiles streams all of a block's tiles but the last two. While it
// multiplies one, the next is on its way, and the one after that on its way to the L2 cache.
type farTiles struct {
	*chain
	end  builder.Value       // of their columns
	sums map[int]builder.Var // by the row of a place

	next    builder.PtrVar // the thread's corner of the tile to load
	line    builder.PtrVar // the thread's cache line of that tile
	lineEnd builder.Value  // end, or 0 if it has none

	// The warps take turns to fetch a part of x, and each reads its next one at once.
	slots []builder.Var
}

func (c *chain) startFarTiles() *farTiles {
	const cacheLine = 128
	f := &farTiles{chain: c, end: c.index.Sub(1).Mul(tileSize), sums: map[int]builder.Var{}, next: c.k.PtrVar(c.a.At(c.corner()))}
	row, col := kernels.Coordinates(c.k.ThreadID().Mul(cacheLine/c.t.Size()), tileSize)
	exists := row.Lt(tileSize)
	if !c.alongRows {
		row, col = col, row
	}
	f.line, f.lineEnd = c.k.PtrVar(c.a.At(row, col)), exists.And(row.Lt(c.rows)).Select(f.end, 0)
	return f
}

// subtractFarTiles subtracts them from b. In both b and the result, each of a row's four lanes has a term.
func (c *chain) subtractFarTiles(b builder.Value) builder.Value {
	c.k.Comment("Subtract the far tiles.")
	k, f := c.k, c.startFarTiles()
	var sums []builder.Var
	for _, p := range f.places() {
		if _, ok := f.sums[p.row]; !ok {
			f.sums[p.row] = k.Var(f.t, 0)
			sums = append(sums, f.sums[p.row])
		}
	}
	k.If(f.end.Gt(0), func() {
		f.slots = kernels.Vars(k, f.peek(f.warp.Mul(tileSize)))
		even, odd := kernels.Filled(k, f.t, strip*halves, 0), kernels.Filled(k, f.t, strip*halves, 0)
		f.load(even, k.Const(ptx.S32, 0))
		k.For(0, f.end, 2*tileSize, func(firstCol builder.Value) {
			f.load(odd, firstCol.Add(tileSize))
			f.subtract(even, firstCol)
			k.BreakIf(firstCol.Add(tileSize).Ge(f.end))
			f.load(even, firstCol.Add(2*tileSize))
			f.subtract(odd, firstCol.Add(tileSize))
		})
	})
	if f.alongRows {
		return b.Add(c.sumAcrossLanes(kernels.Get(sums)))
	}
	return b.Add(c.sumAcrossWarps(kernels.Get(sums)))
}

// load reads the next tile, which starts at firstCol, if it is a far one, and prefetches the one after it.
func (f *farTiles) load(elements []builder.Var, firstCol builder.Value) {
	row, _ := f.corner()
	rowsHere := firstCol.Lt(f.end).Select(f.rows.Sub(row), 0)
	f.eachPlace(f.next.Get(), func(i int, p place, at builder.Ptr) {
		elements[i].Set(at.When(rowsHere.Gt(p.row)).Cached(ptx.CacheStreaming).LoadOr(0, elements[i]))
	})
	for _, p := range []builder.PtrVar{f.next, f.line} {
		p.Set(p.Get().Offset(tileSize, f.a.ColStride))
	}
	f.line.Get().When(firstCol.Add(tileSize).Lt(f.lineEnd)).Prefetch(0)
}

// peek reads the lane's slots of the part at firstCol, if that goes with a far tile.
func (f *farTiles) peek(firstCol builder.Value) []builder.Value {
	return f.slotsAt(firstCol).When(firstCol.Lt(f.end)).LoadVec(0, halves)
}

func (f *farTiles) subtract(elements []builder.Var, firstCol builder.Value) {
	k, part := f.k, f.partAt(firstCol)
	k.If(kernels.Over(firstCol, tileSize).And(warps-1).Eq(f.warp), func() {
		slots := f.slotsAt(firstCol)
		k.While(func() builder.Pred {
			return k.All(mailbox.IsPublished(f.slots[0].Get()).And(mailbox.IsPublished(f.slots[1].Get()))).Not()
		}, func() {
			kernels.Set(f.slots, slots.LoadVec(0, halves))
		})
		part.StoreVec(f.lane.Mul(halves), kernels.Get(f.slots)...)
		kernels.Set(f.slots, f.peek(firstCol.Add(warps*tileSize)))
	})
	k.Barrier()

	_, col := f.corner()
	x := map[int]builder.Value{} // by the column of a place
	for i, p := range f.places() {
		if _, ok := x[p.col]; !ok {
			x[p.col] = part.At(col).Load(p.col)
		}
		f.sums[p.row].Set(elements[i].Get().Neg().MulAdd(x[p.col], f.sums[p.row]))
	}
}

// sumAcrossLanes turns each lane's sums for the warp's eight rows into terms.
// Each exchange halves the rows that a lane is left with.
func (c *chain) sumAcrossLanes(sums []builder.Value) builder.Value {
	c.k.Comment("Add up each row across the warp.")
	for _, bit := range slices.Backward(rowBits) {
		upper, half := c.lane.And(bit).Ne(0), len(sums)/2
		sums = kernels.Unroll(half, func(i int) builder.Value {
			kept, sent := upper.Select(sums[half+i], sums[i]), upper.Select(sums[i], sums[half+i])
			return kept.Add(sent.ShuffleXor(bit))
		})
	}
	return sums[0]
}

// sumAcrossWarps turns each warp's sums for all rows, a lane two, into terms.
func (c *chain) sumAcrossWarps(sums []builder.Value) builder.Value {
	c.k.Comment("Add up each row across the block.")
	const stride = tileSize + pair // against bank conflicts
	all := c.k.Shared("sums", c.t, warps*stride)
	for h, sum := range sums {
		all.At(c.warp.MulAdd(stride, c.lane)).Store(h*builder.WarpSize, sum)
	}
	c.k.Barrier()
	own := all.At(c.column().MulAdd(stride, c.row()))
	return own.Load(0).Add(own.Load(stride))
}
