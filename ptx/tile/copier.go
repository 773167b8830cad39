package tile

import "github.com/ptxla/ptxla/ptx/builder"

// Copier is [Group.Copy] for many tiles of one view. It finds the thread's place in the view
// once, which the assembler does not do for a copy under a condition, as in a [Ring].
type Copier struct {
	grid grid
	like Shared
}

// Copier prepares to copy tiles of src to ones that have the shape and layout of like. It
// tests no alignment: elements move singly, unless [View.AssumeAligned] promises more.
func (g Group) Copier(like Shared, src View) Copier {
	if !g.checkCopy(like, src) {
		return Copier{}
	}
	dst := like
	if like.layout.colMajor {
		dst, src = like.T(), src.T()
	}
	if n, test := src.vector(dst.vector(lowestBit(dst.cols))); n > 1 && !test {
		return Copier{g.byVectors(dst, src, n), like}
	}
	return Copier{g.byElements(dst, src), like}
}

// Copy starts to fill dst with the tile that starts at element (row, col) of the view, as [Group.Copy] does.
func (c Copier) Copy(dst Shared, row, col builder.Operand) {
	g := c.grid.group
	if !g.checkCopy(dst, c.grid.src) {
		return
	}
	alike := dst.layout == c.like.layout && dst.rows == c.like.rows && dst.cols == c.like.cols
	if dst.layout.colMajor {
		dst, row, col = dst.T(), col, row
	}
	if !alike || dst.vector(c.grid.n) != c.grid.n {
		g.k.Fail("a Copier fills only tiles of the shape, layout and alignment that it was made for")
		return
	}
	c.grid.src = c.grid.src.From(row, col)
	c.grid.copy(dst)
}
