package main

import (
	"cmp"
	"fmt"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

func batchedLURows() (rows []row) {
	for _, c := range [][2]int{
		{1000000, 4}, {100000, 8}, {100000, 16}, {100000, 32}, {10000, 64}, {2000, 128}, {500, 256},
		{1000000, 5}, {100000, 17}, {100000, 33}, {10000, 49}, {10000, 65}, {10000, 73}, {2000, 129}, // the worst of their size classes
	} {
		batch, n := c[0], c[1]
		shape := fmt.Sprintf("%dx%dx%d", batch, n, n)
		rows = append(rows, both("getrf", shape, "cublas getrfBatched", benchGetrfBatched[float32](batch, n), benchGetrfBatched[float64](batch, n))...)
		rows = append(rows, both("inverse", shape, "cublas getrfBatched+getriBatched", benchInverseBatched[float32](batch, n), benchInverseBatched[float64](batch, n))...)
	}
	for _, c := range [][2]int{{1000000, 4}, {100000, 16}, {100000, 32}, {10000, 64}, {2000, 128}, {100000, 17}, {10000, 33}} {
		batch, n := c[0], c[1]
		shape := fmt.Sprintf("%dx%dx%d", batch, n, n)
		rows = append(rows, bothComplex("getrf", shape, "cublas getrfBatched", benchGetrfBatched[complex64](batch, n), benchGetrfBatched[complex128](batch, n))...)
		rows = append(rows, bothComplex("inverse", shape, "cublas getrfBatched+getriBatched", benchInverseBatched[complex64](batch, n), benchInverseBatched[complex128](batch, n))...)
	}
	return rows
}

// batchedLU is a random batch, with room for either side to factor it.
type batchedLU[T blas.Number] struct {
	*bench
	a, ours, theirs device.Matrix[T]
	piv, info       device.Matrix[int32]
	blasHandle      uintptr
	theirMembers    uintptr
}

func newBatchedLU[T blas.Number](b *bench, batch, n int) batchedLU[T] {
	c := batchedLU[T]{bench: b, a: matrix[T](b, batch, n, n), ours: matrix[T](b, batch, n, n), theirs: columnMajor[T](b, batch, n, n)}
	c.piv, c.info = matrix[int32](b, batch, n, 1), matrix[int32](b, batch)
	c.blasHandle, c.theirMembers = b.handle(cublas), memberPointers(b, c.theirs)
	b.Do(func() error { return randomize(b.Stream, c.a, 1, 0, 1) })
	return c
}

func (c batchedLU[T]) restore(m device.Matrix[T]) func() error {
	return func() error { return blas.Copy(c.Stream, c.a, m) }
}

func (c batchedLU[T]) theirGetrf() error {
	n := uintptr(c.a.Rows())
	return cublas.call(typed[T]("cublas?getrfBatched"), c.blasHandle, n, c.theirMembers, n, c.piv.Address(), c.info.Address(), uintptr(c.a.Batch()))
}

func benchGetrfBatched[T blas.Number](batch, n int) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		c := newBatchedLU[T](b, batch, n)
		check := func(factors device.Matrix[T], firstRow int) func() (float64, error) {
			return func() (float64, error) { return worstRow(b.Stream, factorsKernel, c.a, factors, c.piv, firstRow) }
		}
		return b.compare(
			side{c.restore(c.theirs), c.theirGetrf, check(c.theirs, 1)},
			side{c.restore(c.ours), func() error { return lapack.Getrf(b.Stream, c.ours, c.piv, c.info) }, check(c.ours, 0)})
	}
}

func benchInverseBatched[T blas.Number](batch, n int) func(*bench) (result, error) {
	return func(b *bench) (result, error) {
		c, theirs := newBatchedLU[T](b, batch, n), columnMajor[T](b, batch, n, n)
		members, order := memberPointers(b, theirs), uintptr(n)
		// cuBLAS solves A·X = I, which makes the other residual small.
		return b.compare(
			side{c.restore(c.theirs), func() error {
				return cmp.Or(c.theirGetrf(), cublas.call(typed[T]("cublas?getriBatched"), c.blasHandle, order,
					c.theirMembers, order, c.piv.Address(), members, order, c.info.Address(), uintptr(batch)))
			}, func() (float64, error) { return worstRow(b.Stream, inverseKernel, c.a.T(), theirs.T()) }},
			side{c.restore(c.ours), func() error { return lapack.Inv(b.Stream, c.a, c.ours, c.info) },
				func() (float64, error) { return worstRow(b.Stream, inverseKernel, c.a, c.ours) }})
	}
}

