// Package tile holds the verbs of kernels that multiply matrices: a [Loader]
// brings tiles into shared memory, a [Pipeline] keeps several on their way, and
// a [Product] multiplies them into the registers of a warp.
package tile

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Layout is the shape of a tile in shared memory, and its strides, one of which is 1.
type Layout struct {
	Rows, Cols int
	Row, Col   int
	// With a period, line i keeps its element j at j xor (i%period)·granule.
	period, granule int
}

// Padded lays out a row-major left factor of a [Product], with the padding that
// keeps its reads free of bank conflicts.
func Padded(rows, depth int) Layout { return Layout{Rows: rows, Cols: depth, Row: depth + 4, Col: 1} }

// LeftFactor lays out the rows×depth left factor of a [Product], row-major or
// transposed, for a [Loader] to fill. The right factor is the transpose of such a layout.
//
// For tensor cores its lines, of 128 bytes or more, are shuffled rather than padded:
// an asynchronous copy that straddles 128 bytes of shared memory takes two requests.
func LeftFactor(class ptx.Class, t ptx.Type, rows, depth int, trans kernels.Trans) Layout {
	vector := kernels.VectorLength(t)
	switch shuffled := class.HasFloat64MMA(); {
	case shuffled && trans == kernels.NoTrans:
		return Layout{rows, depth, depth, 1, 2 * vector, 4}
	case shuffled:
		return Layout{rows, depth, 1, rows, 4, 2 * vector}
	case trans == kernels.NoTrans:
		return Padded(rows, depth)
	}
	return Layout{Rows: rows, Cols: depth, Row: 1, Col: rows + 2*vector}
}

// T returns the layout of the transpose.
func (l Layout) T() Layout { return Layout{l.Cols, l.Rows, l.Col, l.Row, l.period, l.granule} }

// Len returns the number of elements, padding included.
func (l Layout) Len() int { return max(l.Rows*l.Row, l.Cols*l.Col) }

// Tile is a matrix in shared memory, seen from a position of each thread's own.
type Tile struct {
	layout   Layout
	first    builder.Ptr
	row, col builder.Value
}

// In returns the tile that starts at first, seen from (row, col).
func (l Layout) In(first builder.Ptr, row, col builder.Value) Tile { return Tile{l, first, row, col} }

// From moves the position on.
func (t Tile) From(rows, cols builder.Operand) Tile {
	t.row, t.col = t.row.Add(rows), t.col.Add(cols)
	return t
}

// T returns the transpose.
func (t Tile) T() Tile { return Tile{t.layout.T(), t.first, t.col, t.row} }

// At returns the element at an offset from the position. Along a shuffled line
// the two must have no bit in common, which leaves few addresses to compute.
func (t Tile) At(row, col int) builder.Ptr {
	l := t.layout
	if l.Col != 1 {
		return t.T().At(col, row)
	}
	within := t.col
	if l.period > 0 {
		shuffled := col % (l.period * l.granule)
		within = t.row.Add(row % l.period).And(l.period - 1).Mul(l.granule).Xor(within).Xor(shuffled)
		col -= shuffled
	}
	return t.first.At(t.row.MulAdd(l.Row, within)).At(row*l.Row + col)
}
