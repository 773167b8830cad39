package main

import (
	"cmp"
	"strconv"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
)

func luRows() (rows []row) {
	for _, n := range []int{256, 1024, 4096, 8192, 16384} {
		rows = append(rows, both("getrf", strconv.Itoa(n), "cusolver getrf", benchGetrf[float32](n), benchGetrf[float64](n))...)
	}
	for _, n := range []int{1024, 4096} {
		rows = append(rows, both("inverse", strconv.Itoa(n), "cusolver getrf+getrs", benchLargeInverse[float32](n), benchLargeInverse[float64](n))...)
	}
	for _, n := range []int{1024, 4096, 8192, 2049} { // the last is an awkward one
		rows = append(rows, bothComplex("getrf", strconv.Itoa(n), "cusolver getrf", benchGetrf[complex64](n), benchGetrf[complex128](n))...)
	}
	return append(rows, bothComplex("inverse", "1024", "cusolver getrf+getrs", benchLargeInverse[complex64](1024), benchLargeInverse[complex128](1024))...)
}

// largeLU is one random n×n matrix, and room for each side's factors of it.
type largeLU[T blas.Number] struct {
	*bench
	n                     int
	a, ours, theirs, work device.Matrix[T]
	piv, info             device.Matrix[int32]
}

func newLargeLU[T blas.Number](b *bench, n int) largeLU[T] {
	p := largeLU[T]{
		bench: b, n: n, a: matrix[T](b, n, n), ours: matrix[T](b, n, n), theirs: columnMajor[T](b, 1, n, n),
		piv: matrix[int32](b, n), info: matrix[int32](b, 1),
	}
	b.Do(func() error { return randomize(b.Stream, p.a, 1, 0, 1) })
	var elements int32
	handle := b.handle(cusolver)
	b.Do(func() error {
		return cusolver.call(typed[T]("cusolverDn?getrf_bufferSize"), handle, uintptr(n), uintptr(n), p.theirs.Address(), uintptr(n), uintptr(unsafe.Pointer(&elements)))
	})
	p.work = matrix[T](b, int(elements))
	return p
}

func (p largeLU[T]) restore(m device.Matrix[T]) func() error {
	return func() error { return blas.Copy(p.Stream, p.a, m) }
}

func (p largeLU[T]) peerGetrf() error {
	n := uintptr(p.n)
	return cusolver.call(typed[T]("cusolverDn?getrf"), p.handle(cusolver), n, n, p.theirs.Address(), n, p.work.Address(), p.piv.Address(), p.info.Address())
}

// peerGetrs solves for a column-major x.
func (p largeLU[T]) peerGetrs(x device.Matrix[T]) error {
	n := uintptr(p.n)
	return cusolver.call(typed[T]("cusolverDn?getrs"), p.handle(cusolver), opN, n, uintptr(x.Cols()),
		p.theirs.Address(), n, p.piv.Address(), x.Address(), n, p.info.Address())
}

// solveError is the residual of A·X = B, divided by n as in LAPACK's tests of LU.
func (p largeLU[T]) solveError(x, b device.Matrix[T]) (float64, error) {
	ratio, err := residual(p.Stream, part{-p.n, p.n, false}, p.a, x, b)
	return ratio / float64(p.n), err
}

// benchGetrf judges each side's factors by a system that it solves with them.
func benchGetrf[T blas.Number](n int) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, p, rhs, x := b.Stream, newLargeLU[T](b, n), matrix[T](b, n), matrix[T](b, n)
		checkWith := func(solve func(x device.Matrix[T]) error) func() (float64, error) {
			return func() (float64, error) {
				if err := cmp.Or(randomize(s, rhs, 2, 0, 1), randomize(s, x, 2, 0, 1), solve(x)); err != nil {
					return 0, err
				}
				return p.solveError(x, rhs)
			}
		}
		return b.compare(
			side{p.restore(p.theirs), p.peerGetrf, checkWith(p.peerGetrs)},
			side{p.restore(p.ours), func() error { return lapack.Getrf(s, p.ours, p.piv, p.info) },
				checkWith(func(x device.Matrix[T]) error { return lapack.Getrs(s, blas.NoTrans, p.ours, p.piv, x) })})
	}
}

// benchLargeInverse gives the peer its identity before the clock starts, and checks a sample of the columns.
func benchLargeInverse[T blas.Number](n int) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, p := b.Stream, newLargeLU[T](b, n)
		identity, ours, theirs := matrix[T](b, n, n), matrix[T](b, n, n), columnMajor[T](b, 1, n, n)
		b.Do(func() error { return blas.Identity(s, identity) })
		check := func(inverse device.Matrix[T]) func() (float64, error) {
			const spacing = 127
			return func() (float64, error) {
				return p.solveError(everyNthColumn(inverse, spacing), everyNthColumn(identity, spacing))
			}
		}
		return b.compare(
			side{
				func() error { return cmp.Or(p.restore(p.theirs)(), blas.Identity(s, theirs)) },
				func() error { return cmp.Or(p.peerGetrf(), p.peerGetrs(theirs)) },
				check(theirs),
			},
			side{
				p.restore(p.ours),
				func() error {
					return cmp.Or(lapack.Getrf(s, p.ours, p.piv, p.info), lapack.Getri(s, p.ours, p.piv, ours))
				},
				check(ours),
			})
	}
}
