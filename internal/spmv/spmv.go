// Package spmv launches products with a sparse matrix. It also shows the arrays of a
// sparse.CSR to the library's other packages, whose kernels have a [csr.Product] inside them.
package spmv

import (
	"errors"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/launch"
)

// Tiling is what products need beside a pattern, and follows from it.
type Tiling struct {
	Tiles, Low device.Matrix[int32] // what [csr.Cut] and [csr.Pack] write
	MaySplit   bool                 // some row is long enough to be split among tiles; package csr calls its later parts heads
}

// Free releases the arrays.
func (t Tiling) Free() error { return errors.Join(t.Tiles.Free(), t.Low.Free()) }

// TileCount returns the number of tiles.
func (t Tiling) TileCount() int { return t.Tiles.Rows() }

// Matrix is a sparse matrix that is cut into tiles. Its arrays are the arguments of [csr.DeclareMatrix].
type Matrix[T device.Scalar] struct {
	Tiling
	RowPtr, ColIdx device.Matrix[int32]
	Values         device.Matrix[T]

	// A transpose reads the values of another matrix.
	Origin    device.Arg // the index in Values of each entry, or nil
	Conjugate bool
}

// Holder is what sparse.CSR embeds, so that [Of] can see its arrays and users cannot.
type Holder[T device.Scalar] struct{ held Matrix[T] }

// Hold returns the holder of m.
func Hold[T device.Scalar](m Matrix[T]) Holder[T] { return Holder[T]{m} }

func (h Holder[T]) matrix() Matrix[T] { return h.held } //nolint:unused // Of calls it through a generic interface.

// Of returns the arrays of a *sparse.CSR[T], which must not be nil.
func Of[T device.Scalar](a interface{ matrix() Matrix[T] }) Matrix[T] { return a.matrix() }

// Multiply sets y = alpha·A·x + beta·y, for operands that fit and a y that is not empty.
func (m Matrix[T]) Multiply(s *device.Stream, alpha T, x device.Matrix[T], beta T, y device.Matrix[T]) error {
	const gridLimit, mostHeads = 65535, 1 << 24
	x = x.Broadcast(y.Batch(), x.Rows(), x.Cols())
	if y.Cols() == 1 && y.Batch() > 1 {
		x, y = AsColumns(x), AsColumns(y)
	}
	w := launch.Scratch{Stream: s}
	members, cols := min(y.Batch(), gridLimit), min(y.Cols(), gridLimit)
	var heads device.Matrix[T]
	if m.MaySplit && alpha != 0 {
		atOnce := max(1, mostHeads/m.TileCount())
		cols = min(cols, atOnce)
		members = min(members, atOnce/cols)
		heads = launch.Temporary[T](&w, members, m.TileCount(), cols)
	}
	for part := range Parts(y.Batch(), y.Cols(), members, cols) {
		x, y := PartOf(x, part), PartOf(y, part)
		if launch.LeftOut(heads) {
			m.queue(&w, false, alpha, x, nil, beta, y)
			continue
		}
		m.SumHeads(&w, x, heads)
		m.queue(&w, false, alpha, x, heads, beta, y)
	}
	return w.Close()
}

// SumHeads multiplies x by the heads of split rows. heads has a row for each tile, and at least x's
// members and columns, of which there are at most 65535. It is not needed unless m.MaySplit.
func (m Matrix[T]) SumHeads(w *launch.Scratch, x, heads device.Matrix[T]) {
	m.queue(w, true, 1, x, nil, 0, heads)
}

func (m Matrix[T]) queue(w *launch.Scratch, ofHeads bool, alpha T, x device.Matrix[T], heads device.Arg, beta T, y device.Matrix[T]) {
	_, row, col := x.Strides()
	w.Queue(csr.PlanMultiply(device.TypeOf[T](), m.TileCount(), x.Cols(), row, col, m.Origin != nil),
		"members", x.Batch(), "of_heads", ofHeads, "row_ptr", m.RowPtr, "col_idx", m.ColIdx, "values", m.Values, "tiles", m.Tiles, "low", m.Low,
		"origin", m.Origin, "conj", m.Conjugate, "alpha", alpha, "x", x, "heads", heads, "beta", beta, "y", y)
}
