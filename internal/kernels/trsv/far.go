package trsv

import (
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
		return c.warp.Mul(strip), c.lane
	}
	return c.lane, c.warp.Mul(strip)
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

// subtractFarTiles subtracts all tiles but the last two from b, which warp 0 holds
// a lane two rows. It returns the warp's share of the result in that form.
func (c *chain) subtractFarTiles(b []builder.Value) []builder.Value {
	c.k.Comment("Subtract the far tiles. Each is on its way before the wait for its part of x.")
	row, col := c.corner()
	rowsHere, places := c.rows.Sub(row), c.places()
	sums := map[int]builder.Var{} // by row
	for _, p := range places {
		if _, ok := sums[p.row]; !ok {
			sums[p.row] = c.k.Var(c.t, 0)
		}
	}
	// Two buffers, so that one barrier a tile keeps writers from readers.
	parts := c.k.Shared("x_parts", c.t, 2*tile)

	c.k.For(0, c.index.Sub(1).Mul(tile), tile, func(firstCol builder.Value) {
		own := c.a.From(row, firstCol.Add(col))
		elements := kernels.Unroll(len(places), func(i int) builder.Value {
			p := places[i]
			return own.At(p.row, p.col).When(rowsHere.Gt(p.row)).Cached(ptx.CacheStreaming).Load(0)
		})
		part := parts.At(firstCol.And(tile))
		c.k.If(c.k.ThreadID().Lt(tile), func() {
			part.Store(c.k.ThreadID(), mailbox.Await(c.k, c.mail.At(firstCol.Add(c.k.ThreadID())), 1)[0])
		})
		c.k.Barrier()
		x := map[int]builder.Value{} // by column
		for i, p := range places {
			if _, ok := x[p.col]; !ok {
				x[p.col] = part.At(col).Load(p.col)
			}
			sums[p.row].Set(elements[i].Neg().MulAdd(x[p.col], sums[p.row]))
		}
	})

	if !c.alongRows {
		return kernels.Unroll(halves, func(h int) builder.Value { return b[h].Add(sums[h*builder.WarpSize]) })
	}
	c.storeRowSums(kernels.Unroll(strip, func(i int) builder.Value { return sums[i].Get() }))
	return b
}

// storeRowSums adds each of a warp's eight rows across its lanes. Each exchange
// halves the rows that a lane is left with, so it takes 9 shuffles and not 40.
func (c *chain) storeRowSums(sums []builder.Value) {
	c.k.Comment("Add up each row across the warp.")
	mask := builder.WarpSize / 2
	for ; len(sums) > 1; mask /= 2 {
		upper, half := c.lane.And(mask).Ne(0), len(sums)/2
		sums = kernels.Unroll(half, func(i int) builder.Value {
			kept, sent := upper.Select(sums[half+i], sums[i]), upper.Select(sums[i], sums[half+i])
			return kept.Add(sent.ShuffleXor(mask))
		})
	}
	const lanesPerRow = builder.WarpSize / strip
	sum := c.k.Reduce(sums[0], lanesPerRow, kernels.Add)
	c.sums.At(warps*tile).When(c.lane.And(lanesPerRow-1).Eq(0)).Store(c.k.ThreadID().Div(lanesPerRow), sum)
}
