package trsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// invert returns the inverse X of the unit triangle I - E. A warp solves its strip of
// X = I + X·E on the tensor cores, in F64 for both types, by squares from the diagonal to the left.
func (d *diagonalTile) invert() share {
	k, inverses := d.k, d.invertSquares()
	k.Comment("Invert the diagonal tile.")
	row, col := kernels.Coordinates(d.lane.Mul(pair), strip) // of the lane's pair in a sum of MMA
	rest := kernels.Unroll(warps, func(square int) []builder.Var {
		return kernels.Unroll(pair, func(e int) builder.Var {
			return k.Var(ptx.F64, d.strip.Eq(square).And(col.Add(e).Eq(row)).Select(k.Const(ptx.F64, 1), 0))
		})
	})
	below, zero := d.below.At(col.MulAdd(d.stride, row)), k.Const(ptx.F64, 0)
	for square := warps - 1; square >= 0; square-- {
		k.If(d.strip.Ge(square), func() {
			inverse := inverses.At(square*strip*strip).LoadVec(d.lane.Mul(pair), pair)
			solved := addProduct(k, []builder.Value{zero, zero}, kernels.Get(rest[square]), inverse)
			kernels.Set(rest[square], solved)
			for left := square - 1; left >= 0; left-- {
				factor := kernels.Unroll(pair, func(e int) builder.Value { return below.Load((square*strip+e)*d.stride + left*strip) })
				kernels.Set(rest[left], addProduct(k, kernels.Get(rest[left]), solved, factor))
			}
		})
	}
	holder := kernels.Over(d.stripRow().MulAdd(strip, d.column()), pair)
	return shareOf(func(square, e int) builder.Value {
		return rest[square][e].Get().Convert(d.t).Shuffle(holder, builder.WarpSize)
	})
}

// invertSquares returns the inverses of the 8×8 squares on the diagonal, column by column. A thread takes a column.
func (d *diagonalTile) invertSquares() builder.Ptr {
	k, id := d.k, d.k.ThreadID()
	k.Comment("Invert the squares on the diagonal.")
	inverses := k.Shared("inverses", d.t, tileSize*strip)
	k.If(id.Lt(tileSize), func() {
		corner := d.below.At(id.And(-strip).Mul(d.stride + 1))
		column := make([]builder.Value, strip)
		for i := range column {
			identity := id.And(strip-1).Eq(i).Select(k.Const(d.t, 1), 0)
			column[i] = addProducts(identity, kernels.LoadRun(corner.At(i*d.stride), i), column)
		}
		for i := 0; i < strip; i += kernels.VectorLength(d.t) {
			inverses.At(id.Mul(strip)).StoreVec(i, column[i:][:kernels.VectorLength(d.t)]...)
		}
	})
	k.Barrier()
	return inverses
}

// addProduct returns sum + left·right for 8×8 squares. It takes the even terms and
// then the odd ones, so that left is held as sum is, and right as its transpose.
func addProduct(k *builder.Kernel, sum, left, right []builder.Value) []builder.Value {
	for e := range pair {
		sum = k.MMA(left[e:e+1], []builder.Value{right[e].Convert(ptx.F64)}, sum)
	}
	return sum
}
