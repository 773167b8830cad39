package mtx

import (
	"cmp"
	"math"
)

// Value is the type of a matrix's entries.
type Value interface{ float64 | complex128 }

func isComplex[V Value]() bool {
	_, ok := any(V(0)).(complex128)
	return ok
}

// parts returns v's real and imaginary parts.
func parts[V Value](v V) (re, im float64) {
	if z, ok := any(v).(complex128); ok {
		return real(z), imag(z)
	}
	return any(v).(float64), 0
}

// fromParts is the inverse of parts. A real V drops im.
func fromParts[V Value](re, im float64) (v V) {
	switch p := any(&v).(type) {
	case *float64:
		*p = re
	case *complex128:
		*p = complex(re, im)
	}
	return v
}

func isPositiveZero[V Value](v V) bool {
	re, im := parts(v)
	return math.Float64bits(re)|math.Float64bits(im) == 0
}

// same is ==, but takes one NaN as equal to another.
func same[V Value](a, b V) bool {
	aRe, aIm := parts(a)
	bRe, bIm := parts(b)
	return cmp.Compare(aRe, bRe) == 0 && cmp.Compare(aIm, bIm) == 0
}
