package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
)

// Getrf factors each m×n member of a as P·A = L·U with partial pivoting. The
// upper trapezoid of a receives U, and the rest L, whose diagonal of ones is not stored.
//
// piv, a vector of min(m, n) for each member, receives P: row i was interchanged
// with row piv[i], for i = 0, 1, ... in turn. A pivot is the element of largest
// magnitude and, as in LAPACK, the first of equal ones. A NaN beats every number.
// The magnitude of a complex element is |re| + |im|, also as in LAPACK.
//
// info receives 0, or 1 + the index of the first pivot that is exactly zero. The
// factors of such a member are complete, but cannot solve a system. piv and info may be left out.
func Getrf[T blas.Number](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) error {
	w := launch.Scratch{Stream: s}
	piv, info = launch.OrTemporary(&w, piv, a.Batch(), min(a.Rows(), a.Cols()), 1), infoOrTemporary(&w, info, a.Batch())
	w.Do(func() error { return getrf(s, a, piv, info) })
	return check.Named("lapack.Getrf", w.Close())
}

func getrf[T blas.Number](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) error {
	matrix, pivots, status := check.Out("a", a), check.Out("piv", piv), check.Out("info", info)
	_, err := check.Operands(s, matrix, pivots, status)
	switch err = cmp.Or(err, check.Shape(pivots, min(a.Rows(), a.Cols()), 1, matrix), check.Shape(status, 1, 1)); {
	case err != nil:
	case a.Len() == 0:
		err = blas.Fill(s, 0, info)
	case smallLU(s, smalllu.Factor, a).Suits():
		err = getrfSmall(s, a, piv, info)
	case a.Rows() < a.Cols() && smallLU(s, smalllu.Factor, a.Slice(0, a.Rows(), 0, a.Rows())).Suits():
		rehearseGetrf(s, a, piv, info)
		err = getrfWide(s, a, piv, info)
	default:
		rehearseGetrf(s, a, piv, info)
		err = getrfLarge(s, a, piv, info)
	}
	return err
}
