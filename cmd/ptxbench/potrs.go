package main

import (
	"cmp"
	"fmt"
	"math"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
)

// potrsRows time what follows Potrf. cuSOLVER solves a batch for one column only, and inverts no batch.
func potrsRows() (rows []row) {
	for _, c := range []shape{
		{batch: 1000000, m: 4, n: 1}, {batch: 100000, m: 16, n: 1}, {batch: 100000, m: 32, n: 1}, {batch: 1, m: 4096, n: 1}, {batch: 1, m: 4096, n: 512},
		{batch: 100000, m: 17, n: 1}, {batch: 10000, m: 33, n: 1}, // awkward ones
	} {
		name, suffix := fmt.Sprintf("%dx%d", c.m, c.n), ""
		if c.batch > 1 {
			name, suffix = fmt.Sprintf("%dx%dx%d", c.batch, c.m, c.m), "Batched"
		}
		rows = append(rows, both("potrs", name, "cusolver potrs"+suffix, benchPotrs[float32](c, false), benchPotrs[float64](c, false))...)
		rows = append(rows, both("posv", name, "cusolver potrf+potrs"+suffix, benchPotrs[float32](c, true), benchPotrs[float64](c, true))...)
	}
	for _, n := range []int{256, 1025, 4096} {
		rows = append(rows, both("potri", fmt.Sprint(n), "cusolver potri", benchPotri[float32](n), benchPotri[float64](n))...)
	}
	return rows
}

// randomDefinite returns a batch of whole symmetric matrices, and what Potrf makes of their lower triangles.
func randomDefinite[T blas.Float](b *bench, batch, n int) (a, l device.Matrix[T]) {
	s := b.Stream
	a, l = matrix[T](b, batch, n, n), matrix[T](b, batch, n, n)
	b.Do(func() error { // the diagonal is beyond the spectrum of the rest
		return cmp.Or(randomize(s, l, 1, 0, 0.5/math.Sqrt(float64(n))), blas.Add(s, l, l.T(), a), randomize(s, a.Diag(0), 2, 4, 0.5),
			blas.Copy(s, a, l), lapack.Potrf(s, blas.Lower, l, device.Matrix[int32]{}))
	})
	return a, l
}

// benchPotrs times the solve, and with factors the factorization before it too. Each side has its own layout.
func benchPotrs[T blas.Float](c shape, factors bool) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s := b.Stream
		a, given := randomDefinite[T](b, c.batch, c.m)
		if factors {
			given = a
		}
		rhs, ours, info := input[T](b, c, c.m, c.n), matrix[T](b, c.batch, c.m, c.m), matrix[int32](b, c.batch)
		x, theirX := matrix[T](b, c.batch, c.m, c.n), matrix[T](b, c.batch, c.n, c.m).T()
		solving := func(m, x device.Matrix[T], run func() error) side {
			return side{func() error { return cmp.Or(blas.Copy(s, given, m), blas.Copy(s, rhs, x)) }, run, func() (float64, error) {
				ratio, err := residual(s, wholeMatrix, a, x, rhs)
				return ratio / math.Sqrt(float64(c.m)), err
			}}
		}
		solve := peerPotrs(b, ours.T(), theirX, info)
		if !factors {
			return b.compare(solving(ours.T(), theirX, solve), solving(ours, x, func() error { return lapack.Potrs(s, blas.Lower, ours, x) }))
		}
		factor := peerPotrf(b, fillLower, ours.T(), info)
		return b.compare(solving(ours.T(), theirX, func() error { return cmp.Or(factor(), solve()) }),
			solving(ours, x, func() error { return lapack.Posv(s, blas.Lower, ours, x, info) }))
	}
}

// peerPotrs prepares cuSOLVER's solve with the lower triangles of a column-major batch.
func peerPotrs[T blas.Float](b *bench, l, x device.Matrix[T], info device.Matrix[int32]) func() error {
	handle, n, cols := b.handle(cusolver), uintptr(x.Rows()), uintptr(x.Cols())
	if x.Batch() == 1 {
		return func() error {
			return cusolver.call(typed[T]("cusolverDn?potrs"), handle, fillLower, n, cols, l.Address(), n, x.Address(), n, info.Address())
		}
	}
	factors, solutions := memberPointers(b, l), memberPointers(b, x)
	return func() error {
		return cusolver.call(typed[T]("cusolverDn?potrsBatched"), handle, fillLower, n, cols, factors, n, solutions, n, info.Address(), uintptr(x.Batch()))
	}
}

// benchPotri checks the first column and the last row, which the lower triangle has whole.
func benchPotri[T blas.Float](n int) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, handle, order := b.Stream, b.handle(cusolver), uintptr(n)
		a, l := randomDefinite[T](b, 1, n)
		ours, identity, info := matrix[T](b, n, n), matrix[T](b, n, n), matrix[int32](b, 1)
		var elements int32
		b.Do(func() error {
			return cmp.Or(blas.Identity(s, identity),
				cusolver.call(typed[T]("cusolverDn?potri_bufferSize"), handle, fillLower, order, ours.Address(), order, uintptr(unsafe.Pointer(&elements))))
		})
		work := matrix[T](b, max(1, int(elements)))
		inverting := func(m device.Matrix[T], run func() error) side {
			return side{func() error { return blas.Copy(s, l, m) }, run, func() (float64, error) {
				first, errFirst := residual(s, wholeMatrix, a, m.Col(0), identity.Col(0))
				last, errLast := residual(s, wholeMatrix, a, m.T().Col(n-1), identity.Col(n-1))
				return max(first, last) / math.Sqrt(float64(n)), cmp.Or(errFirst, errLast)
			}}
		}
		return b.compare(inverting(ours.T(), func() error {
			return cusolver.call(typed[T]("cusolverDn?potri"), handle, fillLower, order, ours.Address(), order, work.Address(), uintptr(elements), info.Address())
		}), inverting(ours, func() error { return lapack.Potri(s, blas.Lower, ours) }))
	}
}
