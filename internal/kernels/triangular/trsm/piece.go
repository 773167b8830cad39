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

// solver writes a warp's arithmetic on pieces.
type solver struct {
	k     *builder.Kernel
	t     ptx.Type // of A and B
	class ptx.Class
	g, q  builder.Value // the lane's place in a piece
}

func newSolver(k *builder.Kernel, class ptx.Class, t ptx.Type) solver {
	return solver{k, t, class, k.Lane().Shr(2), k.Lane().And(3)}
}

// loadPair returns two neighbours in a tile of A, in float64.
func loadPair(p builder.Ptr) []builder.Value {
	pair := p.LoadVec(0, 2)
	return []builder.Value{pair[0].Convert(ptx.F64), pair[1].Convert(ptx.F64)}
}

// readFactors reads so many 8×8 blocks of a staged tile, from corner down.
func (s solver) readFactors(count int, corner builder.Ptr) [][]builder.Value {
	own := corner.At(s.g.MulAdd(tileStride, s.q.Mul(2)))
	return kernels.Unroll(count, func(p int) []builder.Value { return loadPair(own.At(p * pieceRows * tileStride)) })
}

// addProducts adds each factor times x to its sum.
func (s solver) addProducts(sums []pieceVar, factors [][]builder.Value, x piece) {
	for p, sum := range sums {
		sum.set(s.multiply(factors[p], x, sum.get()))
	}
}

// multiply returns L·x + sum for an 8×8 L, of which a lane has elements (g, 2q) and (g, 2q+1).
func (s solver) multiply(l []builder.Value, x, sum piece) piece {
	if s.class.Target >= ptx.SM90 {
		return piece(s.k.MMA([]builder.Value{x[0], x[2], x[1], x[3]}, l, sum[:]))
	}
	for e := range x {
		half := sum[e/2*2:][:2]
		copy(half, s.k.MMA(x[e:e+1], l[e%2:][:1], half))
	}
	return sum
}
