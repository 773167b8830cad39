package main

import (
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// svdErrors returns the worst member's ratios as LAPACK's tests define them,
// ‖A - U·Σ·Vᴴ‖₁ / (‖A‖₁·m·ε), ‖I - UᴴU‖₁ / (m·ε) and ‖I - VᴴV‖₁ / (n·ε).
func svdErrors[R blas.Float, T blas.Number](b *bench, a device.Matrix[T], f factors[R, T]) (residual, u, v float64) {
	m, n, epsilon := a.Rows(), a.Cols(), device.TypeOf[T]().Epsilon()
	identity, ones := matrix[T](b, n, n), matrix[R](b, m)
	b.Do(func() error { return blas.Fill(b.Stream, 1, ones) })
	b.Do(func() error { return blas.Identity(b.Stream, identity) })
	misses, norms := distances(b, f.u, f.sigma, f.v.T(), a), distances(b, f.u.Slice(0, m, 0, 0), f.sigma, f.v.T(), a)
	for i, miss := range misses {
		residual = max(residual, miss/norms[i]/float64(m)/epsilon)
	}
	orthogonality := func(q device.Matrix[T]) float64 {
		return slices.Max(distances(b, conjugate(b, q).T(), ones, q, identity)) / float64(q.Rows()) / epsilon
	}
	return residual, orthogonality(f.u), orthogonality(f.v)
}

// conjugate returns a conjugated copy of m, or m itself if it is real.
func conjugate[T blas.Number](b *bench, m device.Matrix[T]) device.Matrix[T] {
	if !device.TypeOf[T]().IsComplex() {
		return m
	}
	conjugated := matrix[T](b, m.Batch(), m.Rows(), m.Cols())
	b.Do(func() error { return blas.Conj(b.Stream, m, conjugated) })
	return conjugated
}

// distances returns each member's ‖C - X·diag(d)·Y‖₁, computed in double precision.
// Of a large matrix it takes evenly spaced columns, with the last.
func distances[R blas.Float, T blas.Number](b *bench, x device.Matrix[T], d device.Matrix[R], y, c device.Matrix[T]) []float64 {
	const sample = 128
	batch, step := x.Batch(), kernels.CeilDiv(c.Cols(), sample)
	cols := kernels.CeilDiv(c.Cols(), step)
	sums, host, count := matrix[float64](b, batch, cols), make([]float64, batch*cols), batch*cols*c.Rows()
	b.Do(func() error { return blas.Fill(b.Stream, 0, sums) })
	b.Do(func() error {
		return b.Stream.Launch(distanceKernel(device.TypeOf[T]()), device.Grid{X: kernels.CeilDiv(count, helperThreads/builder.WarpSize)},
			viewArgs([]device.Arg{count, c.Rows(), cols, x.Cols(), step, sums, d}, x, y.ReverseCols(), c.ReverseCols())...)
	})
	b.Do(func() error { return device.DownloadTo(b.Stream, sums, host) })
	return kernels.Unroll(batch, func(i int) float64 { return slices.Max(host[i*cols : (i+1)*cols]) })
}

// distanceKernel gives a warp to each element of every step-th column of C, and adds up each column's misses.
var distanceKernel = helper("distance", func(k *builder.Kernel, t ptx.Type) {
	count, rows, cols, inner := k.Param("count", ptx.S32), k.Param("rows", ptx.S32), k.Param("cols", ptx.S32), k.Param("inner", ptx.S32)
	step, sums := k.Param("step", ptx.S32), k.Ptr("sums", ptx.F64)
	d, x, y, c := tile.DeclareView(k, "d", t.Real(), ""), tile.DeclareView(k, "x", t, ""), tile.DeclareView(k, "y", t, ""), tile.DeclareView(k, "c", t, "")

	warp := k.GlobalID64().Shr(5).Convert(ptx.S32)
	k.ReturnIf(warp.Ge(count))
	column, i := warp.Div(rows), warp.Rem(rows)
	member, j := column.Div(cols), column.Rem(cols).Mul(step)
	element := func(of tile.View, i, j builder.Operand) builder.Value { return widened(of.Member(member), i, j) }
	sum := k.Var(t.Double(), 0)
	k.For(k.Lane(), inner, builder.WarpSize, func(l builder.Value) {
		sum.Set(element(x, i, l).Mul(element(d, l, 0)).MulAdd(element(y, l, j), sum))
	})
	sums.When(k.Lane().Eq(0)).AtomicAdd(column, k.WarpSum(sum.Get()).Sub(element(c, i, j)).Abs())
})
