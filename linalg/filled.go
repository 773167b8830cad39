package linalg

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// Full returns a matrix whose elements are all value. Its shape is given as to [device.New].
func Full[T blas.Number](s *device.Stream, value T, shape ...int) (device.Matrix[T], error) {
	return filled(s, "linalg.Full", shape, func(dst device.Matrix[T]) error { return blas.Fill(s, value, dst) })
}

// Rand returns a matrix drawn evenly from [0, 1), as [blas.FillUniform] draws it.
// Its shape is given as to [device.New].
func Rand[T blas.Number](s *device.Stream, seed uint64, shape ...int) (device.Matrix[T], error) {
	return filled(s, "linalg.Rand", shape, func(dst device.Matrix[T]) error { return blas.FillUniform(s, seed, dst) })
}

// Randn is [Rand] for the standard normal distribution.
func Randn[T blas.Number](s *device.Stream, seed uint64, shape ...int) (device.Matrix[T], error) {
	return filled(s, "linalg.Randn", shape, func(dst device.Matrix[T]) error { return blas.FillNormal(s, seed, dst) })
}

func filled[T blas.Number](s *device.Stream, name string, shape []int, fill func(dst device.Matrix[T]) error) (device.Matrix[T], error) {
	dst, err := device.New[T](s, shape...)
	if err == nil {
		err = fill(dst)
	}
	return named(name, dst, err)
}
