package lapack

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/lu/laswp"
	"github.com/ptxla/ptxla/internal/launch"
)

// Laswp sets A = op(P)·A for each member, where P interchanges rows i and piv[i]
// for i = 0, 1, ... in turn, as [Getrf] does. With Trans or ConjTrans it undoes them, last
// first. To interchange columns, pass a.T().
//
// piv is a vector no longer than a has rows. It is on the device, where it cannot
// be checked without waiting: a pivot that is not a row of a is skipped.
func Laswp[T blas.Number](s *device.Stream, trans blas.Transpose, piv device.Matrix[int32], a device.Matrix[T]) error {
	pivots, matrix := check.In("piv", piv), check.Out("a", a)
	op, flagErr := launch.Trans(trans)
	_, err := check.Operands(s, pivots, matrix)
	if err = cmp.Or(flagErr, err, checkPivotsFit(pivots, piv, matrix, a.Rows())); err == nil {
		err = swapRows(s, op, piv, span{0, piv.Rows()}, a, span{})
	}
	return check.Named("lapack.Laswp", err)
}

// Permutation turns the pivots of [Getrf] into the order of the rows: row i of
// P·A is row perm[i] of A. perm is a vector with an element for each row of A,
// and piv is as in [Laswp].
func Permutation(s *device.Stream, piv, perm device.Matrix[int32]) error {
	pivots, order := check.In("piv", piv), check.Out("perm", perm)
	_, err := check.Operands(s, pivots, order)
	rows := perm.Rows()
	if err = cmp.Or(err, check.Shape(order, rows, 1), checkPivotsFit(pivots, piv, order, rows)); err == nil && perm.Len() > 0 {
		err = permutation(s, piv, perm)
	}
	return check.Named("lapack.Permutation", err)
}

// permutation has a thread follow each row through as many pivots as suits that,
// which is all or none, and makes the other interchanges as in a matrix.
func permutation(s *device.Stream, piv, perm device.Matrix[int32]) error {
	plan, followed := laswp.PlanPermutation(launch.Card(s), perm.Batch(), perm.Rows(), piv.Rows())
	if err := launch.Queue(s, plan, "piv", piv, "perm", perm); err != nil {
		return err
	}
	return swapRows(s, kernels.NoTrans, piv, span{followed, piv.Rows()}, perm, span{})
}

func checkPivotsFit(pivots check.Operand, piv device.Matrix[int32], target check.Operand, rows int) error {
	if piv.Rows() > rows {
		return bad.Shape("%v has more rows than %v", pivots, target)
	}
	return check.Shape(pivots, piv.Rows(), 1)
}

// swapRows makes the interchanges of the given rows in all of a's columns but the gap.
func swapRows[T device.Scalar](s *device.Stream, op kernels.Trans, piv device.Matrix[int32], rows span, a device.Matrix[T], gap span) error {
	batch, cols := a.Batch(), a.Cols()-gap.len()
	if batch == 0 || cols == 0 || rows.len() == 0 {
		return nil
	}
	swaps := laswp.Swaps{Batch: batch, Rows: a.Rows(), First: rows.from, Step: 1, Count: rows.len()}
	if op == kernels.Transposed {
		swaps.First, swaps.Step = rows.to-1, -1
	}
	return launch.Queue(s, swaps.InColumns(launch.Card(s), device.TypeOf[T](), cols), "piv", piv, "gap_start", gap.from, "gap_width", gap.len(), "a", a)
}
