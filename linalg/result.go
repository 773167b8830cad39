package linalg

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
)

// A function with one result goes through unary, binary or scalars, which check its
// operands and have it fill the result. One with several uses allocate and conclude.

// compute allocates a result and has fill write it. It returns the result with
// a [BatchError], and frees it on any other error.
func compute[T device.Scalar](s *device.Stream, batch, rows, cols int, fill func(dst device.Matrix[T]) error) (device.Matrix[T], error) {
	dst, err := device.New[T](s, batch, rows, cols)
	if err == nil {
		err = fill(dst)
	}
	return keep(dst, err)
}

// keep returns m with err, unless that is fatal: then it frees m, and returns a matrix that carries err.
func keep[T device.Scalar](m device.Matrix[T], err error) (device.Matrix[T], error) {
	if isFatal(err) {
		err = errors.Join(err, m.Free())
		return device.Failed[T](err), err
	}
	return m, err
}

// named is [keep] that puts a function's name before the error.
func named[T device.Scalar](name string, m device.Matrix[T], err error) (device.Matrix[T], error) {
	return keep(m, check.Named(name, err))
}

// isFatal reports whether err leaves no member with a result.
func isFatal(err error) bool { return err != nil && !errors.As(err, new(BatchError)) }

// perMember has fill write a batch×1×1 temporary, and downloads it, even after a [BatchError].
func perMember[T device.Scalar](s *device.Stream, batch int, fill func(dst device.Matrix[T]) error) (values []T, err error) {
	var failed error
	w := launch.Scratch{Stream: s}
	dst := launch.Temporary[T](&w, batch, 1, 1)
	w.Do(func() error {
		if failed = fill(dst); isFatal(failed) {
			return failed
		}
		values, err = device.Download(s, dst)
		return err
	})
	if err := w.Close(); err != nil {
		return nil, err
	}
	return values, failed
}

// unary is [compute] for a function of one matrix, and puts the function's name before its errors.
func unary[T device.Scalar](s *device.Stream, name string, a device.Matrix[T], rows, cols int, fill func(dst device.Matrix[T]) error) (dst device.Matrix[T], err error) {
	matrix := check.In("a", a)
	batch, err := check.Operands(s, matrix)
	if err == nil && max(rows, cols) > math.MaxInt32 {
		err = tooLarge(matrix.String(), rows, cols)
	}
	if err == nil {
		dst, err = compute(s, batch, rows, cols, fill)
	}
	return named(name, dst, err)
}

// binary is [unary] for two matrices, whose batches broadcast. mismatch is what is wrong with their shapes, or nil.
func binary[T device.Scalar](s *device.Stream, name string, a, b device.Matrix[T], mismatch error, rows, cols int, fill func(dst device.Matrix[T]) error) (dst device.Matrix[T], err error) {
	left, right := check.In("a", a), check.In("b", b)
	batch, err := check.Operands(s, left, right)
	if err = cmp.Or(err, mismatch); err == nil && max(rows, cols) > math.MaxInt32 {
		err = tooLarge(fmt.Sprint(left, " and ", right), rows, cols)
	}
	if err == nil {
		dst, err = compute(s, batch, rows, cols, fill)
	}
	return named(name, dst, err)
}

func tooLarge(operands string, rows, cols int) error {
	return bad.Shape("the result for %s would be %d×%d, and no dimension may be above %d", operands, rows, cols, math.MaxInt32)
}

// scalars is [unary] for a number of each member. invalid is what is wrong with the other arguments, or nil.
func scalars[T, Scalar device.Scalar](s *device.Stream, name string, a device.Matrix[T], invalid error, fill func(device.Matrix[Scalar]) error) (values []Scalar, err error) {
	batch, err := check.Operands(s, check.In("a", a))
	if err = cmp.Or(err, invalid); err == nil {
		values, err = perMember(s, batch, fill)
	}
	return values, check.Named(name, err)
}

// allocate makes one of several results, which outlasts w.
func allocate[T device.Scalar](w *launch.Scratch, result *device.Matrix[T], shape ...int) {
	w.Do(func() (err error) {
		*result, err = device.New[T](w.Stream, shape...)
		return err
	})
}

// conclude is [keep] for several results.
func conclude[T device.Scalar](err error, results ...*device.Matrix[T]) error {
	for _, result := range results {
		*result, err = keep(*result, err)
	}
	return err
}
