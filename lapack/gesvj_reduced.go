package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
)

// reducesFirst reports whether to factor A = Q·R and sweep over R, whose columns are shorter.
func (p svd[T]) reducesFirst(d *device.Device) bool {
	const narrow = 16 // up to here, sweeps in shared memory cost less than more launches
	rows, cols := p.a.Rows(), p.a.Cols()
	if p.wantU && p.u.Cols() > cols {
		return true // only Q has the further columns
	}
	if _, fits := p.plan(d, rows); fits {
		return cols > narrow && rows >= 4*cols
	}
	_, reducedFits := p.plan(d, cols)
	return reducedFits || 2*rows >= 3*cols
}

// solveReduced decomposes R = X·Σ·Vᵀ. Then U is Q times the identity with X in its corner.
func (p svd[T]) solveReduced(s *device.Stream) error {
	batch, rows, cols := p.sigma.Batch(), p.a.Rows(), p.a.Cols()
	w, inner := launch.Scratch{Stream: s}, p
	factors, tau := launch.Temporary[T](&w, batch, rows, cols), launch.Temporary[T](&w, batch, cols, 1)
	inner.a = launch.Temporary[T](&w, batch, cols, cols)
	w.Do(func() error { return blas.Copy(s, p.a, factors) })
	w.Do(func() error { return Geqrf(s, factors, tau) })
	w.Do(func() error { return blas.Triu(s, 0, factors.Slice(0, cols, 0, cols), inner.a) })
	if p.wantU {
		inner.u = p.u.Slice(0, cols, 0, cols)
		w.Do(func() error { return blas.Identity(s, p.u) })
	}
	w.Do(func() error { return inner.solve(s) })
	if p.wantU {
		w.Do(func() error { return Ormqr(s, blas.Left, blas.NoTrans, factors, tau, p.u) })
	}
	return w.Close()
}
