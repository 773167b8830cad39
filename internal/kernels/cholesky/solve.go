package cholesky

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// solveLen returns the room in shared memory for the tile on the diagonal, and after it for its scaled triangles.
func (b *tiledBlock) solveLen() int {
	return b.layout(b.width, b.width).Len() + b.width*panelCols*sumType(b.class, b.DType).Size()/b.DType.Size()
}

// solve finishes a tile below the diagonal, as the X for which X·Dᴴ = T. Rows do not depend on each other, so
// each warp solves its band alone, a panel a turn. It substitutes: the inverse of a triangle would not be backward stable.
func (b *tiledBlock) solve() {
	k, l := b.k, b.bandOf(b.l)
	k.Comment("Solve with the tile on the diagonal.")
	l.Cols = nil // a tile below the diagonal has its whole width
	source, d := b.l.Lower(-1).From(b.left, b.left).AssumeAligned(1), b.layout(b.width, b.width).In(k, b.shared)
	source.Rows, source.Cols = nil, nil
	b.await(b.left, b.left, b.left)
	b.block.Copy(d, source)
	b.block.Commit()
	triangles := b.scaleTriangles(source)
	b.block.Wait(0)

	k.For(0, b.width, panelCols, func(at builder.Value) {
		first, transposed := triangles.At(at.Mul(panelCols)), b.panel(0).T()
		unit, reciprocals := tile.ColMajor(panelCols, panelCols).In(k, first), tile.RowMajor(panelCols, 1).Padded(panelCols).In(k, first)
		transposed.SolveUnitLower(transposed.OwnRows(unit))
		x := transposed.Zip(transposed.OwnRows(reciprocals), func(y, reciprocal builder.Value) builder.Value { return y.Mul(reciprocal.Real()) }).T()
		x.Store(l.From(0, at))
		x, step := b.asLeftFactor(x), kernels.Over(at, panelCols)
		for i := 1; i < b.width/panelCols; i++ {
			if (i-1)%4 == 0 { // in between, a few products that nothing needs cost less than the branches would
				k.ContinueIf(at.Ge(b.width - i*panelCols))
			}
			b.eliminate(i, x, d.Tile(step.Add(i).And(b.width/panelCols-1), step, panelCols, panelCols))
		}
	})
}

// scaleTriangles puts the conjugates of the 8×8 triangles on d's diagonal into shared memory, by columns. It multiplies each column
// by the reciprocal of its diagonal element, and puts that in the element's place. Substitution then needs no division.
func (b *tiledBlock) scaleTriangles(d tile.View) (triangles builder.Ptr) {
	k, each := b.k, b.width*panelCols/b.threads
	triangles = b.shared.At(b.layout(b.width, b.width).Len()).As(b.sums.Type())
	col, row := kernels.Coordinates(k.ThreadID().Mul(each), panelCols)
	source, diagonal := d.From(col.And(-panelCols).Add(row), col), col.And(panelCols-1).Sub(row)
	root := source.At(diagonal, 0).Load(0)
	elements := kernels.Unroll(each, func(i int) builder.Value { return source.At(i, 0).When(diagonal.Lt(i)).Load(0) })
	reciprocal := ieee.Recip(root.Real().Convert(b.sums.Type().Real())) // a square root is never subnormal, nor is its reciprocal
	for i, element := range elements {
		triangles.At(k.ThreadID().Mul(each)).Store(i, diagonal.Eq(i).Select(reciprocal, element.Convert(b.sums.Type()).Conj().Mul(reciprocal)))
	}
	return triangles
}

// asLeftFactor has the lanes exchange a panel once for all its products, so that each has its rows whole. Tensor cores take it as it lies.
func (b *tiledBlock) asLeftFactor(x tile.Registers) tile.Registers {
	if b.class.HasFloat64MMA() {
		return x
	}
	wholeRows := b.warp.Zeros(x.Type(), tile.Blocked(tile.Spread{Size: b.band, Lanes: 8}, tile.Spread{Size: panelCols}).Reorder(2, 3, 4, 0, 1))
	wholeRows.Set(x)
	return wholeRows
}
