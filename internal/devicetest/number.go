package devicetest

import (
	"math/cmplx"

	"github.com/ptxla/ptxla/device"
)

// Go converts nothing between real and complex types, and its real and imag refuse
// type parameters. A test for four types does its arithmetic in complex128, by way of [As].

// Float is a real element type that the library computes in.
type Float interface{ float32 | float64 }

// Number is any element type that the library computes in.
type Number interface{ Float | device.Complex }

// As converts v as Go does, and also between real and complex. A real To drops the
// imaginary part, so As[T](0.5-2i) is a scalar that suits all four types.
func As[To, From device.Scalar](v From) To {
	switch v := any(v).(type) {
	case float32:
		return fromReal[To](v, 0)
	case float64:
		return fromReal[To](v, 0)
	case complex64:
		return fromReal[To](real(v), imag(v))
	case complex128:
		return fromReal[To](real(v), imag(v))
	case int32:
		return fromReal[To](v, 0)
	case int64:
		return fromReal[To](v, 0)
	case uint32:
		return fromReal[To](v, 0)
	}
	return fromReal[To](any(v).(uint64), 0)
}

func fromReal[To device.Scalar, From device.Elem](re, im From) (converted To) {
	switch to := any(&converted).(type) {
	case *float32:
		*to = float32(re)
	case *float64:
		*to = float64(re)
	case *complex64:
		*to = complex(float32(re), float32(im))
	case *complex128:
		*to = complex(float64(re), float64(im))
	case *int32:
		*to = int32(re)
	case *int64:
		*to = int64(re)
	case *uint32:
		*to = uint32(re)
	case *uint64:
		*to = uint64(re)
	}
	return converted
}

// fromParts calls part once for a real T, and twice for a complex one.
func fromParts[T device.Scalar](part func() float64) T {
	re, im := part(), 0.0
	if IsComplex[T]() {
		im = part()
	}
	return fromReal[T](re, im)
}

// Convert returns values in another type, such as float64 or complex128 for a reference.
func Convert[To, From device.Scalar](values []From) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = As[To](v)
	}
	return converted
}

// IsComplex reports whether T is complex.
func IsComplex[T device.Scalar]() bool { return device.TypeOf[T]().IsComplex() }

// Abs returns |v|.
func Abs[T device.Scalar](v T) float64 { return cmplx.Abs(As[complex128](v)) }

// Conj returns the complex conjugate of v.
func Conj[T Number](v T) T { return As[T](cmplx.Conj(As[complex128](v))) }
