package main

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

type geqrfCase struct{ batch, m, n int }

func geqrfRows() (rows []row) {
	for _, c := range []geqrfCase{
		{1, 256, 256}, {1, 1024, 1024}, {1, 4096, 4096}, {1, 65536, 128}, {1, 1000000, 2},
		{1000000, 3, 3}, {1000, 60, 3}, {10000, 32, 32}, {300, 900, 100},
	} {
		shape, peer := fmt.Sprintf("%dx%d", c.m, c.n), "cusolver geqrf"
		if c.batch > 1 {
			shape, peer = fmt.Sprintf("%dx%s", c.batch, shape), "cublas geqrfBatched"
		}
		rows = append(rows, both("geqrf", shape, peer, benchGeqrf[float32](c), benchGeqrf[float64](c))...)
		rows = append(rows, bothComplex("geqrf", shape, peer, benchGeqrf[complex64](c), benchGeqrf[complex128](c))...)
	}
	return rows
}

func benchGeqrf[T blas.Number](c geqrfCase) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		s, tau := b.Stream, matrix[T](b, c.batch, min(c.m, c.n), 1)
		original, ours, theirs := matrix[T](b, c.batch, c.m, c.n), matrix[T](b, c.batch, c.m, c.n), columnMajor[T](b, c.batch, c.m, c.n)
		b.Do(func() error { return randomize(s, original, 1, 0, 1) })
		factoring := func(a device.Matrix[T], call func() error) side {
			return side{
				func() error { return randomize(s, a, 1, 0, 1) }, call,
				func() (float64, error) { return qrError(s, original, a, tau) },
			}
		}
		return b.compare(factoring(theirs, vendorGeqrf(b, theirs, tau)), factoring(ours, func() error { return lapack.Geqrf(s, ours, tau) }))
	}
}

// vendorGeqrf prepares the call that suits a column-major a.
func vendorGeqrf[T blas.Number](b *bench, a, tau device.Matrix[T]) func() error {
	m, n := uintptr(a.Rows()), uintptr(a.Cols())
	if a.Batch() > 1 {
		handle, matrices, factors := b.handle(cublas), memberPointers(b, a), memberPointers(b, tau)
		return func() error {
			var info int32
			return cublas.call(typed[T]("cublas?geqrfBatched"), handle, m, n, matrices, m, factors,
				uintptr(unsafe.Pointer(&info)), uintptr(a.Batch()))
		}
	}
	handle, size := b.handle(cusolver), int32(0)
	b.Do(func() error {
		return cusolver.call(typed[T]("cusolverDn?geqrf_bufferSize"), handle, m, n, a.Address(), m, uintptr(unsafe.Pointer(&size)))
	})
	work, info := matrix[T](b, int(size)), matrix[int32](b, 1)
	return func() error {
		return cusolver.call(typed[T]("cusolverDn?geqrf"), handle, m, n, a.Address(), m, tau.Address(), work.Address(), uintptr(size), info.Address())
	}
}

// qrError returns the worst of ‖Q·R·x - A·x‖ / ‖A‖, for x all ones, and the
// reflectors' distances from being unitary, in units of √m·ε.
func qrError[T blas.Number](s *device.Stream, a, qr, tau device.Matrix[T]) (float64, error) {
	t := device.TypeOf[T]()
	y, yErr := device.New[complex128](s, a.Batch(), a.Rows(), 1)
	ratio, err := worstOf(s, func(worst device.Matrix[float64]) error {
		return s.Launch(qrErrorKernel(t), device.Grid{X: a.Batch()}, viewArgs([]device.Arg{a.Rows(), a.Cols(), y, worst}, a, qr, tau)...)
	})
	return ratio / math.Sqrt(float64(a.Rows())) / t.Epsilon(), errors.Join(yErr, err, y.Free())
}

// qrErrorKernel gives a block to each member, and each element of y to one thread.
var qrErrorKernel = helper("qr_error", func(k *builder.Kernel, t ptx.Type) {
	m, n, member := k.Param("m", ptx.S32), k.Param("n", ptx.S32), k.BlockID(builder.X)
	y, worst := k.Ptr("y", ptx.C128).As(t.Double()).Offset(member, m), k.Ptr("worst", ptx.F64)
	a, qr, tau := tile.DeclareView(k, "a", t, ""), tile.DeclareView(k, "qr", t, ""), tile.DeclareView(k, "tau", t, "")

	element := func(of tile.View, i, j builder.Operand) builder.Value { return widened(of.Member(member), i, j) }
	rowSum := func(of tile.View, i builder.Value, from builder.Operand) builder.Value {
		sum := k.Var(t.Double(), 0)
		k.For(from, n, 1, func(j builder.Value) { sum.Set(element(of, i, j).Add(sum)) })
		return sum.Get()
	}
	eachRow := func(visit func(i builder.Value)) { k.For(k.ThreadID(), m, helperThreads, visit) }
	report := func(miss builder.Value) {
		worst.As(ptx.U64).When(k.ThreadID().Eq(0)).AtomicMax(0, miss.Abs().Bitcast(ptx.U64))
	}

	eachRow(func(i builder.Value) { y.Store(i, rowSum(qr, i, i)) })
	k.For(m.Min(n).Sub(1), -1, -1, func(j builder.Value) {
		v := func(i builder.Value) builder.Value { return i.Lt(j).Select(0, i.Eq(j).Select(1, element(qr, i, j))) }
		dot, squares, factor := k.Var(t.Double(), 0), k.Var(ptx.F64, 0), element(tau, j, 0)
		eachRow(func(i builder.Value) {
			vi := v(i)
			dot.Set(vi.Conj().MulAdd(y.Load(i), dot))
			squares.Set(vi.AbsSq().Add(squares))
		})
		report(factor.Eq(0).Select(0, k.BlockSum(squares.Get()).Div(factor.Recip().Real()).MulAdd(0.5, -1)))
		weight := k.BlockSum(dot.Get()).Mul(factor).Neg()
		eachRow(func(i builder.Value) { y.Store(i, v(i).MulAdd(weight, y.Load(i))) })
	})
	misses, squares := k.Var(ptx.F64, 0), k.Var(ptx.F64, 0)
	eachRow(func(i builder.Value) {
		miss := y.Load(i).Sub(rowSum(a, i, 0))
		misses.Set(miss.AbsSq().Add(misses))
		k.For(0, n, 1, func(j builder.Value) { squares.Set(element(a, i, j).AbsSq().Add(squares)) })
	})
	report(k.BlockSum(misses.Get()).Div(k.BlockSum(squares.Get())).Sqrt())
})
