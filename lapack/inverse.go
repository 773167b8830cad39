package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
)

// Inv sets inv = A⁻¹ for each member, where a and inv are n×n.
// inv may be the same view as a, which is otherwise left alone.
//
// A singular member's inverse holds infinities or NaN, and its info is 1 + the
// index of the first zero pivot, as from [Getrf]. info may be left out.
//
// Small matrices take one launch, of Gauss-Jordan elimination with partial
// pivoting; larger ones go in part or whole through [Getrf]'s steps. To solve a
// system, [Gesv] is faster and more accurate than a product with the inverse.
func Inv[T blas.Number](s *device.Stream, a, inv device.Matrix[T], info device.Matrix[int32]) error {
	w := launch.Scratch{Stream: s}
	info = infoOrTemporary(&w, info, inv.Batch())
	w.Do(func() error { return inverse(s, a, inv, info) })
	return check.Named("lapack.Inv", w.Close())
}

func inverse[T blas.Number](s *device.Stream, a, inv device.Matrix[T], info device.Matrix[int32]) error {
	matrix, result, status := check.In("a", a).MayAlias(), check.Out("inv", inv), check.Out("info", info)
	batch, err := check.Operands(s, matrix, result, status)
	err = cmp.Or(err, check.Square(matrix), check.Shape(result, a.Rows(), a.Rows(), matrix), check.Shape(status, 1, 1))
	if err != nil || batch == 0 {
		return err
	}
	rehearseInv(s, a, inv, info)
	switch {
	case inv.Rows() == 0:
		return blas.Fill(s, 0, info)
	case smallLU(s, smalllu.Invert, inv).Suits():
		return inverseSmall(s, a, inv, info)
	case smallLU(s, smalllu.Invert, inv).SuitsBorder():
		return inverseBordered(s, a, inv, info)
	}
	return inverseFromFactors(s, a, inv, info)
}

// inverseSmall is Inv in one launch, for checked operands that are not empty.
func inverseSmall[T blas.Number](s *device.Stream, a, inv device.Matrix[T], info device.Matrix[int32]) error {
	plan, workCols := smallLU(s, smalllu.Invert, inv).Plan()
	if workCols == 0 {
		return launch.Queue(s, plan, "a", a, "inv", inv, "info", info)
	}
	w := launch.Scratch{Stream: s}
	w.Queue(plan, "a", a, "inv", inv, "info", info, "work", launch.Temporary[T](&w, inv.Batch(), inv.Rows(), workCols))
	return w.Close()
}

func inverseFromFactors[T blas.Number](s *device.Stream, a, inv device.Matrix[T], info device.Matrix[int32]) error {
	w, batch, n := launch.Scratch{Stream: s}, inv.Batch(), inv.Rows()
	lu, piv := alignedTemporary[T](&w, batch, n), launch.Temporary[int32](&w, batch, n, 1)
	w.Do(func() error { return blas.Copy(s, a, lu) })
	w.Do(func() error { return Getrf(s, lu, piv, info) })
	w.Do(func() error { return Getri(s, lu, piv, inv) })
	return w.Close()
}
