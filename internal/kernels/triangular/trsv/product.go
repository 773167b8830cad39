package trsv

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// The bits of a lane's number that tell its row of a band in [chain.productFragment], and its place in the row.
var rowBits, placeBits = []int{1, 8, 16}, []int{2, 4}

const lanesPerRow = builder.WarpSize / bandLines

// productFragment returns how a warp holds its rows of a tile that is multiplied on the chain. Few lanes share a row,
// so its sum takes few shuffles. Neighbours have the same columns: shared memory serves them a vector twice as fast then.
//
//	0 0  2  2  4  4  6  6 0 0 ...
//	1 1  3  3  5  5  7  7 1 1
//	8 8 10 10 12 12 14 14 8 8
//	:
func (c *chain) productFragment() tile.Fragment {
	return tile.Blocked(tile.Spread{Size: bandLines, Lanes: bandLines}, tile.Spread{Size: c.size, Lanes: lanesPerRow, Run: 2}).Reorder(1, 2, 0)
}

// row returns the thread's row of the tile in that fragment.
func (c *chain) row() builder.Value {
	return c.band.MulAdd(bandLines, c.k.Lane().And(1).Or(c.k.Lane().Shr(2).And(6)))
}

// place returns which of its row's lanes the thread is.
func (c *chain) place() builder.Value { return c.k.Lane().Shr(1).And(lanesPerRow - 1) }

// leads returns whether the thread is the first of its row.
func (c *chain) leads() builder.Pred { return c.place().Eq(0) }

// factorsFor returns the elements of a vector by which a lane multiplies its columns of a.
func factorsFor(a tile.Registers, vector tile.Shared) []builder.Value {
	return kernels.Get(slices.Concat(a.T().OwnRows(vector).Vars()...))
}

// multiply returns a few sums, computed side by side, that add up to the lane's part of its row of a·vector.
func multiply(a tile.Registers, vector tile.Shared) []builder.Value {
	row, x := kernels.Get(a.Vars()[0]), factorsFor(a, vector)
	sums := kernels.Unroll(len(row)/4, func(j int) builder.Value { return row[j].Mul(x[j]) })
	for j := len(sums); j < len(row); j++ {
		sums[j%len(sums)] = row[j].MulAdd(x[j], sums[j%len(sums)])
	}
	return sums
}

// sumRow adds terms over the lanes of a row, and gives them all the same bits.
func sumRow(terms ...builder.Value) builder.Value {
	sum := kernels.Sum(terms...)
	for _, bit := range placeBits {
		sum = sum.Add(sum.ShuffleXor(bit))
	}
	return sum
}
