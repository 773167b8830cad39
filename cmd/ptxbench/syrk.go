package main

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// syrkCase is the update C = A·Aᴴ + C of a lower triangle, with A n×k. Transposed, A is stored by columns.
type syrkCase struct {
	batch, n, k int
	transposed  bool
}

func (c syrkCase) labels(name string) (op, shape, peer string) {
	op, shape, peer = name, fmt.Sprintf("%dx%d", c.n, c.k), "cublas "+name
	if c.transposed {
		op += "-t"
	}
	if c.batch > 1 { // cuBLAS has no batched form
		shape, peer = fmt.Sprintf("%dx%s", c.batch, shape), "cublas gemmStridedBatched"
	}
	return op, shape, peer
}

func syrkRows() (rows []row) {
	for _, c := range []syrkCase{
		{1, 8192, 512, false}, {1, 512, 200_000, false}, {1, 512, 200_000, true}, {1, 4095, 511, true},
		{1_000_000, 6, 6, false}, {20_000, 32, 32, false}, {500, 128, 128, false},
	} {
		op, shape, peer := c.labels("syrk")
		rows = append(rows, both(op, shape, peer, benchHerk[float32](c), benchHerk[float64](c))...)
	}
	for _, c := range []syrkCase{{1, 4096, 512, false}, {1, 255, 100_000, true}, {100_000, 16, 16, true}} {
		op, shape, peer := c.labels("herk")
		rows = append(rows, bothComplex(op, shape, peer, benchHerk[complex64](c), benchHerk[complex128](c))...)
	}
	return rows
}

// benchHerk gives both sides the same matrices, which are their transposes to cuBLAS.
func benchHerk[T blas.Number](h syrkCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, trans := b.Stream, blas.NoTrans
		a, adjoint, c := matrix[T](b, h.batch, h.n, h.k), matrix[T](b, h.batch, h.k, h.n), matrix[T](b, h.batch, h.n, h.n)
		b.Do(func() error { return randomize(s, a, 1, 0, 1) })
		b.Do(func() error { return blas.Conj(s, a.T(), adjoint) })
		stored := a
		if h.transposed {
			stored, trans = adjoint, blas.ConjTrans
		}
		prepare := func() error { return blas.Fill(s, 0, c) }
		check := func() (float64, error) { return herkError(s, a, adjoint, c) }
		handle := b.handle(cublas)
		peer := func() error { return cublasHerk(handle, h, stored, c) }
		if h.batch > 1 {
			peer = func() error { return cublasGemm(handle, a, adjoint, c) }
		}
		return b.compare(side{prepare, peer, check}, side{prepare, func() error { return blas.Herk(s, blas.Lower, trans, 1, stored, 1, c) }, check})
	}
}

// herkError checks elements spread over the bottom left quarter, and the last row. The terms of an element
// on the diagonal are all positive, so its error is scaled as that of a plain sum grows, by the root of their number.
func herkError[T blas.Number](s *device.Stream, a, adjoint, c device.Matrix[T]) (float64, error) {
	n, k := a.Rows(), a.Cols()
	half, last, step := n/2, n-1, n/64|1
	quarter, quarterErr := residual(s, wholeMatrix, everyNthRow(a.Slice(half, n, 0, k), step),
		someColumns(adjoint.Slice(0, k, 0, half)), someColumns(everyNthRow(c.Slice(half, n, 0, half), step)))
	row, rowErr := residual(s, wholeMatrix, a.Row(last), adjoint.Slice(0, k, 0, last), c.Slice(last, n, 0, last))
	corner, cornerErr := residual(s, wholeMatrix, a.Row(last), adjoint.Col(last), c.Slice(last, n, last, n))
	return max(quarter, row, corner/math.Sqrt(float64(k))), cmp.Or(quarterErr, rowErr, cornerErr)
}

func cublasHerk[T blas.Number](handle uintptr, h syrkCase, a, c device.Matrix[T]) error {
	const opC = 2
	name, op := "cublas?syrk_v2", uintptr(opT)
	if device.TypeOf[T]().IsComplex() {
		name, op = "cublas?herk_v2", opC
	}
	if h.transposed {
		op = opN
	}
	one := &[]T{1}[0] // whose real part comes first
	return cublas.call(typed[T](name), handle, fillUpper, op, uintptr(h.n), uintptr(h.k),
		uintptr(unsafe.Pointer(one)), a.Address(), uintptr(a.Cols()), uintptr(unsafe.Pointer(one)), c.Address(), uintptr(h.n))
}

// setUpSyrk takes an m×n A.
func setUpSyrk[T blas.Number](b *bench, c shape) side {
	a, product := input[T](b, c, c.m, c.n), operand[T](b, c, c.m, c.m)
	return side{call: func() error { return blas.Syrk(b.Stream, blas.Lower, blas.NoTrans, 1, a, 0, product) }}
}
