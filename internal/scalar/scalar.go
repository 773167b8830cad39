// Package scalar converts numbers on the host between real and complex types, which Go does not do for a type parameter.
package scalar

import (
	"math/cmplx"
	"reflect"

	"github.com/ptxla/ptxla/internal/bad"
)

// Number is a real or complex element type that the library computes in.
type Number interface {
	float32 | float64 | complex64 | complex128
}

// From rounds z to T. A real T drops the imaginary part.
func From[T Number](z complex128) (rounded T) {
	switch to := any(&rounded).(type) {
	case *float32:
		*to = float32(real(z))
	case *float64:
		*to = real(z)
	case *complex64:
		*to = complex64(z)
	case *complex128:
		*to = z
	}
	return rounded
}

// Wide returns the value of x as a complex128.
func Wide[T Number](x T) complex128 {
	switch x := any(x).(type) {
	case float32:
		return complex(float64(x), 0)
	case float64:
		return complex(x, 0)
	case complex64:
		return complex128(x)
	}
	return any(x).(complex128)
}

// Fit rounds any Go number to T. It refuses one that would overflow, or lose an imaginary part.
func Fit[T Number](name string, number any) (rounded T, err error) {
	var z complex128
	switch v := reflect.ValueOf(number); {
	case v.CanFloat():
		z = complex(v.Float(), 0)
	case v.CanComplex():
		z = v.Complex()
	case v.CanInt():
		z = complex(float64(v.Int()), 0)
	case v.CanUint():
		z = complex(float64(v.Uint()), 0)
	default:
		return 0, bad.Argument("%s must be a number, not %T", name, number)
	}
	rounded = From[T](z)
	switch t := reflect.TypeFor[T](); {
	case imag(z) != 0 && (t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64):
		return 0, bad.Argument("%s is %v, whose imaginary part does not fit in %v", name, z, t)
	case cmplx.IsInf(Wide(rounded)) && !cmplx.IsInf(z):
		return 0, bad.Argument("%s is %v, which is too large for %v", name, number, t)
	}
	return rounded, nil
}
