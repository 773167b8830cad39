package main

import (
	"fmt"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// trsmCase is a batch of lower, non-unit systems of order n, solved from the left.
type trsmCase struct{ batch, n, cols int }

func trsmRows() (rows []row) {
	for _, c := range []trsmCase{
		{1, 4096, 16}, {1, 16384, 64}, {1, 4096, 4096}, {1, 1024, 1024},
		{1, 32, 8192}, {1, 128, 8192}, {1, 512, 8192},
		{100_000, 8, 8}, {20_000, 32, 32}, {5000, 64, 64}, {500, 256, 256},
	} {
		shape, peer := fmt.Sprintf("%dx%d", c.n, c.cols), "cublas trsm"
		if c.batch > 1 {
			shape, peer = fmt.Sprintf("%dx%s", c.batch, shape), "cublas trsmBatched"
		}
		rows = append(rows, both("trsm", shape, peer, benchTrsm[float32](c), benchTrsm[float64](c))...)
		rows = append(rows, bothComplex("trsm", shape, peer, benchTrsm[complex64](c), benchTrsm[complex128](c))...)
	}
	return rows
}

func benchTrsm[T blas.Number](c trsmCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, rhs := b.Stream, matrix[T](b, c.batch, c.n, c.cols)
		b.Do(func() error { return randomize(s, rhs, 3, 0, 1) })
		sideOf := func(a, x device.Matrix[T], call func() error) side {
			randomTriangle(b, a)
			return side{func() error { return randomize(s, x, 3, 0, 1) }, call, func() (float64, error) {
				return residual(s, triangle(blas.Lower, blas.NonUnit), a, someColumns(x), someColumns(rhs))
			}}
		}
		a, x := matrix[T](b, c.batch, c.n, c.n), matrix[T](b, c.batch, c.n, c.cols)
		theirA, theirX := columnMajor[T](b, c.batch, c.n, c.n), columnMajor[T](b, c.batch, c.n, c.cols)
		return b.compare(sideOf(theirA, theirX, cublasTrsm(b, theirA, theirX)), sideOf(a, x, func() error {
			return blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, 1, a, x)
		}))
	}
}

func cublasTrsm[T blas.Number](b *bench, a, x device.Matrix[T]) func() error {
	const left = 0
	handle, one := b.handle(cublas), T(1)
	name, aArg, xArg := typed[T]("cublas?trsm_v2"), a.Address(), x.Address()
	if x.Batch() > 1 {
		name, aArg, xArg = typed[T]("cublas?trsmBatched"), memberPointers(b, a), memberPointers(b, x)
	}
	n := uintptr(x.Rows())
	return func() error { // only the batched function reads the last argument
		return cublas.call(name, handle, left, fillLower, opN, diagNonUnit, n, uintptr(x.Cols()),
			uintptr(unsafe.Pointer(&one)), aArg, n, xArg, n, uintptr(x.Batch()))
	}
}

// someColumns views up to 128 of m's columns, evenly spread, since checking thousands takes long.
func someColumns[T blas.Number](m device.Matrix[T]) device.Matrix[T] {
	return everyNthColumn(m, m.Cols()/64|1)
}
