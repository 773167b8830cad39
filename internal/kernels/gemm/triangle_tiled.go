package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// TriangleTiled is [Tiled] for one triangle of C, for a triangular A, or for both. It has no blocks for the tiles
// of C beyond the triangle, and skips the slices of A there. It is fastest if the rows of A and the columns of B are
// contiguous, or with Transposed the other way round, as in A·Aᵀ. The inner dimension of a triangular A is never split.
//
// A block has read its factors before it writes, so C may be B if A is no larger than a tile.
type TriangleTiled struct {
	DType ptx.Type
	Trans kernels.Trans
	Size  int
}

// Name implements [kernels.Variant].
func (TriangleTiled) Name() string { return "gemm-triangle" }

// Write implements [kernels.Variant].
func (v TriangleTiled) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(triangleSummary, "batch * tiles x ceil(k / part_k) x 1 blocks\nwhere tiles is how many tiles of a member of C hold a part of its triangle")
	general := Tiled{v.DType, v.Trans, kernels.Transposed, v.Size}
	if v.Trans == kernels.Transposed {
		general.TransB = kernels.NoTrans
	}
	b := newTiledBlock(k, class, v.DType, general.tiling(class))
	b.declareTriangleOfC()
	b.declareTriangularFactor("A")
	k.FitBlocks(b.Resident)

	member, row, col := b.placeInTriangle()
	b.narrowToTile(member, row, col)
	b.layOut(general)
	b.edge = b.ofC
	b.edge.sign = row.Eq(col).Select(b.ofC.sign, 0)
	top := row.Mul(v.Size)
	k.If(b.ofFactor.sign.Ne(0), func() { b.addDiagonalBlock(top) })
	b.narrowToWholeBlocks(top)
	k.If(b.depth.Gt(0), func() { b.mainLoop(general) })
	b.triangleEpilogue()
}

// placeInTriangle returns the block's tile. The tiles of a triangle make a rectangle when each short
// row of them is put after a long one. These are the rows of a lower triangle of 4×4 and of 5×5 tiles:
//
//	3 3 3 3 0      4 4 4 4 4
//	2 2 2 1 1      3 3 3 3 0
//	               2 2 2 1 1
//
// With a triangular A, the rows that have the longest sums go first, so that the short ones fill the gaps at the end.
func (b *tiledBlock) placeInTriangle() (member, row, col builder.Value) {
	down, folded := ceilDiv(b.m, b.Block.Rows), b.ofC.sign.Ne(0)
	width := down.Or(1)
	member, row, col = b.placeInBands(folded.Select(down.Add(1).Shr(1), down), folded.Select(width, ceilDiv(b.n, b.Block.Cols)))
	row = folded.Or(b.ofFactor.sign.Lt(0)).Select(down.Sub(1).Sub(row), row)
	isShort := folded.And(col.Gt(row))
	row, col = isShort.Select(width.Sub(2).Sub(row), row), isShort.Select(width.Sub(1).Sub(col), col)
	isUpper := b.ofC.sign.Gt(0)
	return member, isUpper.Select(col, row), isUpper.Select(row, col)
}

// addDiagonalBlock multiplies by the square of a triangular A that starts at column top. The copies put zeros beyond the triangle.
func (b *tiledBlock) addDiagonalBlock(top builder.Value) {
	k, left, right := b.k, b.ofFactor.cut(b.a.From(0, top), b.Block.Rows), b.b.From(top, 0)
	k.Comment("Multiply by the block on the diagonal of A.")
	ring := b.group.RingIn(b.ring, b.Stages, b.layoutA, b.layoutB)
	ring.Start(b.m, b.Depth, func(at builder.Value, stage []tile.Shared) {
		b.group.Copy(stage[0], left.From(0, at).AssumeAligned(1))
		b.group.Copy(stage[1], right.From(at, 0).AssumeAligned(1))
	})
	ring.Each(func(at builder.Value, stage []tile.Shared) {
		k.If(b.ofFactor.first.Ne(0), func() {
			k.If(k.ThreadID().Lt(b.Depth), func() { stage[0].At(at.Add(k.ThreadID()), k.ThreadID()).Store(0, 1) })
			b.group.Sync()
		})
		k.If(k.All(b.needsSlice(at)), func() {
			k.For(0, b.Depth/b.Step, 1, func(step builder.Value) { b.multiply(b.readStep(stage[0], stage[1], step)) })
		})
	})
}

// needsSlice returns whether the warp has elements of C, and its rows of a slice of the diagonal block reach the triangle.
func (b *tiledBlock) needsSlice(at builder.Value) builder.Pred {
	top := b.warpRow.Mul(b.Warp.Rows)
	reaches := b.ofFactor.sign.Lt(0).Select(top.Add(b.Warp.Rows).Sub(at), at.Add(b.Depth).Sub(top)).Gt(0)
	return reaches.And(b.hasSums())
}

// hasSums returns whether any of the warp's sums is stored.
func (b *tiledBlock) hasSums() builder.Pred {
	top, left := b.warpRow.Mul(b.Warp.Rows), b.warpCol.Mul(b.Warp.Cols)
	return top.Lt(b.m).And(left.Lt(b.n)).And(b.edge.reaches(left.Sub(top), b.Warp.Rows, b.Warp.Cols))
}

// narrowToWholeBlocks leaves of the inner dimension what lies before the diagonal block of a lower triangle, or after that of an upper one.
func (b *tiledBlock) narrowToWholeBlocks(top builder.Value) {
	first := b.ofFactor.sign.Gt(0).Select(top.Add(b.m), 0)
	b.a, b.b, b.depth = b.a.From(0, first), b.b.From(first, 0), b.ofFactor.sign.Lt(0).Select(top, b.depth.Sub(first))
	b.a.Cols, b.b.Rows = b.depth, b.depth
}

// triangleEpilogue is [tiledBlock.epilogue] for a tile that the edge of C's triangle may cross.
func (b *tiledBlock) triangleEpilogue() {
	k, onDiagonal := b.k, b.edge.sign.Ne(0)
	k.Comment("Update C.")
	singly := func() {
		b.update(b.warpTile(b.edge.cut(b.c, b.Block.Rows)), 1, func(top int, old, sums tile.Registers) tile.Registers {
			if !b.mayHaveRealDiagonal() {
				return b.updatedTile(top, old, sums)
			}
			// No column equals a row that is moved a whole tile up.
			shift := b.warpRow.Mul(b.Warp.Rows).Sub(b.warpCol.Mul(b.Warp.Cols)).Add(top)
			shift = onDiagonal.And(b.realDiagonal).Select(shift, -b.Block.Rows)
			dropImaginary := func(row, col builder.Value, e builder.Var) { e.Set(row.Add(shift).Eq(col).Select(e.Get().Real(), e)) }
			old.Each(dropImaginary)
			updated := b.updatedTile(top, old, sums)
			updated.Each(dropImaginary)
			return updated
		})
	}
	if b.run == 1 {
		singly()
		return
	}
	k.IfElse(b.movesRuns().And(onDiagonal.Not()), func() { b.update(b.warpTile(b.c), b.run, b.updatedTile) }, singly)
}
