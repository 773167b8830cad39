package main

import (
	"fmt"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// trmmRows multiply by lower, non-unit triangles from the left.
func trmmRows() (rows []row) {
	for i, c := range []trsmCase{{1, 4096, 4096}, {100_000, 8, 8}, {1, 2047, 511}, {1, 4096, 16}, {1, 64, 100_000}, {5000, 64, 64}, {500, 256, 256}} {
		shape, peer := fmt.Sprintf("%dx%d", c.n, c.cols), "cublas trmm"
		if c.batch > 1 { // cuBLAS has no batched form
			shape, peer = fmt.Sprintf("%dx%s", c.batch, shape), "cublas gemmStridedBatched"
		}
		rows = append(rows, both("trmm", shape, peer, benchTrmm[float32](c), benchTrmm[float64](c))...)
		if i < 2 {
			rows = append(rows, bothComplex("trmm", shape, peer, benchTrmm[complex64](c), benchTrmm[complex128](c))...)
		}
	}
	return rows
}

// benchTrmm lets the peer write its product to another matrix, which is its faster way.
func benchTrmm[T blas.Number](c trsmCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s := b.Stream
		a, before, x := matrix[T](b, c.batch, c.n, c.n), matrix[T](b, c.batch, c.n, c.cols), matrix[T](b, c.batch, c.n, c.cols)
		b.Do(func() error { return randomize(s, a, 1, 0, 1) })
		b.Do(func() error { return randomize(s, before, 2, 0, 1) })
		checkOf := func(of part) func() (float64, error) {
			return func() (float64, error) { return residual(s, of, a, someColumns(before), someColumns(x)) }
		}
		handle, lower := b.handle(cublas), checkOf(triangle(blas.Lower, blas.NonUnit))
		peer := side{call: func() error { return cublasTrmm(handle, a, before, x) }, check: lower}
		if c.batch > 1 {
			peer = side{func() error { return blas.Fill(s, 0, x) }, func() error { return cublasGemm(handle, a, before, x) }, checkOf(wholeMatrix)}
		}
		return b.compare(peer, side{func() error { return blas.Copy(s, before, x) }, func() error {
			return blas.Trmm(s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, a, x)
		}, lower})
	}
}

// cublasTrmm sets C = A·B, which to cuBLAS is Cᵀ = Bᵀ·Aᵀ with an upper triangle.
func cublasTrmm[T blas.Number](handle uintptr, a, b, c device.Matrix[T]) error {
	const right = 1
	one, n, cols := &[]T{1}[0], uintptr(b.Rows()), uintptr(b.Cols())
	return cublas.call(typed[T]("cublas?trmm_v2"), handle, right, fillUpper, opN, diagNonUnit, cols, n,
		uintptr(unsafe.Pointer(one)), a.Address(), n, b.Address(), cols, c.Address(), cols)
}

func setUpTrmm[T blas.Number](b *bench, c shape) side {
	a, x := input[T](b, c, c.m, c.m), operand[T](b, c, c.m, c.n)
	return side{prepare: drawing(b, x), call: func() error {
		return blas.Trmm(b.Stream, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, a, x)
	}}
}
