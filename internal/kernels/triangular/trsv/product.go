package trsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	lanesPerRow = builder.WarpSize / strip
	pair        = strip / lanesPerRow
)

// share is a thread's elements of a tile that is multiplied on the chain. A warp has a
// strip of eight rows, a row has four lanes, and a lane a pair of columns of each 8×8 square.
type share [warps][pair]builder.Value

// The bits of a lane's number that tell its row of the strip, and its pair, from the lowest.
// Neighbours have the same pair, because shared memory serves them a vector twice as fast then.
var (
	rowBits  = []int{1, 8, 16}
	pairBits = []int{2, 4}
)

func (c *chain) stripRow() builder.Value { return c.lane.And(1).Or(c.lane.Shr(2).And(6)) }

// row returns the row of the thread's share.
func (c *chain) row() builder.Value { return c.strip.MulAdd(strip, c.stripRow()) }

// column returns the first column of the thread's share.
func (c *chain) column() builder.Value { return c.lane.And(strip - pair) }

// leads returns whether the thread is the first of its row.
func (c *chain) leads() builder.Pred { return c.column().Eq(0) }

func shareOf(element func(square, e int) builder.Value) (s share) {
	for square := range s {
		for e := range pair {
			s[square][e] = element(square, e)
		}
	}
	return s
}

// multiply returns a few sums that add up to a share times a vector in shared memory.
func (c *chain) multiply(s share, vector builder.Ptr) []builder.Value {
	own, sums := vector.At(c.column()), make([]builder.Value, 2*pair)
	for square := range s {
		for e, x := range own.LoadVec(square*strip, pair) {
			if i := square*pair + e; i < len(sums) {
				sums[i] = s[square][e].Mul(x)
			} else {
				sums[i%len(sums)] = s[square][e].MulAdd(x, sums[i%len(sums)])
			}
		}
	}
	return sums
}

// sumRow adds terms over the four lanes of a row, and gives them all the same bits.
func sumRow(terms ...builder.Value) builder.Value {
	sum := kernels.Sum(terms...)
	for _, bit := range pairBits {
		sum = sum.Add(sum.ShuffleXor(bit))
	}
	return sum
}
