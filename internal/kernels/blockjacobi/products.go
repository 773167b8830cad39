package blockjacobi

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/tile"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// The piece of a width×width product that one warp sums.
const warpRows, warpCols = 32, 16

func (b *block) piece() (row, col builder.Value) {
	row, col = kernels.Coordinates(b.k.Warp(), b.width/warpCols)
	return row.Mul(warpRows), col.Mul(warpCols)
}

func (b *block) newProduct() *tile.Product {
	return tile.NewProduct(b.k, b.target, b.ring.Elem(), warpRows, warpCols)
}

// eachPair visits the pairs of neighbours that a lane owns in a product.
func eachPair(p *tile.Product, visit func(row, col int, sums []builder.Var)) {
	for i, sums := range p.Sums {
		for j := 0; j < len(sums); j += 2 {
			visit(8*i, tile.ColumnOf(j), sums[j:j+2])
		}
	}
}

func storePair(at builder.Ptr, sums []builder.Var) {
	at.StoreVec(0, sums[0].Get().Convert(at.Elem()), sums[1].Get().Convert(at.Elem()))
}

// formGram leaves the Gram matrix of p in shared memory, the same bits in all its
// slices, and returns 0 if the columns are orthogonal already.
func (b *block) formGram(p pair) builder.Value {
	k := b.k
	k.Comment("Form the Gram matrix.")
	product := b.newProduct()
	row, col := b.piece()
	b.startChunks(p, b.leftChunk, b.rows).each(func(chunk tile.Tile, _ builder.Value) {
		product.Multiply(chunk.From(row, 0), chunk.T().From(0, col), b.width)
	})
	k.If(b.slices.Gt(1), func() { b.addSlices(product) })
	row, col = row.Add(product.Row), col.Add(product.Col)
	mine := b.gram.From(row, col)
	eachPair(product, func(i, j int, sums []builder.Var) { storePair(mine.At(i, j), sums) })
	k.Barrier()
	return b.countOblique(product, row, col)
}

// countOblique returns how many threads hold a cosine above the tolerance. The thread's sums start at (row, col).
func (b *block) countOblique(product *tile.Product, row, col builder.Value) builder.Value {
	b.k.Comment("Test the cosines.")
	scale := func(first builder.Value, i int) builder.Value { // 0 for a column that is left alone
		norm := b.gram.From(first, first).At(i, i).Load(0)
		return norm.Gt(b.floor).Select(norm.ApproxRsqrt(), 0)
	}
	colScales := kernels.Unroll(len(product.Sums[0]), func(j int) builder.Value { return scale(col, tile.ColumnOf(j)) })
	oblique, above := row.Lt(0), col.Sub(row)
	for i, sums := range product.Sums {
		rowScale := scale(row, 8*i)
		for j, sum := range sums {
			cosine := sum.Get().Convert(rowScale.Type()).Abs().Mul(rowScale).Mul(colScales[j])
			oblique = oblique.Or(cosine.Gt(b.tolerance).And(above.Gt(8*i - tile.ColumnOf(j))))
		}
	}
	return b.k.BarrierCount(oblique)
}

// addSlices replaces the sums by their totals over the pair's slices. The same
// thread owns the same elements in all of them, so they travel in its order.
func (b *block) addSlices(product *tile.Product) {
	const together = 4
	k, t := b.k, b.ring.Elem()
	vector := kernels.VectorLength(t)
	sums := slices.Concat(product.Sums...)
	of := func(slice builder.Value) builder.Ptr {
		return b.partial.Cached(ptx.CacheL2).Offset(slice, b.width*b.width).Offset(k.ThreadID(), vector)
	}
	for i := 0; i < len(sums); i += vector {
		of(b.slice).StoreVec(i*b.threads, kernels.Unroll(vector, func(e int) builder.Value { return sums[i+e].Get().Convert(t) })...)
	}
	b.meet()
	totals := kernels.Filled(k, t, len(sums), 0)
	k.For(0, b.slices, together, func(first builder.Value) {
		for s := range together {
			from := of(first.Add(s)).When(first.Add(s).Lt(b.slices))
			for i := 0; i < len(sums); i += vector {
				for e, v := range from.LoadVec(i*b.threads, vector) {
					totals[i+e].Set(v.Add(totals[i+e]))
				}
			}
		}
	})
	for i, sum := range sums {
		sum.Set(totals[i].Get().Convert(sum.Get().Type()))
	}
}

// transform multiplies all rows of p by the rotations, and stores each new column
// in its place. prepare makes both while the first rows are on their way.
func (b *block) transform(p pair, prepare func()) {
	stream := b.startChunks(p, b.rightChunk, b.height)
	prepare()

	b.k.Comment("Transform the columns.")
	row, col := b.piece()
	product, half := b.newProduct(), b.width/2
	left := product.Hold(b.square.In(b.rotations.First, row, b.k.Const(ptx.S32, 0)), b.width)
	stream.each(func(chunk tile.Tile, first builder.Value) {
		product.Clear()
		product.MultiplyHeld(left, chunk.From(0, col))
		destinations := kernels.Unroll(len(product.Sums), func(i int) builder.Ptr {
			place := b.places.At(row.Add(product.Row)).Load(8 * i)
			return b.x.At(place.Lt(half).Select(p[0], p[1]).MulAdd(half, place.And(half-1)), first.Add(col).Add(product.Col))
		})
		eachPair(product, func(i, j int, sums []builder.Var) { storePair(destinations[i/8].At(j), sums) })
	})
}
