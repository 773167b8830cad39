package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
)

// FillUniform draws the elements of dst evenly from [0, 1), by the generator Philox4x32-10.
// So it draws each part of a complex element.
//
// An element depends only on the seed and on its row-major position in the batch,
// so every view and every device gets the same bits, and so does each replay of
// a graph. Different seeds give independent numbers.
func FillUniform[T Number](s *device.Stream, seed uint64, dst device.Matrix[T]) error {
	return check.Named("blas.FillUniform", overwrite(s, elementwise.Uniform, "dst", dst, scalarTerm("seed", seed), positionTerm(dst)))
}

// FillNormal is [FillUniform] for the standard normal distribution. The two are independent for one seed too.
// The parts of a complex element are independent and have variance 1/2 each.
func FillNormal[T Number](s *device.Stream, seed uint64, dst device.Matrix[T]) error {
	return check.Named("blas.FillNormal", overwrite(s, elementwise.Normal, "dst", dst, scalarTerm("seed", seed), positionTerm(dst)))
}

// positionTerm numbers the elements of m in row-major order.
func positionTerm[T Number](m device.Matrix[T]) term {
	return term{walk: elementwise.Walk{Strides: [3]int{m.Rows() * m.Cols(), m.Cols(), 1}}, walks: true}
}
