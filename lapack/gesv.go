package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
)

// Gesv solves A·X = B for each member, where a is n×n. b is n×k, and holds B on
// entry and X on return. a, piv and info receive what [Getrf] leaves in them; piv and info may be left out.
//
// A singular member's X holds infinities or NaN, and its info is 1 + the index
// of the first zero pivot. Small systems with few columns take one launch.
func Gesv[T blas.Number](s *device.Stream, a device.Matrix[T], piv device.Matrix[int32], b device.Matrix[T], info device.Matrix[int32]) error {
	w := launch.Scratch{Stream: s}
	piv, info = launch.OrTemporary(&w, piv, a.Batch(), a.Rows(), 1), infoOrTemporary(&w, info, a.Batch())
	w.Do(func() error { return gesv(s, a, piv, b, info) })
	return check.Named("lapack.Gesv", w.Close())
}

func gesv[T blas.Number](s *device.Stream, a device.Matrix[T], piv device.Matrix[int32], b device.Matrix[T], info device.Matrix[int32]) error {
	n := a.Rows()
	matrix, pivots, rhs, status := check.Out("a", a), check.Out("piv", piv), check.Out("b", b), check.Out("info", info)
	_, err := check.Operands(s, matrix, pivots, rhs, status)
	err = cmp.Or(err, check.Square(matrix), check.Shape(pivots, n, 1, matrix), check.Shape(rhs, n, b.Cols(), matrix), check.Shape(status, 1, 1))
	if err != nil {
		return err
	}
	rehearseGesv(s, a, piv, b, info)
	if a.Len() > 0 && a.Rows() <= smalllu.MaxWarp(device.TypeOf[T]()) && b.Cols() <= smalllu.MaxColumns(launch.Card(s), device.TypeOf[T]()) {
		return gesvSmall(s, a, piv, b, info)
	}
	if err := Getrf(s, a, piv, info); err != nil {
		return err
	}
	return Getrs(s, blas.NoTrans, a, piv, b)
}
