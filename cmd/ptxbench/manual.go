package main

import (
	"cmp"
	"math"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/manual"
)

// manualRows time the kernels that docs/kernels.md shows.
func manualRows() []row {
	return append([]row{
		comparison("tile-matmul", "f64", "4096x4096x4096", "blas.Gemm", benchManualMatMul(4096, 4096, 4096, false)),
		comparison("tile-matmul-t", "f64", "4095x4095x511", "blas.Gemm", benchManualMatMul(4095, 4095, 511, true)),
	}, slices.Concat(
		both("tile-softmax", "65536x1024", "traffic", benchManualSoftmax[float32](65536, 1024), benchManualSoftmax[float64](65536, 1024)),
		both("tile-softmax", "199999x333", "traffic", benchManualSoftmax[float32](199999, 333), benchManualSoftmax[float64](199999, 333)),
	)...)
}

func benchManualMatMul(m, n, k int, transposed bool) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s := b.Stream
		left, right, c := matrix[float64](b, 1, m, k), matrix[float64](b, 1, k, n), matrix[float64](b, 1, m, n)
		if transposed {
			left = left.Reshape(k, m).T()
		}
		b.Do(func() error { return cmp.Or(randomize(s, left, 1, 0, 1), randomize(s, right, 2, 0, 1)) })
		prepare := func() error { return randomize(s, c, 3, 0, 1) }
		check := func() (float64, error) { // of rows spread over all of C
			step := max(1, m/64) | 1
			return residual(s, wholeMatrix, everyNthRow(left, step), right, everyNthRow(c, step))
		}
		matMul := manual.MatMul(s.Device().Info().Class())
		return b.compare(
			side{prepare, func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, left, right, 0, c) }, check},
			side{prepare, func() error { return manual.Multiply(s, matMul, left, right, c) }, check})
	}
}

func benchManualSoftmax[T float32 | float64](rows, cols int) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, t := b.Stream, device.TypeOf[T]()
		x, y := matrix[T](b, 1, rows, cols), matrix[T](b, 1, rows, cols)
		b.Do(func() error { return randomize(s, x, 1, 0, 1) })
		softmax := manual.Softmax(s.Device().Info().Class(), t, cols)
		return b.compare(traffic(b, 2*x.Len()*t.Size()), side{
			call: func() error { return manual.Normalize(s, softmax, x, y) },
			check: func() (worst float64, _ error) { // of the last row
				in, inErr := device.Download(s, x.Slice(rows-1, rows, 0, cols))
				out, err := device.Download(s, y.Slice(rows-1, rows, 0, cols))
				if err := cmp.Or(inErr, err); err != nil {
					return 0, err
				}
				sum := 0.0
				for _, v := range in {
					sum += math.Exp(float64(v))
				}
				for j, v := range in {
					worst = max(worst, math.Abs(float64(out[j])*sum/math.Exp(float64(v))-1)/t.Epsilon())
				}
				return worst, nil
			},
		})
	}
}
