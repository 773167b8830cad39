package trsm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const pieceRows, pieceCols = 8, 16

// piece is 8 rows of 16 columns of B, spread over a warp. With g = lane/4 and
// q = lane%4, a lane's element e is in row 2q + e%2 and column g + 8·(e/2).
//
// That is how the tensor cores leave a product, transposed. The order of a sum's
// terms being free, it also serves as the next product's factor without a shuffle.
type piece [4]builder.Value

type pieceVar [4]builder.Var

func (v pieceVar) get() piece { return piece(kernels.Get(v[:])) }

func (v pieceVar) set(x piece) { kernels.Set(v[:], x[:]) }

func (x piece) convert(t ptx.Type) piece {
	for e := range x {
		x[e] = x[e].Convert(t)
	}
	return x
}

// loadPair returns two neighbours in a tile of A, in float64.
func loadPair(p builder.Ptr) []builder.Value {
	pair := p.LoadVec(0, 2)
	return []builder.Value{pair[0].Convert(ptx.F64), pair[1].Convert(ptx.F64)}
}

// addProducts adds L·x to sums, where L is the 8 columns of a staged tile that start at corner.
func (c *chain) addProducts(sums []pieceVar, corner builder.Ptr, x piece) {
	own := corner.At(c.g.MulAdd(tileStride, c.q.Mul(2)))
	for p, sum := range sums {
		sum.set(c.multiply(loadPair(own.At(p*pieceRows*tileStride)), x, sum.get()))
	}
}

// multiply returns L·x + sum for an 8×8 L, of which a lane has elements (g, 2q) and (g, 2q+1).
func (c *chain) multiply(l []builder.Value, x, sum piece) piece {
	if c.target >= ptx.SM90 {
		return piece(c.k.MMA([]builder.Value{x[0], x[2], x[1], x[3]}, l, sum[:]))
	}
	for e := range x {
		half := sum[e/2*2:][:2]
		copy(half, c.k.MMA(x[e:e+1], l[e%2:][:1], half))
	}
	return sum
}
