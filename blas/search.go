package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/reduction"
)

// ArgMax finds where [Max] is: the column in each row, the row in each column, or
// for a whole m×n member the index i·n + j. As in NumPy, the first NaN wins, and
// else the first of equal elements. No elements, or more than 2³¹-1, are an error.
func ArgMax[T Float](s *device.Stream, x device.Matrix[T], dst device.Matrix[int32]) error {
	return check.Named("blas.ArgMax", checkedSearch[T](s, reduce.Max, x, dst))
}

// ArgMin is [ArgMax] for [Min].
func ArgMin[T Float](s *device.Stream, x device.Matrix[T], dst device.Matrix[int32]) error {
	return check.Named("blas.ArgMin", checkedSearch[T](s, reduce.Min, x, dst))
}

// Iamax is [ArgMax] for the greatest magnitude. As in BLAS, a complex element counts as |re| + |im|; positions count from 0.
func Iamax[T Number](s *device.Stream, x device.Matrix[T], dst device.Matrix[int32]) error {
	if device.TypeOf[T]().IsDouble() {
		return check.Named("blas.Iamax", checkedSearch[float64](s, reduce.MaxAbs1, x, dst))
	}
	return check.Named("blas.Iamax", checkedSearch[float32](s, reduce.MaxAbs1, x, dst))
}

// checkedSearch runs an op that compares numbers of type R.
func checkedSearch[R Float, T Number](s *device.Stream, op reduce.Op, x device.Matrix[T], dst device.Matrix[int32]) error {
	per, err := checkReduction(s, x, x, &dst)
	if err != nil || dst.Len() == 0 {
		return err
	}
	if err := reduction.CheckSearch(check.In("x", x), x.Rows(), x.Cols(), per); err != nil {
		return err
	}
	return reduction.Search[R](s, reduction.Among[R](op, x, per), per, dst)
}
