package tile

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// View is a batch of matrices with any strides, as a kernel sees it. Strides count
// elements. A kernel that knows one sets it to that constant, and gets constant offsets.
type View struct {
	First                             builder.Ptr
	BatchStride, RowStride, ColStride builder.Operand

	// Batch, Rows and Cols are the shape, each an S32 or a constant. Loads, stores and
	// copies of tiles stay inside it. Nil stands for a size that is large enough.
	Batch, Rows, Cols builder.Operand

	above, below builder.Operand // how many diagonals on each side of the main one are inside; nil for all
	alignment    int             // that AssumeAligned promised, or 0
}

// DeclareMatrix declares the kernel's next argument, a matrix with its strides and
// its shape. A launch takes one device.Matrix for it.
func DeclareMatrix(k *builder.Kernel, name string, t ptx.Type, doc ...string) View {
	v := DeclareView(k, name, t, doc...)
	v.Batch = k.MatrixParam(name+"_members", ptx.Batch, "members of "+name)
	v.Rows = k.MatrixParam(name+"_rows", ptx.Rows, "rows of "+name)
	v.Cols = k.MatrixParam(name+"_cols", ptx.Cols, "columns of "+name)
	return v
}

// DeclareView is [DeclareMatrix] without the shape, for a kernel that knows it otherwise.
func DeclareView(k *builder.Kernel, name string, t ptx.Type, doc ...string) View {
	return View{
		First:       k.Ptr(name, t, doc...),
		BatchStride: k.MatrixParam(name+"_batch", ptx.BatchStride, "elements from one member of "+name+" to the next"),
		RowStride:   k.MatrixParam(name+"_row", ptx.RowStride, "elements from one row of "+name+" to the next"),
		ColStride:   k.MatrixParam(name+"_col", ptx.ColStride, "elements from one column of "+name+" to the next"),
	}
}

// Member returns the view that starts at member i. A batch of one serves for every i.
func (v View) Member(i builder.Operand) View {
	v.First = v.First.Offset(i, v.BatchStride)
	return v
}

// From returns the view that starts at element (row, col), and ends where v does.
func (v View) From(row, col builder.Operand) View {
	v.First, v.Rows, v.Cols = v.At(row, col), minus(v.Rows, row), minus(v.Cols, col)
	if v.isTriangle() {
		v.above, v.below = minus(v.above, minus(col, row)), minus(v.below, minus(row, col))
	}
	return v
}

// Tile cuts v into tiles of rows×cols, and returns the jth of the ith row of them.
func (v View) Tile(i, j builder.Operand, rows, cols int) View {
	v = v.From(times(i, rows), times(j, cols))
	v.Rows, v.Cols = least(v.Rows, rows), least(v.Cols, cols)
	return v
}

// Every returns the view of every so many rows and columns, from the first on. The steps are powers
// of two, which a launch may choose. That gives a thread its own elements of a cyclic layout, which
// it can hold as a group of one lane. In a grid of down×across threads, thread (i, j) has
//
//	v.From(i, j).Every(k, down, across)
//
// The result may be cut by [View.Lower] and [View.Upper], but v may not.
func (v View) Every(k *builder.Kernel, rowStep, colStep builder.Operand) View {
	if v.isTriangle() {
		k.Fail("Every cannot follow Lower or Upper")
	}
	v.RowStride, v.Rows = every(k, rowStep, v.RowStride, v.Rows)
	if v.ColStride, v.Cols = every(k, colStep, v.ColStride, v.Cols); !isOne(colStep) {
		v.alignment = min(v.alignment, 1)
	}
	return v
}

// every is [View.Every] for one axis, and returns its stride and its size.
func every(k *builder.Kernel, step, stride, size builder.Operand) (_, _ builder.Operand) {
	c, known := constant(step)
	if known && !isPow2(c) {
		k.Fail("a step of %d is no power of two", c)
		return stride, size
	} else if c == 1 {
		return stride, size
	}
	if size != nil {
		size = indexAs(k, ptx.S32, size).Sub(1).Shr(indexAs(k, ptx.S32, step).TrailingZeros()).Add(1)
	}
	return indexAs(k, ptx.S64, step).Mul(indexAs(k, ptx.S64, stride)), size
}

// At returns the pointer to element (row, col), whether or not that is inside the shape.
func (v View) At(row, col builder.Operand) builder.Ptr {
	return v.First.Offset(row, v.RowStride).Offset(col, v.ColStride)
}

// T returns the transposed view.
func (v View) T() View {
	v.RowStride, v.ColStride, v.Rows, v.Cols = v.ColStride, v.RowStride, v.Cols, v.Rows
	v.above, v.below = v.below, v.above
	return v
}

// Lower leaves the elements above a diagonal outside the shape, so that they are neither
// read nor written. Diagonal 0 is the main one, and 1 is the next above it.
func (v View) Lower(diagonal builder.Operand) View {
	v.above = least(v.above, diagonal)
	return v
}

