package fuse

import (
	"errors"
	"strings"
	"sync"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Exp returns e to the power of each element of a, without waiting for the device. As with the functions
// of package linalg, the caller frees the result, and a failed call returns a matrix that carries its error.
//
// This and the other ready-made functions are maps of one step, with the accuracy and the special cases that
// [builder.Value.Exp] and the like state. For several steps, or to work in place, a [Map] of your own is faster.
func Exp[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Exp", a, ofElement(builder.Value.Exp))
}

// Log is [Exp] for the natural logarithm, which is NaN for a negative real number.
func Log[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Log", a, ofElement(builder.Value.Log))
}

// Sqrt is [Exp] for the square root, which is NaN for a negative real number.
func Sqrt[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Sqrt", a, ofElement(builder.Value.Sqrt))
}

// Sin is [Exp] for the sine, in radians.
func Sin[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Sin", a, ofElement(builder.Value.Sin))
}

// Cos is [Exp] for the cosine, in radians.
func Cos[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Cos", a, ofElement(builder.Value.Cos))
}

// Tanh is [Exp] for the hyperbolic tangent.
func Tanh[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Tanh", a, ofElement(builder.Value.Tanh))
}

// Floor is [Exp] for the greatest whole number that is not above the element.
func Floor[T blas.Float](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Floor", a, ofElement(builder.Value.Floor))
}

// Round is [Exp] for the nearest whole number. A half goes away from zero.
func Round[T blas.Float](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Round", a, ofElement(builder.Value.Round))
}

// Pow is [Exp] for each element to the power of exponent.
func Pow[T blas.Number](s *device.Stream, a device.Matrix[T], exponent T) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Pow", a, func(e *Element, x builder.Value) builder.Value { return x.Pow(e.Scalar("exponent", x.Type())) }, exponent)
}

// Abs is [Exp] for the magnitude. A complex result has imaginary parts of 0: [AbsOf] returns a real one.
func Abs[T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[T], error) {
	return apply[T](s, "fuse.Abs", a, ofElement(builder.Value.Abs))
}

// AbsOf is [Abs] with a real result. R has the precision of a.
func AbsOf[R blas.Float, T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[R], error) {
	return apply[R](s, "fuse.AbsOf", a, ofElement(builder.Value.Abs))
}

// AngleOf is [AbsOf] for the angle from the positive real axis, from -π to π.
func AngleOf[R blas.Float, T blas.Number](s *device.Stream, a device.Matrix[T]) (device.Matrix[R], error) {
	return apply[R](s, "fuse.AngleOf", a, ofElement(func(z builder.Value) builder.Value { return z.Imag().Atan2(z.Real()) }))
}

// step computes a ready-made function of x. It may declare scalars.
type step func(e *Element, x builder.Value) builder.Value

func ofElement(f func(builder.Value) builder.Value) step {
	return func(_ *Element, x builder.Value) builder.Value { return f(x) }
}

type readyKey struct {
	name string
	of   ptx.Type
}

var readyMaps sync.Map // readyKey → *Map

// apply allocates a result, and runs the map of the named function, which it makes at the first call for each type.
func apply[R, T blas.Number](s *device.Stream, name string, a device.Matrix[T], f step, scalars ...device.Arg) (device.Matrix[R], error) {
	from, to := device.TypeOf[T](), device.TypeOf[R]()
	_, err := check.Operands(s, check.In("a", a))
	if err == nil && from != to {
		err = check.PartsOf[R, T]("the result")
	}
	if err != nil {
		return check.Failed[R](name, err)
	}
	m, ok := readyMaps.Load(readyKey{name, from})
	if !ok {
		m, _ = readyMaps.LoadOrStore(readyKey{name, from}, NewMap(strings.ReplaceAll(name, ".", "_"), func(e *Element) { e.Out("dst", f(e, e.In("a", from)).Convert(to)) }))
	}
	dst, err := device.New[R](s, a.Batch(), a.Rows(), a.Cols())
	if err == nil {
		err = m.(*Map).run(s, append(append([]device.Arg{a}, scalars...), dst))
	}
	if err != nil {
		return check.Failed[R](name, errors.Join(err, dst.Free()))
	}
	return dst, nil
}
