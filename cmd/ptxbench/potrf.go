package main

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// potrfCase is a batch of row-major matrices, and the triangle that the library is given.
type potrfCase struct {
	batch, n int
	uplo     blas.Uplo
}

func (c potrfCase) labels() (op, shape, peer string) {
	if op = "potrf"; c.uplo == blas.Upper {
		op = "potrf-upper"
	}
	if c.batch == 1 {
		return op, strconv.Itoa(c.n), "cusolver potrf"
	}
	return op, fmt.Sprintf("%dx%dx%d", c.batch, c.n, c.n), "cusolver potrfBatched"
}

func potrfRows() (rows []row) {
	const lower, upper = blas.Lower, blas.Upper
	for _, c := range []potrfCase{
		{1, 256, lower}, {1, 1024, lower}, {1, 4096, lower}, {1, 8192, lower}, {1, 16384, lower},
		{1000000, 4, lower}, {100000, 8, lower}, {100000, 16, lower}, {100000, 32, lower},
		{1000000, 3, upper}, {100000, 17, lower}, {100000, 32, upper},
		{10000, 64, lower}, {2000, 128, lower}, {500, 256, lower},
		{1, 4097, lower}, {1, 8192, upper}, {10000, 33, lower}, {10000, 65, lower}, {8, 2000, lower}, // awkward ones
	} {
		op, shape, peer := c.labels()
		rows = append(rows, both(op, shape, peer, benchPotrf[float32](c), benchPotrf[float64](c))...)
	}
	for _, c := range []potrfCase{{1, 4096, lower}, {100000, 16, lower}, {10000, 64, lower}} {
		op, shape, peer := c.labels()
		rows = append(rows, bothComplex(op, shape, peer, benchPotrf[complex64](c), benchPotrf[complex128](c))...)
	}
	return rows
}

// lowerOf returns the view whose lower triangle is the given one of m.
func lowerOf[T blas.Number](m device.Matrix[T], uplo blas.Uplo) device.Matrix[T] {
	if uplo == blas.Upper {
		return m.T()
	}
	return m
}

// randomizeDefinite draws matrices whose diagonal is beyond the spectrum of the rest.
func randomizeDefinite[T blas.Number](s *device.Stream, a device.Matrix[T]) error {
	return cmp.Or(randomize(s, a, 1, 0, 1/math.Sqrt(float64(a.Rows()))), randomize(s, a.Diag(0), 2, 4, 0.5))
}

func setUpRandomPotrf[T blas.Number](b *bench, c shape) side {
	a, info := operand[T](b, c, c.m, c.m), matrix[int32](b, c.batch)
	return side{prepare: func() error { return randomizeDefinite(b.Stream, a) }, call: func() error { return lapack.Potrf(b.Stream, blas.Lower, a, info) }}
}

func setUpPosv[T blas.Number](b *bench, c shape) side {
	a, x, info := operand[T](b, c, c.m, c.m), operand[T](b, c, c.m, c.n), matrix[int32](b, c.batch)
	return side{
		prepare: func() error { return cmp.Or(randomizeDefinite(b.Stream, a), drawing(b, x)()) },
		call:    func() error { return lapack.Posv(b.Stream, blas.Lower, a, x, info) },
	}
}

func setUpPotri[T blas.Number](b *bench, c shape) side {
	l := operand[T](b, c, c.m, c.m)
	return side{prepare: func() error { return randomizeDefinite(b.Stream, l) }, call: func() error { return lapack.Potri(b.Stream, blas.Lower, l) }}
}

