package main

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// tinyCase is a batch of products C = A·B that memory bounds. The op's ending says how it
// differs from that: by a factor that all members share, or by a transposed A, padded rows and beta = 1.
type tinyCase gemmCase

func tinyGemmRows() (rows []row) {
	const million = 1000000
	for _, c := range []tinyCase{
		{"gemm", million, 3, 3, 3}, {"gemm", million, 6, 6, 6}, {"gemm", million, 12, 12, 12},
		{"gemm-shared-a", million, 6, 6, 6}, {"gemm-shared-b", million, 6, 6, 6}, {"gemm-strided", 999983, 5, 13, 7},
		{"gemm", 1, 10 * million, 3, 3}, {"gemv", million, 6, 1, 6}, {"gemv-shared-a", million, 12, 1, 12},
	} {
		rows = append(rows, both(c.op, gemmCase(c).shape(), "traffic", benchTinyGemm[float32](c), benchTinyGemm[float64](c))...)
	}
	c := tinyCase{"gemm", million, 6, 6, 6}
	return append(rows, bothComplex(c.op, gemmCase(c).shape(), "traffic", benchTinyGemm[complex64](c), benchTinyGemm[complex128](c))...)
}

func benchTinyGemm[T blas.Number](g tinyCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, beta := b.Stream, T(0)
		operand := func(batch, rows, cols int) device.Matrix[T] { return matrix[T](b, batch, rows, cols) }
		left, right, c := operand(g.batch, g.m, g.k), operand(g.batch, g.k, g.n), operand(g.batch, g.m, g.n)
		switch g.op {
		case "gemm-shared-a", "gemv-shared-a":
			left = left.Member(0)
		case "gemm-shared-b":
			right = right.Member(0)
		case "gemm-strided":
			left, right, beta = operand(g.batch, g.k, g.m).T(), operand(g.batch, g.k, g.n+1).Slice(0, g.k, 0, g.n), 1
		}
		b.Do(func() error { return cmp.Or(randomize(s, left, 1, 0, 1), randomize(s, right, 2, 0, 1)) })
		ours := side{
			call: func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, left, right, beta, c) },
			check: func() (float64, error) { // of members or rows spread over all of C
				a, x, y := everyNthMember(left, 997), everyNthMember(right, 997), everyNthMember(c, 997)
				step := max(1, g.m/1024) | 1
				return residual(s, wholeMatrix, everyNthRow(a, step), x, everyNthRow(y, step))
			},
		}
		if g.n == 1 {
			ours.call = func() error { return blas.Gemv(s, blas.NoTrans, 1, left, right, beta, c) }
		}
		elements := left.Len() + right.Len() + c.Len()
		if beta != 0 {
			ours.prepare, elements = func() error { return randomize(s, c, 3, 0, 0) }, elements+c.Len()
		}
		return b.compare(traffic(b, elements*device.TypeOf[T]().Size()), ours)
	}
}

func everyNthMember[T blas.Number](m device.Matrix[T], n int) device.Matrix[T] {
	batch, row, col := m.Strides()
	return m.Strided(0, [3]int{(m.Batch()-1)/n + 1, m.Rows(), m.Cols()}, [3]int{n * batch, row, col})
}
