package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/kernels/svd/spectrum"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/reduction"
	"github.com/ptxla/ptxla/internal/tuning"
)

// worthRecoveringU reports whether a second QR costs less than gathering the rotations.
func (p svd[R, T]) worthRecoveringU() bool {
	t, table, cols := device.TypeOf[T](), tuning.SVD.For(p.card), p.sigma.Rows()
	return cols > table.WideCols.Of(t) && p.sigma.Batch()*cols*cols >= table.RecoverElements.Of(t)
}

// isNarrow reports whether sweeps cost less than the launches that would save some.
func (p *svd[R, T]) isNarrow() bool {
	return p.a.Cols() <= tuning.SVD.For(p.card).NarrowCols.Of(device.TypeOf[T]())
}

// reducesFirst reports whether to factor A = Q·R and sweep over R.
func (p *svd[R, T]) reducesFirst() bool {
	t, table, rows, cols := device.TypeOf[T](), tuning.SVD.For(p.card), p.a.Rows(), p.a.Cols()
	if p.wantU && p.u.Cols() > cols {
		return true // only Q has the further columns
	}
	if p.preconditions {
		return true
	}
	inTeam, otherwise := !p.isNarrow() && rows >= table.TeamAspect.Of(t)*cols, cols > table.WideCols.Of(t) || 2*rows >= 3*cols
	if inTeam == otherwise { // which spares a small call the planning
		return inTeam
	}
	if _, fits := p.problem().Team(); fits {
		return inTeam
	}
	return otherwise
}

// solveReduced decomposes the R of A = Q·R. U is Q times the identity with R's U in its corner.
func (p svd[R, T]) solveReduced(s *device.Stream) error {
	batch, rows, cols := p.sigma.Batch(), p.a.Rows(), p.a.Cols()
	w, inner := launch.Scratch{Stream: s}, p
	factors, tau := launch.Temporary[T](&w, batch, rows, cols), launch.Temporary[T](&w, batch, cols, 1)
	r := launch.Temporary[T](&w, batch, cols, cols)
	var scales device.Matrix[R]
	factor := func(sizes device.Matrix[R]) {
		scales = moderate(&w, factors, sizes)
		w.Do(func() error { return Geqrf(s, factors, tau) })
		w.Do(func() error { return blas.Triu(s, 0, factors.Slice(0, cols, 0, cols), r) })
	}
	if inner.a = r; p.wantU {
		inner.u = p.u.Slice(0, cols, 0, cols)
		if p.u.Cols() > cols {
			w.Do(func() error { return blas.Identity(s, p.u) })
		}
	}

	if p.isNarrow() {
		w.Do(func() error { return blas.Copy(s, p.a, factors) })
		largest := launch.Temporary[R](&w, batch, 1, 1)
		w.Do(func() error { return reduction.Magnitudes(s, reduce.MaxPart, factors, reduction.EachMember, largest) })
		factor(largest)
		w.Do(func() error { return inner.solveDirectly(s) })
	} else {
		sizes, ranks := sortColumns[R](&w, p.a, factors)
		factor(sizes)
		inner.solveTransposed(&w, ranks)
	}
	w.Do(func() error { return blas.Mul(s, p.sigma, scales, p.sigma) })
	if p.wantU && p.u.Cols() > cols {
		w.Do(func() error { return Ormqr(s, blas.Left, blas.NoTrans, factors, tau, p.u) })
	} else if p.wantU {
		w.Do(func() error {
			product := newQRWork[T](s)
			product.multiplyPadded(reflectors[T]{a: factors, tau: tau}, p.u)
			return product.Close()
		})
	}
	return w.Close()
}

// sortColumns copies the columns of a to dst, largest first, and returns the size of each and where it went.
func sortColumns[R Float, T blas.Number](w *launch.Scratch, a, dst device.Matrix[T]) (sizes device.Matrix[R], ranks device.Matrix[int32]) {
	s, batch, cols := w.Stream, dst.Batch(), dst.Cols()
	sizes, ignored := launch.Temporary[R](w, batch, 1, cols), launch.Temporary[int32](w, batch)
	order, ranks := launch.Temporary[int32](w, batch, cols, 1), launch.Temporary[int32](w, batch, cols, 1)
	w.Do(func() error { return reduction.Magnitudes(s, reduce.MaxPart, a, reduction.EachColumn, sizes) })
	w.Queue(kernels.NewPlan(jacobi.Order{DType: device.TypeOf[R]()}, "batch", batch, "cols", cols), "sizes", sizes, "order", order, "ranks", ranks)
	w.Do(func() error { return blas.Gather(s, order, a.T(), dst.T(), ignored) })
	return sizes, ranks
}

// solveTransposed decomposes the R of sorted columns by sweeping over its rows,
// and puts the rows of V back in their first order. Rows of R are much nearer to
// orthogonal than its columns when the singular values are far apart, and take a
// third of the sweeps (Drmač and Veselić).
func (p svd[R, T]) solveTransposed(w *launch.Scratch, ranks device.Matrix[int32]) {
	s, transposed, recovers := w.Stream, p, p.wantU && p.recoversU
	transposed.a, transposed.v, transposed.signByU = p.a.T(), p.u, true
	if transposed.wantU, transposed.wantV = p.needsV(), p.wantU && !recovers; transposed.wantU {
		transposed.u = launch.Temporary[T](w, p.a.Batch(), p.a.Rows(), p.a.Cols())
	}
	w.Do(func() error {
		if p.preconditions {
			return transposed.solveLarge(s, true)
		}
		return transposed.solveDirectly(s)
	})
	if recovers {
		recoverU(w, p.a, transposed.u, p.u)
	}
	if p.wantV {
		ignored := launch.Temporary[int32](w, p.a.Batch())
		w.Do(func() error { return blas.Gather(s, ranks, transposed.u, p.v, ignored) })
	}
}

// recoverU sets u to the left vectors of r, whose right ones are the conjugates of v.
//
// R·V is U·Σ but for errors that would swamp the short columns. Those lie along the
// longer columns, which come first, so QR takes them out at any condition or rank.
func recoverU[T blas.Number](w *launch.Scratch, r, v, u device.Matrix[T]) {
	s, batch, cols := w.Stream, v.Batch(), v.Cols()
	factors, tau := launch.Temporary[T](w, batch, cols, cols), launch.Temporary[T](w, batch, cols, 1)
	w.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.ConjTrans, 1, r, v.T(), 0, factors) })
	w.Do(func() error { return Geqrf(s, factors, tau) })
	w.Do(func() error { return blas.Fill(s, 0, u) })
	w.Queue(kernels.NewPlan(jacobi.Signs{DType: device.TypeOf[T]()}, "batch", batch, "cols", cols), "r", factors, "s", u)
	w.Do(func() error { return Ormqr(s, blas.Left, blas.NoTrans, factors, tau, u) })
}

// moderate scales the members of a, which is packed, that QR could not take as they are, and returns what each was
// divided by. sizes has a row of magnitudes for each member, among them that of its largest real or imaginary part.
func moderate[R Float, T blas.Number](w *launch.Scratch, a device.Matrix[T], sizes device.Matrix[R]) device.Matrix[R] {
	scales := launch.Temporary[R](w, a.Batch(), 1, 1)
	plan := kernels.NewPlan(spectrum.Moderate{DType: device.TypeOf[T]()}, "batch", a.Batch(), "elements", a.Rows()*a.Cols())
	w.Queue(plan, "sizes", sizes, "a", a, "scale", scales)
	return scales
}