// benchPotrf times the peer on both triangles, and keeps the faster.
func benchPotrf[T blas.Number](c potrfCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, n := b.Stream, c.n
		a, ours, info := matrix[T](b, c.batch, n, n), matrix[T](b, c.batch, n, n), matrix[int32](b, c.batch)
		b.Do(func() error { return randomizeDefinite(s, a) })
		factoring := func(m device.Matrix[T], uplo blas.Uplo, run func() error) side {
			return side{func() error { return blas.Copy(s, a, lowerOf(m, uplo)) }, run, func() (float64, error) { return choleskyError(s, a, lowerOf(m, uplo)) }}
		}
		theirs := ours.T()
		lower, upper := peerPotrf(b, fillLower, theirs, info), peerPotrf(b, fillUpper, theirs, info)
		return b.compareWithFaster(factoring(theirs, blas.Lower, lower), factoring(theirs, blas.Upper, upper),
			factoring(ours, c.uplo, func() error { return lapack.Potrf(s, c.uplo, ours, info) }))
	}
}

// peerPotrf prepares cuSOLVER's factorization of a column-major batch.
func peerPotrf[T blas.Number](b *bench, fill uintptr, m device.Matrix[T], info device.Matrix[int32]) func() error {
	handle, n := b.handle(cusolver), uintptr(m.Rows())
	if m.Batch() > 1 {
		members := memberPointers(b, m)
		return func() error {
			return cusolver.call(typed[T]("cusolverDn?potrfBatched"), handle, fill, n, members, n, info.Address(), uintptr(m.Batch()))
		}
	}
	var elements int32
	b.Do(func() error {
		return cusolver.call(typed[T]("cusolverDn?potrf_bufferSize"), handle, fill, n, m.Address(), n, uintptr(unsafe.Pointer(&elements)))
	})
	work := matrix[T](b, max(1, int(elements)))
	return func() error {
		return cusolver.call(typed[T]("cusolverDn?potrf"), handle, fill, n, m.Address(), n, work.Address(), uintptr(elements), info.Address())
	}
}

// choleskyError returns the largest |A - L·Lᴴ| / (√n·ε·√(aᵢᵢ·aⱼⱼ)) on the diagonals and in some columns of the lower triangles.
// The diagonal depends on every element of L.
func choleskyError[T blas.Number](s *device.Stream, a, l device.Matrix[T]) (float64, error) {
	t, rows := device.TypeOf[T](), a.Batch()*a.Rows()
	ratio, err := worstOf(s, func(worst device.Matrix[float64]) error {
		return s.Launch(choleskyKernel(t), device.Grid{X: kernels.CeilDiv(rows, helperThreads/builder.WarpSize)}, rows, a.Rows(), worst, a, l)
	})
	return ratio / (math.Sqrt(float64(a.Rows())) * t.Epsilon()), err
}

// choleskyKernel gives a warp to each row, which checks a few elements from the diagonal leftwards.
var choleskyKernel = helper("check_cholesky", func(k *builder.Kernel, t ptx.Type) {
	const samples = 8
	rows, n, worst := k.Param("rows", ptx.S32), k.Param("n", ptx.S32), k.Ptr("worst", ptx.F64)
	a, l := tile.DeclareView(k, "a", t), tile.DeclareView(k, "l", t)
	row := k.GlobalID64().Shr(kernels.WarpBits).Convert(ptx.S32)
	k.ReturnIf(row.Ge(rows))
	member, i := kernels.DivMod(row, n)
	a, l = a.Member(member), l.Member(member)
	k.For(0, i.Add(1), i.Div(samples).Add(1), func(distance builder.Value) {
		j, sum := i.Sub(distance), k.Var(t.Double(), 0)
		k.For(k.Lane(), j.Add(1), builder.WarpSize, func(c builder.Value) { sum.Set(widened(l, i, c).MulAdd(widened(l, j, c).Conj(), sum)) })
		want, scale := widened(a, i, j), widened(a, i, i).Real().Mul(widened(a, j, j).Real()).Sqrt()
		difference := distance.Eq(0).Select(want.Real(), want).Sub(k.WarpSum(sum.Get()))
		worst.As(ptx.U64).When(k.Lane().Eq(0)).AtomicMax(0, difference.Abs().Div(scale).Abs().Bitcast(ptx.U64))
	})
})
