package tile

import (
	"reflect"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// View is a batch of matrices with any strides, as a kernel sees it. Strides count
// elements. A kernel that knows one sets it to that constant, and gets constant offsets.
type View struct {
	First                             builder.Ptr
	BatchStride, RowStride, ColStride builder.Operand

	// Batch, Rows and Cols are the shape, each an S32 or a constant. Loads and stores
	// of tiles stay inside it. Nil stands for a size that is large enough.
	Batch, Rows, Cols builder.Operand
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
	v.First, v.Rows, v.Cols = v.At(row, col), remaining(v.Rows, row), remaining(v.Cols, col)
	return v
}

// remaining returns size - skipped, or nil for a size that is nil.
func remaining(size, skipped builder.Operand) builder.Operand {
	if size == nil {
		return nil
	}
	first, isValue := valueOf(size)
	second, skipsValue := valueOf(skipped)
	switch {
	case isValue && skipsValue:
		return first.Sub(second.Convert(ptx.S32))
	case isValue:
		return first.Sub(skipped)
	case skipsValue:
		return second.Convert(ptx.S32).Neg().Add(size)
	}
	return constant(size) - constant(skipped)
}

// valueOf returns o's value, unless it is a constant.
func valueOf(o builder.Operand) (builder.Value, bool) {
	if variable, ok := o.(builder.Var); ok {
		return variable.Get(), true
	}
	value, ok := o.(builder.Value)
	return value, ok
}

// constant returns a Go integer of any type as an int, and 0 for what the builder refuses as an index.
func constant(o builder.Operand) int {
	switch v := reflect.ValueOf(o); {
	case v.CanInt():
		return int(v.Int())
	case v.CanUint():
		return int(v.Uint())
	}
	return 0
}

// At returns the pointer to element (row, col), whether or not that is inside the shape.
func (v View) At(row, col builder.Operand) builder.Ptr {
	return v.First.Offset(row, v.RowStride).Offset(col, v.ColStride)
}

// T returns the transposed view.
func (v View) T() View {
	v.RowStride, v.ColStride, v.Rows, v.Cols = v.ColStride, v.RowStride, v.Cols, v.Rows
	return v
}

// AlongRows returns whether neighbours in a row lie no farther apart than those in a column.
func (v View) AlongRows(k *builder.Kernel) builder.Pred {
	return k.Const(ptx.S64, v.ColStride).Abs().Le(k.Const(ptx.S64, v.RowStride).Abs())
}

// Aligned returns whether the rows are contiguous and start at multiples of n elements.
func (v View) Aligned(k *builder.Kernel, n int) builder.Pred {
	size := v.First.Elem().Size()
	starts := k.Const(ptx.S64, v.RowStride).Mul(size).Or(v.First.Address())
	return starts.And(n*size - 1).Eq(0).And(k.Const(ptx.S64, v.ColStride).Eq(1))
}