// Upper is [View.Lower] for the elements below a diagonal.
func (v View) Upper(diagonal builder.Operand) View {
	v.below = least(v.below, minus(0, diagonal))
	return v
}

func (v View) isTriangle() bool { return v.above != nil || v.below != nil }

// AlongRows returns whether neighbours in a row lie no farther apart than those in a column.
func (v View) AlongRows(k *builder.Kernel) builder.Pred {
	return indexAs(k, ptx.S64, v.ColStride).Abs().Le(indexAs(k, ptx.S64, v.RowStride).Abs())
}

// Aligned returns whether the rows are contiguous and start at multiples of n elements, a power of two.
func (v View) Aligned(k *builder.Kernel, n int) builder.Pred {
	size, address := v.First.Elem().Size(), v.First.Address()
	starts := indexAs(k, address.Type(), v.RowStride).Mul(size).Or(address)
	return starts.And(n*size - 1).Eq(0).And(indexAs(k, address.Type(), v.ColStride).Eq(1))
}

// AssumeAligned spares loads, stores and copies their test of whether they can move several
// elements at once, and the code for the other outcome. It promises that v is [View.Aligned]
// to n elements, that its columns are a multiple of n, and the same of every part of it that
// is moved as a tile. An n of 1 promises nothing, and has elements moved singly.
func (v View) AssumeAligned(n int) View {
	if v.alignment = max(1, lowestBit(n)); v.alignment > 1 {
		v.ColStride = 1
	}
	return v
}

// vector returns how many neighbours in a row one access can move, up to most, and whether the kernel must test that.
func (v View) vector(most int) (n int, test bool) {
	_, known := constant(v.ColStride)
	switch n = min(most, vectorLength(v.First.Elem())); {
	case v.isTriangle() || !isOne(v.ColStride) && (known || v.alignment > 0):
		return 1, false
	case v.alignment > 0:
		return min(n, v.alignment), false
	}
	return n, n > 1
}

// around forgets the sizes that are known to have room for a tile.
func (v View) around(rows, cols int) View {
	if size, ok := constant(v.Rows); ok && size >= rows {
		v.Rows = nil
	}
	if size, ok := constant(v.Cols); ok && size >= cols {
		v.Cols = nil
	}
	return v
}

// access is the place of some neighbours in a tile, which one instruction moves if they are inside the shape.
type access struct {
	at     builder.Ptr
	inside []builder.Pred // all of them hold, or there are none
}

func (a access) guarded() builder.Ptr {
	if len(a.inside) == 0 {
		return a.at
	}
	return a.at.When(fold(a.inside, builder.Pred.And))
}

// accesses returns the elements in the given rows and columns.
func (v View) accesses(k *builder.Kernel, rows, cols []int) [][]access {
	return unroll(len(rows), v.walk(k, rows, cols))
}

// walk is [View.accesses] for a row at a time, in their order. It steps from each element to the
// next, since a product for each would take a register that lives through the caller's loops.
func (v View) walk(k *builder.Kernel, rows, cols []int) func(i int) []access {
	hasCol := unroll(len(cols), func(j int) []builder.Pred { return exceeds(k, v.Cols, cols[j]) })
	hasDiagonal := once(func(d int) []builder.Pred { return slices.Concat(exceeds(k, v.above, d-1), exceeds(k, v.below, -d-1)) })
	down, across := stepper(k, v.RowStride), stepper(k, v.ColStride)
	line, lastRow := v.First, 0
	return func(i int) []access {
		line, lastRow = down(line, rows[i]-lastRow), rows[i]
		at, lastCol, hasRow := line, 0, exceeds(k, v.Rows, rows[i])
		return unroll(len(cols), func(j int) access {
			at, lastCol = across(at, cols[j]-lastCol), cols[j]
			return access{at, slices.Concat(hasRow, hasCol[j], hasDiagonal(cols[j]-rows[i]))}
		})
	}
}

// stepper returns a function that moves a pointer on by n times the stride.
func stepper(k *builder.Kernel, stride builder.Operand) func(p builder.Ptr, n int) builder.Ptr {
	distance := once(func(n int) builder.Value { return indexAs(k, ptx.S64, stride).Mul(n) })
	return func(p builder.Ptr, n int) builder.Ptr {
		if _, known := constant(stride); known || n == 0 {
			return p.Offset(n, stride)
		}
		return p.At(distance(n))
	}
}

// covers returns the conditions for a whole tile of rows×cols to be inside the shape.
func (v View) covers(k *builder.Kernel, rows, cols int) []builder.Pred {
	return slices.Concat(exceeds(k, v.Rows, rows-1), exceeds(k, v.Cols, cols-1), exceeds(k, v.above, cols-2), exceeds(k, v.below, rows-2))
}

// exceeds returns the condition limit > i, or none if there is no limit.
func exceeds(k *builder.Kernel, limit builder.Operand, i int) []builder.Pred {
	if limit == nil {
		return nil
	}
	return []builder.Pred{indexAs(k, ptx.S32, limit).Gt(i)}
}
