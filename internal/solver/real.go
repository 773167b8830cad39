package solver

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/lapack"
)

// Norms, logarithms and condition numbers are real. An [LU] has no type parameter for them, so they lie
// in the real parts of matrices of T, whose imaginary parts are not set until they reach the host.

// realRoutines are the routines with real results, on such matrices.
type realRoutines[T Number] interface {
	Parts(m device.Matrix[T]) device.Arg
	Norm(s *device.Stream, a, dst device.Matrix[T]) error
	Gecon(s *device.Stream, lu, norm, rcond device.Matrix[T]) error
	SlogDet(s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], sign, logAbs device.Matrix[T]) error
}

func reals[T Number]() realRoutines[T] {
	if device.TypeOf[T]().IsDouble() {
		return withParts[float64, T]{}
	}
	return withParts[float32, T]{}
}

// withParts are the [realRoutines] for a T whose parts are of type R.
type withParts[R blas.Float, T Number] struct{}

func (withParts[R, T]) Parts(m device.Matrix[T]) device.Arg { return device.Real[R](m) }

func (withParts[R, T]) Norm(s *device.Stream, a, dst device.Matrix[T]) error {
	return lapack.LangeOf(s, lapack.MaxColumnSum, a, device.Real[R](dst))
}

func (withParts[R, T]) Gecon(s *device.Stream, lu, norm, rcond device.Matrix[T]) error {
	return lapack.GeconOf(s, lapack.MaxColumnSum, lu, device.Real[R](norm), device.Real[R](rcond))
}

func (withParts[R, T]) SlogDet(s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], sign, logAbs device.Matrix[T]) error {
	return lapack.SlogDetOf(s, lu, piv, sign, device.Real[R](logAbs))
}

// optionalReal is [optional] for the real parts of m.
func optionalReal[T Number](m device.Matrix[T]) device.Arg {
	if launch.LeftOut(m) {
		return nil
	}
	return reals[T]().Parts(m)
}

func realPart[T Number](v T) float64 { return real(scalar.Wide(v)) }

// clearImaginary drops the imaginary parts of values, and returns them.
func clearImaginary[T Number](values []T) []T {
	if device.TypeOf[T]().IsComplex() {
		for i, v := range values {
			values[i] = scalar.From[T](complex(realPart(v), 0))
		}
	}
	return values
}
