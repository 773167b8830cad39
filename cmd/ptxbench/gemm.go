package main

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// gemmCase is the update C = A·B + C, with A m×k and B k×n.
type gemmCase struct {
	op             string
	batch, m, n, k int
}

func gemmRows() (rows []row) {
	for _, c := range []gemmCase{
		{"gemm", 1, 4096, 4096, 4096}, {"gemm", 1, 8192, 8192, 256},
		{"gemm", 1, 4095, 4095, 511}, {"gemm", 1, 4096, 4096, 128}, {"gemm", 1, 8192, 8192, 32},
		{"gemm", 1, 1024, 1024, 1024}, {"gemm", 1, 1024, 1024, 64}, {"gemm", 1, 256, 256, 256},
		{"gemm", 1, 16384, 16, 512}, {"gemm", 1, 32, 32, 262144}, {"gemm", 1, 128, 128, 65536},
		{"gemm", 500, 128, 128, 128}, {"gemm", 20000, 32, 32, 32}, {"gemm", 1000000, 4, 4, 4},
		{"gemv-n", 1, 8192, 1, 8192}, {"gemv-t", 1, 8192, 1, 8192},
	} {
		rows = append(rows, both(c.op, c.shape(), c.peer(), benchGemm[float32](c), benchGemm[float64](c))...)
	}
	for _, c := range []gemmCase{{"gemm", 1, 4096, 4096, 4096}, {"gemm", 1, 2047, 2047, 511}, {"gemm", 5000, 33, 33, 33}, {"gemv-n", 1, 8192, 1, 8192}} {
		rows = append(rows, bothComplex(c.op, c.shape(), c.peer(), benchGemm[complex64](c), benchGemm[complex128](c))...)
	}
	return append(rows, tinyGemmRows()...)
}

func (c gemmCase) peer() string {
	switch {
	case c.batch > 1:
		return "cublas gemmStridedBatched"
	case c.n == 1:
		return "cublas gemv"
	}
	return "cublas gemm"
}

func (c gemmCase) shape() string {
	shape := fmt.Sprintf("%dx%dx%d", c.m, c.n, c.k)
	if c.n == 1 {
		shape = fmt.Sprintf("%dx%d", c.m, c.k)
	}
	if c.batch > 1 {
		shape = fmt.Sprintf("%dx%s", c.batch, shape)
	}
	return shape
}

// benchGemm gives both sides the same matrices: to cuBLAS they are Cᵀ = Bᵀ·Aᵀ + Cᵀ, column-major.
func benchGemm[T blas.Number](g gemmCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s := b.Stream
		left, right, c := matrix[T](b, g.batch, g.m, g.k), matrix[T](b, g.batch, g.k, g.n), matrix[T](b, g.batch, g.m, g.n)
		if g.op == "gemv-t" {
			left = left.Reshape(g.k, g.m).T()
		}
		b.Do(func() error { return cmp.Or(randomize(s, left, 1, 0, 1), randomize(s, right, 2, 0, 1)) })
		handle := b.handle(cublas)
		prepare := func() error { return randomize(s, c, 3, 0, 0) }
		check := func() (float64, error) { // of rows spread over all of C
			step := max(1, g.m/64) | 1
			return residual(s, wholeMatrix, everyNthRow(left, step), right, everyNthRow(c, step))
		}
		return b.compare(
			side{prepare, func() error { return cublasGemm(handle, left, right, c) }, check},
			side{prepare, func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, left, right, 1, c) }, check})
	}
}

// cublasGemm adds A·B to C with the routine that suits the shapes.
func cublasGemm[T blas.Number](handle uintptr, a, b, c device.Matrix[T]) error {
	one, m, n, k := &[]T{1}[0], uintptr(c.Rows()), uintptr(c.Cols()), uintptr(a.Cols())
	switch {
	case c.Batch() > 1:
		return cublas.call(typed[T]("cublas?gemmStridedBatched"), handle, opN, opN, n, m, k, uintptr(unsafe.Pointer(one)),
			b.Address(), n, k*n, a.Address(), k, m*k, uintptr(unsafe.Pointer(one)), c.Address(), n, m*n, uintptr(c.Batch()))
	case n > 1:
		return cublas.call(typed[T]("cublas?gemm_v2"), handle, opN, opN, n, m, k, uintptr(unsafe.Pointer(one)),
			b.Address(), n, a.Address(), k, uintptr(unsafe.Pointer(one)), c.Address(), n)
	}
	op, rows, cols := uintptr(opN), m, k
	if a.IsPacked() {
		op, rows, cols = opT, k, m
	}
	return cublas.call(typed[T]("cublas?gemv_v2"), handle, op, rows, cols, uintptr(unsafe.Pointer(one)),
		a.Address(), rows, b.Address(), 1, uintptr(unsafe.Pointer(one)), c.Address(), 1)
}
