package kernels

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// View is a batch of matrices with any strides, as a kernel sees it. A kernel
// that knows a stride sets it to that constant, and gets constant offsets.
type View struct {
	First           builder.Ptr
	Batch, Row, Col builder.Operand
}

// DeclareView declares four arguments: a pointer and its strides. launch.View gives them.
func DeclareView(k *builder.Kernel, name string, t ptx.Type, doc string) View {
	return View{
		First: k.Ptr(name, t, doc),
		Batch: k.Param(name+"_batch", ptx.S64, "elements from one member of "+name+" to the next"),
		Row:   k.Param(name+"_row", ptx.S64, "elements from one row of "+name+" to the next"),
		Col:   k.Param(name+"_col", ptx.S64, "elements from one column of "+name+" to the next"),
	}
}

// Member returns the view that starts at member i.
func (v View) Member(i builder.Operand) View {
	v.First = v.First.Offset(i, v.Batch)
	return v
}

// From returns the view that starts at element (row, col).
func (v View) From(row, col builder.Operand) View {
	v.First = v.At(row, col)
	return v
}

// At returns the pointer to element (row, col).
func (v View) At(row, col builder.Operand) builder.Ptr {
	return v.First.Offset(row, v.Row).Offset(col, v.Col)
}

// T returns the transposed view.
func (v View) T() View {
	v.Row, v.Col = v.Col, v.Row
	return v
}

// AlongRows returns whether neighbours in a row lie no farther apart than those in a column.
func (v View) AlongRows(k *builder.Kernel) builder.Pred {
	return k.Const(ptx.S64, v.Col).Abs().Le(k.Const(ptx.S64, v.Row).Abs())
}

// Aligned returns whether the rows are contiguous and start at multiples of n elements.
func (v View) Aligned(k *builder.Kernel, n int) builder.Pred {
	size := v.First.Elem().Size()
	starts := k.Const(ptx.S64, v.Row).Mul(size).Or(v.First.Address())
	return starts.And(n*size - 1).Eq(0).And(k.Const(ptx.S64, v.Col).Eq(1))
}
