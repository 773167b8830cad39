package fuse

import (
	"reflect"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/ptx"
)

// matrixOperand is a matrix of any element type that a run was given.
type matrixOperand struct {
	check.Operand
	shape   [3]int
	strides [3]int // 0 along an axis of size 1, which thereby broadcasts
}

// matrixOf checks that arg is a matrix with elements of type t.
func matrixOf(name string, arg device.Arg, t ptx.Type, written bool) (m matrixOperand, err error) {
	var have ptx.Type
	switch arg := arg.(type) {
	case device.Matrix[float32]:
		m, have = describe(name, arg, written)
	case device.Matrix[float64]:
		m, have = describe(name, arg, written)
	case device.Matrix[complex64]:
		m, have = describe(name, arg, written)
	case device.Matrix[complex128]:
		m, have = describe(name, arg, written)
	case device.Matrix[int32]:
		m, have = describe(name, arg, written)
	case device.Matrix[int64]:
		m, have = describe(name, arg, written)
	case device.Matrix[uint32]:
		m, have = describe(name, arg, written)
	case device.Matrix[uint64]:
		m, have = describe(name, arg, written)
	}
	if have != t {
		return m, bad.Argument("%s must be a Matrix of %v, not %v", name, t, reflect.TypeOf(arg))
	}
	return m, nil
}

func describe[T device.Scalar](name string, m device.Matrix[T], written bool) (o matrixOperand, t ptx.Type) {
	if o.Operand = check.In(name, m); written {
		o.Operand = check.Out(name, m)
	}
	o.shape[0], o.shape[1], o.shape[2] = m.Shape()
	o.strides[0], o.strides[1], o.strides[2] = m.Strides()
	for axis, size := range o.shape {
		if size == 1 {
			o.strides[axis] = 0
		}
	}
	return o, device.TypeOf[T]()
}

// scalarOf returns a Go number as a launch takes it for a parameter of type t.
func scalarOf(name string, arg device.Arg, t ptx.Type) (device.Arg, error) {
	switch t {
	case ptx.F32:
		return scalar.Fit[float32](name, arg)
	case ptx.F64:
		return scalar.Fit[float64](name, arg)
	case ptx.C64:
		return scalar.Fit[complex64](name, arg)
	case ptx.C128:
		return scalar.Fit[complex128](name, arg)
	case ptx.S32:
		return integerOf[int32](name, arg)
	case ptx.S64:
		return integerOf[int64](name, arg)
	case ptx.U32:
		return integerOf[uint32](name, arg)
	}
	return integerOf[uint64](name, arg)
}

func integerOf[T int32 | int64 | uint32 | uint64](name string, arg device.Arg) (n T, err error) {
	var fits bool
	switch v := reflect.ValueOf(arg); {
	case v.CanInt():
		n = T(v.Int())
		fits = int64(n) == v.Int() && n < 0 == (v.Int() < 0)
	case v.CanUint():
		n = T(v.Uint())
		fits = uint64(n) == v.Uint() && n >= 0
	default:
		return 0, bad.Argument("%s must be an integer, not %T", name, arg)
	}
	if !fits {
		return 0, bad.Argument("%s is %v, which does not fit in %T", name, arg, n)
	}
	return n, nil
}
