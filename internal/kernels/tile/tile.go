// Package tile holds the verbs of kernels that multiply matrices: a [Loader]
// brings tiles into shared memory, a [Pipeline] keeps several on their way, and
// a [Product] multiplies them into the registers of a warp.
package tile

import (
	"math/bits"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Layout is the shape of a tile in shared memory, and its strides, one of which is 1.
type Layout struct {
	Rows, Cols int
	Row, Col   int
}

// LeftFactor lays out the rows×depth left factor of a [Product], row-major or
// transposed, with the padding that keeps its reads free of bank conflicts.
// The right factor is the transpose of such a layout.
func LeftFactor(t ptx.Type, rows, depth int, trans kernels.Trans) Layout {
	if trans == kernels.NoTrans {
		return Layout{rows, depth, depth + 4, 1}
	}
	return Layout{rows, depth, 1, rows + 2*kernels.VectorLength(t)}
}

// T returns the layout of the transpose.
func (l Layout) T() Layout { return Layout{l.Cols, l.Rows, l.Col, l.Row} }

// Len returns the number of elements, padding included.
func (l Layout) Len() int { return max(l.Rows*l.Row, l.Cols*l.Col) }

// In returns the tile that starts at first.
func (l Layout) In(first builder.Ptr) kernels.View {
	return kernels.View{First: first, Batch: 0, Row: l.Row, Col: l.Col}
}

// HasTensorCores reports whether target multiplies float64 matrices at least as
// fast on its tensor cores as float32 ones without them.
func HasTensorCores(target ptx.Target) bool {
	return target == ptx.SM80 || target == ptx.SM90 || target == ptx.SM100
}

// Coordinates returns the row and column of the ith cell of a grid whose width is
// a power of two. The assembler would divide.
func Coordinates(i builder.Value, width int) (row, col builder.Value) {
	return i.Shr(bits.TrailingZeros(uint(width))), i.And(width - 1)
}

// Aligned returns whether the rows of v are contiguous and start at multiples of n elements.
func Aligned(k *builder.Kernel, v kernels.View, n int) builder.Pred {
	size := v.First.Elem().Size()
	starts := k.Const(ptx.S64, v.Row).Mul(size).Or(v.First.Address())
	return starts.And(n*size - 1).Eq(0).And(k.Const(ptx.S64, v.Col).Eq(1))
}
