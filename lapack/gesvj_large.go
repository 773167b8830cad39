package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/svd/blockjacobi"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/launch"
)

// solveLarge decomposes members that are too large for a team of threads, in a padded working copy.
func (p svd[T]) solveLarge(s *device.Stream) error {
	t, batch, rows, cols := device.TypeOf[T](), p.sigma.Batch(), p.a.Rows(), p.a.Cols()
	variant := blockjacobi.SweepsFor(t, s.Device().Info().Class(), batch, cols, s.Device().Info().Multiprocessors)
	padded := func(n int) int { return kernels.RoundUp(n, variant.Width) }
	wHeight, vectors := padded(rows), launch.Flag(p.needsV())
	height, vStart := wHeight+vectors*padded(cols), vectors*wHeight

	w := launch.Scratch{Stream: s}
	x := zeros[T](&w, batch, max(variant.Width, kernels.RoundUp(cols, variant.Width/2)), height).T()
	norms, floors := launch.Temporary[T](&w, batch, cols), launch.Temporary[T](&w, batch)
	flags := zeros[int32](&w, 4*batch)
	pending, refilled, extents := flags.Slice(0, batch, 0, 1), flags.Slice(batch, 2*batch, 0, 1), flags.Slice(2*batch, 4*batch, 0, 1)
	grid := device.Grid{X: jacobi.LargeBlocks(batch, cols)}
	run := func(v kernels.Variant, args ...device.Arg) {
		w.Do(func() error {
			return launch.Run(s, v, grid, append([]device.Arg{batch, rows, cols, extents}, args...)...)
		})
	}
	orthogonalizer := newOrthogonalizer(&w, variant, x, wHeight, 1+jacobi.MaxRefills)
	sweep := func(members device.Matrix[int32], refill int) {
		orthogonalizer.run(floors, members, p.sweeps)
		run(jacobi.Measure{DType: t}, x, norms, refill, floors, refilled)
	}

	run(jacobi.Survey{DType: t}, p.a)
	run(jacobi.Scale{DType: t}, p.a, x, vStart, floors, pending)
	sweep(pending, launch.Flag(p.wantU))
	if p.wantU {
		w.Do(func() error { return blas.Fill(s, T(t.SmallestNormal()), floors) })
		for refill := range jacobi.MaxRefills {
			sweep(refilled, refill+2)
		}
	}
	w.Do(func() error {
		return p.runWithResults(s, jacobi.Finish{DType: t}, grid, batch, rows, cols, extents,
			x, vStart, norms, pending, refilled, launch.Flag(p.signByU))
	})
	return w.Close()
}
