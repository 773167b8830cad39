package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// piece is the warp's part of a width×width product: the jth of the ith row of such parts.
type piece struct {
	tile.Registers
	i, j builder.Value
}

func (b *block) newPiece() piece {
	rows, cols := b.width*b.width/16/(b.threads/builder.WarpSize), 16
	if b.class.HasFloat64MMA() { // tensor cores hold their rows of the left factor in registers
		rows, cols = cols, rows
	}
	i, j := kernels.Coordinates(b.k.Warp(), b.width/cols)
	return piece{tile.Lanes(b.k, b.class, builder.WarpSize).Accumulator(b.t, rows, cols), i, j}
}

// origin returns the place in the product of the lane's first element.
func (p piece) origin() (row, col builder.Value) {
	rows, cols := p.Shape()
	row, col = p.Origin()
	return p.i.Mul(rows).Add(row), p.j.Mul(cols).Add(col)
}

// formGram leaves the Gram matrix of p in shared memory, the same bits in all its
// slices, and returns 0 if the columns are orthogonal already.
func (b *block) formGram(p pair, round builder.Value) builder.Value {
	k := b.k
	k.Comment("Form the Gram matrix.")
	product := b.newPiece()
	rows, cols := product.Shape()
	b.startChunks(p, b.leftChunk, b.down).each(func(chunk tile.Shared, _ builder.Value) {
		product.MulAdd(chunk.Tile(product.i, 0, rows, b.width), chunk.T().Tile(0, product.j, b.width, cols))
	})
	k.If(b.slices.Gt(1), func() { b.addSlices(product.Registers, round) })
	product.Store(b.square.In(k, b.gram.First).Tile(product.i, product.j, rows, cols))
	k.Barrier()
	return b.countOblique(product)
}

// countOblique returns how many threads hold a cosine above the tolerance.
func (b *block) countOblique(product piece) builder.Value {
	b.k.Comment("Test the cosines.")
	row, col := product.origin()
	down, across := product.Fragment().Offsets()
	scale := func(first builder.Value, i int) builder.Value { // 0 for a column that is left alone
		norm := b.gram.From(first, first).At(i, i).Load(0)
		return norm.Gt(b.floor).Select(norm.ApproxRsqrt(), 0)
	}
	colScales := kernels.Unroll(len(across), func(j int) builder.Value { return scale(col, across[j]) })
	oblique, above := row.Lt(0), col.Sub(row)
	for i, sums := range product.Vars() {
		rowScale := scale(row, down[i])
		for j, sum := range sums {
			cosine := sum.Get().Convert(rowScale.Type()).Abs().Mul(rowScale).Mul(colScales[j])
			oblique = oblique.Or(cosine.Gt(b.tolerance).And(above.Gt(down[i] - across[j])))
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
	product, half := b.newPiece(), b.width/2
	rows, cols := product.Shape()
	rotations := b.square.In(b.k, b.rotations.First).Tile(product.i, 0, rows, b.width)
	var left tile.Factor = rotations
	if b.class.HasFloat64MMA() {
		left = product.Left(rotations).Convert(product.Type())
	}
	row, _ := product.origin()
	down, _ := product.Fragment().Offsets()
	destinations := kernels.Unroll(len(down), func(i int) tile.View {
		place := b.places.At(row).Load(down[i])
		column := b.x.From(place.Lt(half).Select(p[0], p[1]).MulAdd(half, place.And(half-1)), product.j.Mul(cols))
		column.RowStride = 0 // each lane has its own row's place
		return column.AssumeAligned(kernels.VectorLength(b.t))
	})
	stream.each(func(chunk tile.Shared, first builder.Value) {
		sums := b.newPiece()
		sums.MulAdd(left, chunk.Tile(0, product.j, b.width, cols))
		for i, to := range destinations {
			sums.Tile(i, 0, rows/len(down), cols).Store(to.From(0, first))
		}
	})
}
