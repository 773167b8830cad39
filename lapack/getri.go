package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/lu/laswp"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

// Getri sets inv = A⁻¹ for each member, given the factors lu and piv of the n×n
// matrix A from [Getrf]. Unlike LAPACK's, it leaves the factors as they are.
//
// A member that Getrf reported singular gets infinities or NaN, as does one with a pivot that has overflowed.
func Getri[T blas.Number](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], inv device.Matrix[T]) error {
	err := checkFactors(s, lu, piv, check.Out("inv", inv), lu.Rows())
	if err == nil && inv.Len() > 0 {
		rehearseGetri(s, lu, piv, inv)
		err = invertFactored(s, lu, piv, inv)
	}
	return check.Named("lapack.Getri", err)
}

// invertFactored is [Getri] for checked operands that are not empty.
func invertFactored[T blas.Number](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], inv device.Matrix[T]) error {
	card, t, n := launch.Card(s), device.TypeOf[T](), inv.Rows()
	table := tuning.LU.For(card)
	if leaf := table.InverseRows.Of(t); n > leaf && inv.Len() >= table.InverseElements.Of(t)*card.Multiprocessors {
		return invertTriangles(s, lu, piv, inv, leaf)
	}
	if err := launch.Queue(s, laswp.PlanIdentity(card, t, inv.Batch(), n, n), "piv", piv, "diagonal", lu.Diag(0), "p", inv); err != nil {
		return err
	}
	return substitute(s, blas.NoTrans, lu, inv)
}

// invertTriangles computes U⁻¹·(L⁻¹·P). It interchanges columns only once it has L⁻¹, which is triangular and so
// takes half the work of a full solve. It solves for at most leaf rows of that at a time.
func invertTriangles[T blas.Number](s *device.Stream, lu device.Matrix[T], piv device.Matrix[int32], inv device.Matrix[T], leaf int) error {
	w, n := launch.Scratch{Stream: s}, inv.Rows()
	w.Queue(laswp.PlanIdentity(launch.Card(s), device.TypeOf[T](), inv.Batch(), n, 0), "piv", piv, "diagonal", lu.Diag(0), "p", inv)
	invertLower(&w, lu, inv, span{0, n}, leaf)
	swapColumnsBack(&w, piv, inv)
	w.Do(func() error { return blas.Trsm(s, blas.Left, blas.Upper, blas.NoTrans, blas.NonUnit, 1, lu, inv) })
	return w.Close()
}

// invertLower finishes some rows of X = L⁻¹, out of which the rows above have been taken. It leaves out the zeros on their right.
func invertLower[T blas.Number](w *launch.Scratch, lu, x device.Matrix[T], rows span, leaf int) {
	if rows.len() <= leaf {
		w.Do(func() error {
			return blas.Trsm(w.Stream, blas.Left, blas.Lower, blas.NoTrans, blas.Unit, 1, lu.Slice(rows.from, rows.to, rows.from, rows.to), x.Slice(rows.from, rows.to, 0, rows.to))
		})
		return
	}
	middle := rows.from + kernels.RoundUp(rows.len()/2, leaf/4) // which keeps tiles whole
	invertLower(w, lu, x, span{rows.from, middle}, leaf)
	w.Do(func() error {
		return blas.Gemm(w.Stream, blas.NoTrans, blas.NoTrans, -1, lu.Slice(middle, rows.to, rows.from, middle), x.Slice(rows.from, middle, 0, middle), 1, x.Slice(middle, rows.to, 0, middle))
	})
	invertLower(w, lu, x, span{middle, rows.to}, leaf)
}

// swapColumnsBack sets X = X·P. Bands of rows pass through a small workspace, which
// is much faster than interchanges in place, since those would go across the rows.
func swapColumnsBack[T blas.Number](w *launch.Scratch, piv device.Matrix[int32], x device.Matrix[T]) {
	const bands = 8
	s, n := w.Stream, x.Rows()
	height := kernels.CeilDiv(n, bands)
	origins, work := launch.Temporary[int32](w, piv.Batch(), n, 1), launch.Temporary[T](w, x.Batch(), height, n)
	w.Do(func() error { return permutation(s, piv.Slice(0, 0, 0, 1), origins) })
	w.Do(func() error { return swapRows(s, kernels.Transposed, piv, span{0, n}, origins, span{}) })
	for top := 0; top < n; top += height {
		band := x.Slice(top, min(n, top+height), 0, n)
		copied := work.Slice(0, band.Rows(), 0, n)
		w.Do(func() error { return blas.Copy(s, band, copied) })
		w.Do(func() error { return blas.Gather(s, origins, copied.T(), band.T(), device.Matrix[int32]{}) })
	}
}