// worstRow runs a kernel from [rowCheck] on a batch and what was made of it, and returns the greatest error over n·ε.
func worstRow[T blas.Number](s *device.Stream, kernel func(ptx.Type) *builder.Kernel, a, made device.Matrix[T], more ...device.Arg) (float64, error) {
	t, rows := device.TypeOf[T](), a.Batch()*a.Rows()
	ratio, err := worstOf(s, func(worst device.Matrix[float64]) error {
		return s.Launch(kernel(t), device.Grid{X: kernels.CeilDiv(rows, helperThreads)}, append(viewArgs([]device.Arg{rows, a.Rows(), worst}, a, made), more...)...)
	})
	return ratio / (float64(a.Rows()) * t.Epsilon()), err
}

// checkedRow is the row of a square matrix that a thread checks.
type checkedRow struct {
	k            *builder.Kernel
	n, member, i builder.Value
	a, made      tile.View
}

// rowCheck writes a kernel that gives each row a thread. For each column,
// element returns the error and what it is measured against.
func rowCheck(name string, setUp func(r checkedRow) (element func(j builder.Value) (difference, scale builder.Value))) func(ptx.Type) *builder.Kernel {
	return helper(name, func(k *builder.Kernel, t ptx.Type) {
		rows, n, worst := k.Param("rows", ptx.S32), k.Param("n", ptx.S32), k.Ptr("worst", ptx.F64)
		a, made := tile.DeclareView(k, "a", t, ""), tile.DeclareView(k, "made", t, "")
		k.ReturnIf(k.GlobalID().Ge(rows))
		member := k.GlobalID().Div(n)
		element := setUp(checkedRow{k, n, member, k.GlobalID().Rem(n), a.Member(member), made.Member(member)})
		differences, scales := k.Var(ptx.F64, 0), k.Var(ptx.F64, 0)
		k.For(0, n, 1, func(j builder.Value) {
			difference, scale := element(j)
			differences.Set(difference.Abs().Add(differences))
			scales.Set(scale.Add(scales))
		})
		worst.As(ptx.U64).AtomicMax(0, differences.Get().Div(scales).Abs().Bitcast(ptx.U64))
	})
}

// factorsKernel measures P·A - L·U against |A|.
var factorsKernel = rowCheck("check_factors", func(r checkedRow) func(builder.Value) (builder.Value, builder.Value) {
	k := r.k
	piv, firstRow := k.Ptr("piv", ptx.S32).Offset(r.member, r.n), k.Param("first_row", ptx.S32)
	origin := k.Var(ptx.S32, r.i)
	k.For(r.i, -1, -1, func(step builder.Value) {
		other := piv.Load(step).Sub(firstRow)
		origin.Set(step.Eq(origin).Select(other, other.Eq(origin).Select(step, origin)))
	})
	return func(j builder.Value) (builder.Value, builder.Value) {
		want := widened(r.a, origin, j)
		rest := k.Var(want.Type(), want)
		k.For(0, r.i.Min(j).Add(1), 1, func(l builder.Value) {
			rest.Set(l.Eq(r.i).Select(1, widened(r.made, r.i, l)).Neg().MulAdd(widened(r.made, l, j), rest))
		})
		return rest.Get(), want.Abs()
	}
})

// inverseKernel measures I - X·A against |X|·|A|.
var inverseKernel = rowCheck("check_inverse", func(r checkedRow) func(builder.Value) (builder.Value, builder.Value) {
	k := r.k
	return func(j builder.Value) (builder.Value, builder.Value) {
		rest, scale := k.Var(r.a.First.Elem().Double(), j.Eq(r.i).Select(1, 0).Convert(ptx.F64)), k.Var(ptx.F64, 0)
		k.For(0, r.n, 1, func(l builder.Value) {
			product := widened(r.made, r.i, l).Mul(widened(r.a, l, j))
			rest.Set(rest.Get().Sub(product))
			scale.Set(product.Abs().Add(scale))
		})
		return rest.Get(), scale.Get()
	}
})
