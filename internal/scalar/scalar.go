// Package scalar converts numbers on the host between real and complex types, which Go does not do for a type parameter.
package scalar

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
