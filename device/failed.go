package device

import (
	"errors"
	"reflect"
)

// Failed returns a Matrix that carries err, for a function that allocates its result
// to return beside err. Any call that is given it, or a view of it, fails with err,
// so a chain of calls needs one check, at its end. Freeing it is harmless.
//
// If err comes of using such a Matrix, the result carries that first cause alone.
// A nil err gives the zero Matrix.
func Failed[T Scalar](err error) Matrix[T] {
	if err == nil {
		return Matrix[T]{}
	}
	first := &carriedError{err}
	errors.As(err, &first)
	return Matrix[T]{layout: layout{err: first}}
}

// failure is what a function that makes a matrix returns after an error.
func failure[T Scalar](function string, err error) (Matrix[T], error) {
	err = named(function, err)
	return Failed[T](err), err
}

// carriedError is why an earlier call made no matrix.
type carriedError struct{ cause error }

func (e *carriedError) Error() string { return e.cause.Error() }

func (e *carriedError) Is(target error) bool { return errors.Is(e.cause, target) }

// As finds any error in the cause but a list, such as linalg.BatchError. That
// would promise that the members not listed have results, and here none has.
func (e *carriedError) As(target any) bool {
	return reflect.TypeOf(target).Elem().Kind() != reflect.Slice && errors.As(e.cause, target)
}
