package device

import "github.com/ptxla/ptxla/internal/bad"

// Real returns a view of the real parts of m, which can be read and written like any other.
// R is float32 for complex64, and float64 for complex128. A real matrix is its own real part.
//
//	re := device.Real[float32](z)
func Real[R Elem, T Scalar](m Matrix[T]) Matrix[R] {
	re := Matrix[R]{layout: m.layout}
	switch t := TypeOf[T](); {
	case t.Real() != TypeOf[R]():
		return Matrix[R]{layout: m.invalid(bad.Argument("its parts are %v, not %v", t.Real(), TypeOf[R]())).layout}
	case t.IsComplex():
		re.offset *= 2
		for axis := range re.strides {
			re.strides[axis] *= 2
		}
	}
	return re
}

// Imag is [Real] for the imaginary parts, which only a complex matrix has.
func Imag[R Elem, T Scalar](m Matrix[T]) Matrix[R] {
	if !TypeOf[T]().IsComplex() {
		return Matrix[R]{layout: m.invalid(bad.Argument("it has no imaginary parts")).layout}
	}
	im := Real[R](m)
	im.offset++
	return im
}
