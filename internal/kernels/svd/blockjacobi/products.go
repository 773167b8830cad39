package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/tile"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// newProduct returns the warp's piece of a width×width product, and where that starts.
func (b *block) newProduct() (p *tile.Product, row, col builder.Value) {
	rows, cols := b.width*b.width/16/(b.threads/builder.WarpSize), 16
	if b.class.HasFloat64MMA() { // which hold their rows of the left factor in registers
		rows, cols = cols, rows
	}
	row, col = kernels.Coordinates(b.k.Warp(), b.width/cols)
	return tile.NewProduct(b.k, b.class, b.t, rows, cols), row.Mul(rows), col.Mul(cols)
}

// formGram leaves the Gram matrix of p in shared memory, the same bits in all its
// slices, and returns 0 if the columns are orthogonal already.
func (b *block) formGram(p pair, round builder.Value) builder.Value {
	k := b.k
	k.Comment("Form the Gram matrix.")
	product, row, col := b.newProduct()
	b.startChunks(p, b.leftChunk, b.down).each(func(chunk tile.Tile, _ builder.Value) {
		product.Multiply(chunk.From(row, 0), chunk.T().From(0, col), b.width)
	})
	k.If(b.slices.Gt(1), func() { b.addSlices(product, round) })
	row, col = row.Add(product.Row), col.Add(product.Col)
	mine := b.gram.From(row, col)
	product.Store(func(i, j int) builder.Ptr { return mine.At(i, j) })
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

// transform multiplies all rows of p by the rotations, and stores each new column
// in its place. prepare makes both while the first rows are on their way.
func (b *block) transform(p pair, prepare func()) {
	stream := b.startChunks(p, b.rightChunk, b.up)
	prepare()

	b.k.Comment("Transform the columns.")
	product, row, col := b.newProduct()
	half := b.width / 2
	left := product.Hold(b.square.In(b.rotations.First, row, b.k.Const(ptx.S32, 0)), b.width)
	destinations := kernels.Unroll(len(product.Sums), func(i int) builder.Ptr {
		place := b.places.At(row.Add(product.Row)).Load(8 * i)
		return b.x.At(place.Lt(half).Select(p[0], p[1]).MulAdd(half, place.And(half-1)), col.Add(product.Col))
	})
	stream.each(func(chunk tile.Tile, first builder.Value) {
		product.Clear()
		product.MultiplyHeld(left, chunk.From(0, col))
		product.Store(func(i, j int) builder.Ptr { return destinations[i/8].At(first).At(j) })
	})
}
