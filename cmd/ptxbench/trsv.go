package main

import (
	"math"
	"strconv"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// trsvCase is one of TRSV's variants at one size.
type trsvCase struct {
	n     int
	uplo  blas.Uplo
	trans blas.Transpose
	diag  blas.Diag
}

func (c trsvCase) op() string {
	op := map[blas.Transpose]string{blas.NoTrans: "trsv-n", blas.Trans: "trsv-t"}[c.trans]
	if c.uplo == blas.Upper {
		op += "-upper"
	}
	if c.diag == blas.Unit {
		op += "-unit"
	}
	return op
}

func trsvRows() (rows []row) {
	for _, diag := range []blas.Diag{blas.NonUnit, blas.Unit} {
		for _, uplo := range []blas.Uplo{blas.Lower, blas.Upper} {
			for _, n := range []int{256, 1024, 4096, 16384, 32768} {
				for _, trans := range []blas.Transpose{blas.NoTrans, blas.Trans} {
					c := trsvCase{n, uplo, trans, diag}
					rows = append(rows, both(c.op(), strconv.Itoa(n), "cublas trsv", benchTrsv[float32](c), benchTrsv[float64](c))...)
					if uplo == blas.Lower && diag == blas.NonUnit && n <= 16384 {
						rows = append(rows, bothComplex(c.op(), strconv.Itoa(n), "cublas trsv", benchTrsv[complex64](c), benchTrsv[complex128](c))...)
					}
				}
			}
		}
	}
	return rows
}

// randomTriangle fills a so that solutions neither overflow nor vanish at any size.
func randomTriangle[T blas.Number](b *bench, a device.Matrix[T]) {
	b.Do(func() error { return randomize(b.Stream, a, 1, 0, 1/math.Sqrt(float64(a.Rows()))) })
	b.Do(func() error { return randomize(b.Stream, a.Diag(0), 2, 1.5, 0.5) })
}

func benchTrsv[T blas.Number](c trsvCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, n := b.Stream, c.n
		ours, theirs, rhs, x := matrix[T](b, n, n), columnMajor[T](b, 1, n, n), matrix[T](b, n), matrix[T](b, n)
		randomTriangle(b, ours)
		randomTriangle(b, theirs)
		b.Do(func() error { return randomize(s, rhs, 3, 0, 1) })

		var fill, op, diag uintptr = fillLower, opN, diagNonUnit
		operator, used := ours, triangle(c.uplo, c.diag)
		if c.uplo == blas.Upper {
			fill = fillUpper
		}
		if c.trans == blas.Trans {
			op, operator, used = opT, ours.T(), used.transposed()
		}
		if c.diag == blas.Unit {
			diag = diagUnit
		}
		handle, name := b.handle(cublas), typed[T]("cublas?trsv_v2")
		prepare := func() error { return randomize(s, x, 3, 0, 1) }
		check := func() (float64, error) { return residual(s, used, operator, x, rhs) }
		return b.compare(
			side{prepare, func() error {
				return cublas.call(name, handle, fill, op, diag, uintptr(n), theirs.Address(), uintptr(n), x.Address(), 1)
			}, check},
			side{prepare, func() error { return blas.Trsv(s, c.uplo, c.trans, c.diag, ours, x) }, check})
	}
}
