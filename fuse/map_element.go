package fuse

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Element is one position in the matrices of a [Map], as its function sees it.
//
// In, Scalar, Out and the reductions each declare the next operand of [Map.Run]. Names serve error
// messages and comments in the PTX. Types may differ, but nothing converts by itself: see [builder.Value.Convert].
type Element struct {
	definition
	k       *builder.Kernel
	results []builder.Value // of the outputs
	reduced builder.Value
}

// record runs a user's function, and returns the values of the outputs, and then any that is reduced.
func (e *Element) record(k *builder.Kernel, define func(*Element)) []builder.Value {
	if define == nil {
		k.Fail("the function is nil")
		return nil
	}
	e.k = k
	define(e)
	hasMatrix := slices.ContainsFunc(e.operands, func(o elementwise.Operand) bool { return o.Role == elementwise.Input || o.Role == elementwise.Output })
	switch {
	case e.reduction == nil && len(e.results) == 0:
		k.Fail("the map has no Out and no reduction")
	case !hasMatrix:
		k.Fail("the map has no In or Out to give it a shape")
	case e.reduction != nil:
		return append(e.results, e.reduced)
	}
	return e.results
}

// kernel returns what e writes to. Outside of NewMap that is a kernel which nothing builds.
func (e *Element) kernel() *builder.Kernel {
	if e.k == nil {
		return builder.New("unused")
	}
	return e.k
}

func (e *Element) argument(role elementwise.Role, name string, t ptx.Type) builder.Value {
	if t.Size() == 0 {
		e.kernel().Fail("%s cannot have type %v", name, t)
		t = ptx.F32
	}
	e.operands = append(e.operands, elementwise.Operand{Role: role, Name: name, Type: t})
	return e.kernel().Argument(t)
}

// In declares a matrix with elements of type t, and returns its element.
func (e *Element) In(name string, t ptx.Type) builder.Value {
	return e.argument(elementwise.Input, name, t)
}

// Scalar declares a number of type t that each run gives from the host.
func (e *Element) Scalar(name string, t ptx.Type) builder.Value {
	return e.argument(elementwise.Scalar, name, t)
}

// Member returns the index of the element's matrix in its batch, an S32.
func (e *Element) Member() builder.Value { return e.index(0) }

// Row returns the element's row, an S32.
func (e *Element) Row() builder.Value { return e.index(1) }

// Col returns the element's column, an S32.
func (e *Element) Col() builder.Value { return e.index(2) }

func (e *Element) index(axis int) builder.Value {
	e.axes = append(e.axes, axis)
	return e.argument(elementwise.Index, "", ptx.S32)
}

// Const returns a Go constant as a value of type t. Most operations take the constant itself.
func (e *Element) Const(t ptx.Type, c builder.Operand) builder.Value { return e.kernel().Const(t, c) }

// Kernel returns the kernel being written, for variables, branches and loops. Threads
// take their elements independently, so a barrier, a warp operation or a return is a mistake.
func (e *Element) Kernel() *builder.Kernel {
	e.branches = true
	return e.kernel()
}

// Out declares a matrix of v's type, whose element receives v.
func (e *Element) Out(name string, v builder.Value) {
	e.operands = append(e.operands, elementwise.Operand{Role: elementwise.Output, Name: name, Type: v.Type()})
	e.results = append(e.results, e.Const(v.Type(), v)) // a value that cannot be used is reported at this line
}

// Sum declares a matrix that receives sums of v, which is a float or complex. A map has at most one reduction.
//
// The matrix has size 1 along the axes to reduce, and the size of the map along the others. For a batch of m×n
// elements, batch×m×1 thus gets the sum of each row, 1×m×n sums across the members, and 1×1 gets the total.
func (e *Element) Sum(name string, v builder.Value) { e.reduce(name, reduce.Sum, false, v) }

// Nrm2 is [Element.Sum] for the Euclidean norm, which is real and overflows or underflows only if the norm itself does.
func (e *Element) Nrm2(name string, v builder.Value) { e.reduce(name, reduce.Norm, false, v) }

// Max is [Element.Sum] for the greatest of floats. That of no elements is -Inf, and a NaN gives NaN.
func (e *Element) Max(name string, v builder.Value) { e.reduce(name, reduce.Max, false, v) }

// Min is [Element.Max] for the least.
func (e *Element) Min(name string, v builder.Value) { e.reduce(name, reduce.Min, false, v) }

// ArgMax declares an int32 matrix that receives where [Element.Max] is: its row-major position
// within the reduced axes. The first NaN wins, and else the first of equal values.
func (e *Element) ArgMax(name string, v builder.Value) { e.reduce(name, reduce.Max, true, v) }

// ArgMin is [Element.ArgMax] for the least.
func (e *Element) ArgMin(name string, v builder.Value) { e.reduce(name, reduce.Min, true, v) }

func (e *Element) reduce(name string, op reduce.Op, searches bool, v builder.Value) {
	k, t := e.kernel(), v.Type()
	e.reduced = k.Const(t, v)
	switch {
	case e.reduction != nil:
		k.Fail("%s is a second reduction, after %s; a map has at most one", name, e.reduction.name)
	case !t.Real().IsFloat():
		k.Fail("%s cannot reduce %v: convert it to a float", name, t)
	case t.IsComplex() && (op == reduce.Max || op == reduce.Min):
		k.Fail("complex values have no order: give %s their Abs or Real", name)
	}
	e.reduction = &mapReduction{name: name, op: op, of: t, searches: searches, place: len(e.operands)}
}
