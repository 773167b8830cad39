package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/reduction"
	"github.com/ptxla/ptxla/internal/scalar"
)

// Sum adds up elements of each member of x. The shape of dst says which: for an m×n x,
//
//	1×1  receives the sum of all elements
//	m×1  receives the sum of each row
//	1×n  receives the sum of each column
//
// For a batch, a vector with an element for each member serves as batch×1×1. Only
// the latter broadcasts over the members in [Add] and the like, which take a vector by rows.
// To add members together, reshape x so that each is a row, and sum the columns.
//
// Here and in the other reductions, a NaN among the elements gives NaN.
func Sum[T Number](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.Sum", checkedReduce(s, reduce.Sum, x, x, dst))
}

// Mean is [Sum] divided by the number of elements that it adds, or NaN if there are none.
func Mean[T Number](s *device.Stream, x, dst device.Matrix[T]) error {
	err := checkedReduce(s, reduce.Sum, x, x, dst)
	if err == nil && dst.Len() > 0 {
		count := x.Rows() * x.Cols() * max(x.Batch(), dst.Batch()) / dst.Len()
		err = divScalar(s, dst, scalar.From[T](complex(float64(count), 0)), dst)
	}
	return check.Named("blas.Mean", err)
}

// Dot is [Sum] for the products of the elements of x and y, which have the same rows and columns.
// It conjugates neither, and so is BLAS's dotu.
func Dot[T Number](s *device.Stream, x, y, dst device.Matrix[T]) error {
	return check.Named("blas.Dot", checkedReduce(s, reduce.Dot, x, y, dst))
}

// Dotc is [Dot] with the conjugate of x: for vectors, the inner product xᴴ·y.
func Dotc[T Number](s *device.Stream, x, y, dst device.Matrix[T]) error {
	return check.Named("blas.Dotc", checkedReduce(s, reduce.Dotc, x, y, dst))
}

// Max finds the greatest of the elements that [Sum] would add, or -Inf if there are none.
func Max[T Float](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.Max", checkedReduce(s, reduce.Max, x, x, dst))
}

// Min finds the least of the elements that [Sum] would add, or +Inf if there are none.
func Min[T Float](s *device.Stream, x, dst device.Matrix[T]) error {
	return check.Named("blas.Min", checkedReduce(s, reduce.Min, x, x, dst))
}

// checkedReduce runs an op whose results have the type of the elements. y is x but for dot products.
func checkedReduce[T Number](s *device.Stream, op reduce.Op, x, y, dst device.Matrix[T]) error {
	per, err := checkReduction(s, x, y, &dst)
	if err != nil {
		return err
	}
	return reduction.Queue(s, reduction.Of[T](op, x, y), per, reduction.Results[T]{Values: dst})
}

// checkReduction checks the operands and returns what dst's shape asks for. It views
// a vector that has an element for each member as batch×1×1.
func checkReduction[T Number, Result device.Scalar](s *device.Stream, x, y device.Matrix[T], dst *device.Matrix[Result]) (reduction.Extent, error) {
	if x.Batch() != 1 || y.Batch() != 1 {
		*dst = check.PerMember(*dst)
	}
	first, second, out := check.In("x", x), check.In("y", y), check.Out("dst", *dst)
	_, err := check.Operands(s, first, second, out)
	if err := cmp.Or(err, check.Shape(second, x.Rows(), x.Cols(), first)); err != nil {
		return 0, err
	}
	return reduction.ExtentOf(first, x.Rows(), x.Cols(), out, dst.Rows(), dst.Cols())
}
