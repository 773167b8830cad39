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
// Only the transpose of an R may be preconditioned.
func (p svd[R, T]) solveLarge(s *device.Stream, preconditioned bool) error {
	t, batch, rows, cols := device.TypeOf[T](), p.sigma.Batch(), p.a.Rows(), p.a.Cols()
	variant := blockjacobi.SweepsFor(p.card, t, batch, cols)
	padded := func(n int) int { return kernels.RoundUp(n, variant.Width) }
	wHeight, vectors := padded(rows), launch.Flag(p.needsV())
	height, vStart := wHeight+vectors*padded(cols), vectors*wHeight

	w := launch.Scratch{Stream: s}
	x := zeros[T](&w, batch, max(variant.Width, kernels.RoundUp(cols, variant.Width/2)), height).T()
	norms, floors := launch.Temporary[R](&w, batch, cols), launch.Temporary[R](&w, batch)
	flags := zeros[int32](&w, 4*batch)
	pending, refilled, extents := flags.Slice(0, batch, 0, 1), flags.Slice(batch, 2*batch, 0, 1), flags.Slice(2*batch, 4*batch, 0, 1)
	shape := p.problem()
	orthogonalizer := newOrthogonalizer[R](&w, variant, x, wHeight, 1+jacobi.MaxRefills)
	sweep := func(members device.Matrix[int32], refill int) {
		orthogonalizer.run(floors, members, p.sweeps)
		w.Queue(jacobi.Plan(jacobi.Measure{DType: t}, shape), "extents", extents, "x", x, "norms", norms, "attempt", refill, "floors", floors, "refilled", refilled)
	}

	w.Queue(jacobi.Plan(jacobi.Survey{DType: t}, shape), "extents", extents, "a", p.a)
	w.Queue(jacobi.Plan(jacobi.Scale{DType: t}, shape), "extents", extents, "a", p.a, "x", x, "v_start", vStart, "floors", floors, "pending", pending)
	if preconditioned {
		var v device.Matrix[T]
		if p.needsV() {
			v = x.Slice(vStart, vStart+cols, 0, cols)
		}
		w.Do(func() error { return precondition[R](s, x.Slice(0, rows, 0, cols), v) })
	}
	sweep(pending, launch.Flag(p.wantU))
	if p.wantU {
		w.Do(func() error { return blas.Fill(s, R(t.SmallestNormal()), floors) })
		for refill := range jacobi.MaxRefills {
			sweep(refilled, refill+2)
		}
	}
	u, v := p.vectors()
	w.Queue(jacobi.Plan(jacobi.Finish{DType: t}, shape), "extents", extents, "x", x, "v_start", vStart, "norms", norms, "pending", pending, "refilled", refilled,
		"sign_by_u", p.signByU, "want_u", p.wantU, "want_v", p.wantV, "sigma", p.sigma, "u", u, "v", v, "info", p.info)
	return w.Close()
}
