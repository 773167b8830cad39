package main

import (
	"cmp"
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/sparse"
)

// gridTriangle uploads the lower triangle of the Laplacian of a side×side grid. The caller frees it.
func gridTriangle[T blas.Number](b *bench, side int) (*sparse.CSR[T], error) {
	p := stencil(side, 2, true)
	values := slices.Repeat([]T{-1}, len(p.colIdx))
	for _, end := range p.rowPtr[1:] {
		values[end-1] = 4
	}
	return sparse.UploadCSR(b.Stream, side*side, side*side, p.rowPtr, p.colIdx, values)
}

// setUpSpMV multiplies the triangle of an m×m grid by n columns.
func setUpSpMV[T blas.Number](b *bench, c shape) side {
	var a *sparse.CSR[T]
	b.Do(func() (err error) {
		a, err = gridTriangle[T](b, c.m)
		b.Defer(a.Free)
		return err
	})
	x, y := input[T](b, c, c.m*c.m, c.n), operand[T](b, c, c.m*c.m, c.n)
	return side{call: func() error { return sparse.SpMV(b.Stream, sparse.NoTrans, 1, a, x, 0, y) }}
}

// setUpSptrsv analyses the triangle of an m×m grid, and solves for n columns.
func setUpSptrsv[T blas.Number](b *bench, c shape) side {
	var plan *sparse.Plan[T]
	b.Do(func() error {
		a, err := gridTriangle[T](b, c.m)
		if err == nil {
			plan, err = sparse.Analyze(b.Stream, sparse.Lower, sparse.NoTrans, sparse.NonUnit, a)
		}
		b.Defer(plan.Free)
		return cmp.Or(err, a.Free())
	})
	x := operand[T](b, c, c.m*c.m, c.n)
	return side{prepare: drawing(b, x), call: func() error { return plan.Solve(b.Stream, x) }}
}
