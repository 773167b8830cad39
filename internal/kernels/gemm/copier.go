package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// copier copies one factor's slices to shared memory in the main loop. Unlike [tile.Group.Copy]
// it has no branch, keeps few registers between slices, and works in parts that fit between steps.
//
// It goes by the lines in which the factor lies in global memory. Neighbouring threads take neighbouring
// pieces of a line: 16 bytes if the factor turns out to be aligned, and otherwise one element.
// The block covers several whole lines at a time, and moves down the slice.
type copier struct {
	*tiledBlock
	transposed    bool // whether the lines run across the inner dimension
	lines, length int  // of a slice
	vector        int  // elements in a wide piece; 1 if the copy transposes

	rows        builder.Value // of the tile that are inside the matrix
	whole, wide builder.Pred  // whether that is all, and whether pieces are wide
	line, place builder.Value // of the thread's first piece in a slice

	first, next builder.PtrVar // the thread's first piece of the slice, and its next
	pieceStride builder.Value  // for the width that the factor allows
	lineStride  builder.Operand
	sliceStride builder.Value
}

// newCopier prepares to copy slices of src to tiles like dst. The inner dimension runs along the rows of both.
// src has the given number of rows, and colMajor says that its columns are the contiguous lines.
func (b *tiledBlock) newCopier(dst tile.Shared, src tile.View, rows builder.Value, colMajor bool) *copier {
	k := b.k
	c := &copier{tiledBlock: b, transposed: colMajor, vector: 1, sliceStride: k.Const(ptx.S64, src.ColStride).Mul(b.Depth)}
	c.lines, c.length = dst.Shape()
	c.rows, c.whole = rows, rows.Ge(c.lines)
	if c.transposed {
		src, c.lines, c.length = src.T(), c.length, c.lines
	}
	if colMajor || b.class.HasFloat64MMA() { // dst lies the same way
		c.vector = kernels.VectorLength(dst.Type())
	}
	width := k.Const(ptx.S32, 1)
	if c.vector > 1 {
		_, length := c.oriented(k.Const(ptx.S32, b.Depth))
		c.wide = src.Aligned(k, c.vector).And(length.And(c.vector - 1).Eq(0))
		width = c.wide.Select(c.vector, 1)
	}
	c.line, c.place = kernels.Coordinates(k.ThreadID().Mul(width), c.length)
	c.first = k.PtrVar(src.At(c.line, c.place))
	c.pieceStride = width.Mul(c.linesAtOnce(1)).Convert(ptx.S64).Mul(src.RowStride)
	c.lineStride = src.RowStride
	return c
}

// oriented returns the number of lines and their length, in a part of the factor of the given depth.
func (c *copier) oriented(depth builder.Value) (lines, length builder.Value) {
	if c.transposed {
		return depth, c.rows
	}
	return c.rows, depth
}

// linesAtOnce returns how many lines the block covers with pieces of the given width.
func (c *copier) linesAtOnce(width int) int { return c.threads * width / c.length }

// isPlain returns whether [copier.copyPart] will do.
func (c *copier) isPlain() builder.Pred {
	if c.vector == 1 {
		return c.whole
	}
	return c.whole.And(c.wide)
}

// copyPart starts one of several parts of the next slice's copy. Write them in order.
func (c *copier) copyPart(dst tile.Shared, part, parts int) {
	c.eachPiece(c.vector, part, parts, func(i int) { c.group.CopyVector(c.piece(dst, i, c.vector), c.next.Get(), c.vector) })
}

// copyGuardedPart is [copier.copyPart] for any tile, with guards for both widths. What lies past
// an edge is left as it is, since it reaches no sum that is stored. The guards depend on
// how much of the inner dimension is left, or the compiler would keep them all in registers around the loop.
func (c *copier) copyGuardedPart(dst tile.Shared, depthLeft builder.Value, part, parts int) {
	lines, length := c.oriented(depthLeft)
	linesLeft := c.place.Lt(length).Select(lines.Sub(c.line), 0)
	copyIf := func(i, width int, linesLeft builder.Value) {
		if line := i * c.linesAtOnce(width); line < c.lines {
			to, from := c.piece(dst, i, width).When(linesLeft.Gt(line)), c.next.Get()
			if !c.class.HasAsyncCopy() {
				from = from.When(linesLeft.Gt(line))
			}
			c.group.CopyVector(to, from, width)
		}
	}
	c.eachPiece(1, part, parts, func(i int) {
		if c.vector == 1 {
			copyIf(i, 1, linesLeft)
			return
		}
		copyIf(i, c.vector, c.wide.Select(linesLeft, 0))
		copyIf(i, 1, c.wide.Select(0, linesLeft))
	})
}

// eachPiece visits the thread's pieces that fall to a part, with next at each. The last part moves on to the next slice.
func (c *copier) eachPiece(width, part, parts int, visit func(i int)) {
	if part == 0 {
		c.next = c.k.PtrVar(c.first.Get())
	}
	pieces := c.lines / c.linesAtOnce(width)
	for i := kernels.CeilDiv(part*pieces, parts); i < kernels.CeilDiv((part+1)*pieces, parts); i++ {
		visit(i)
		if width > 1 { // a stride that is known to be uniform takes no register
			c.next.Set(c.next.Get().Offset(c.linesAtOnce(width), c.lineStride))
		} else {
			c.next.Advance(c.pieceStride)
		}
	}
	if part == parts-1 {
		c.first.Advance(c.sliceStride)
	}
}

// piece returns where the thread's ith piece goes.
func (c *copier) piece(dst tile.Shared, i, width int) builder.Ptr {
	if c.transposed {
		dst = dst.T()
	}
	return dst.Tile(i, 0, c.linesAtOnce(width), c.length).At(c.line, c.place)
}
