package linalg

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/scalar"
)

// Operand is the right side of [Add] and the like: a matrix, or a number on the host.
type Operand[T blas.Number] interface {
	device.Matrix[T] | float32 | float64 | complex64 | complex128 | int
}

// Add returns a + b element by element, without waiting for the device. b is a matrix or
// a number, which is rounded to T. For a number on the left, make it a matrix with [Full].
//
// Matrices broadcast: along each of the three axes they have the same size, or one has
// size 1 and repeats. The results of [Sum] and the other reductions fit that rule.
// A vector is a column, so it gives one value to each row: pass v.T() for NumPy's a + v.
func Add[T blas.Number, B Operand[T]](s *device.Stream, a device.Matrix[T], b B) (device.Matrix[T], error) {
	return arithmetic(s, "linalg.Add", a, b, blas.Add, blas.AddScalar)
}

// Sub returns a - b, as [Add] does a + b.
func Sub[T blas.Number, B Operand[T]](s *device.Stream, a device.Matrix[T], b B) (device.Matrix[T], error) {
	return arithmetic(s, "linalg.Sub", a, b, blas.Sub, func(s *device.Stream, a device.Matrix[T], alpha T, dst device.Matrix[T]) error {
		return blas.AddScalar(s, a, -alpha, dst)
	})
}

// Mul returns a·b element by element, as [Add] does a + b. [MatMul] is the matrix product.
func Mul[T blas.Number, B Operand[T]](s *device.Stream, a device.Matrix[T], b B) (device.Matrix[T], error) {
	return arithmetic(s, "linalg.Mul", a, b, blas.Mul, blas.MulScalar)
}

// Div returns a / b, as [Add] does a + b. Division by zero gives an infinity or NaN.
func Div[T blas.Number, B Operand[T]](s *device.Stream, a device.Matrix[T], b B) (device.Matrix[T], error) {
	return arithmetic(s, "linalg.Div", a, b, blas.Div, blas.DivScalar)
}

func arithmetic[T blas.Number, B Operand[T]](s *device.Stream, name string, a device.Matrix[T], b B,
	withMatrix func(s *device.Stream, a, b, dst device.Matrix[T]) error,
	withScalar func(s *device.Stream, a device.Matrix[T], alpha T, dst device.Matrix[T]) error,
) (device.Matrix[T], error) {
	if b, ok := any(b).(device.Matrix[T]); ok {
		rows, rowsFit := broadcastSize(a.Rows(), b.Rows())
		cols, colsFit := broadcastSize(a.Cols(), b.Cols())
		var mismatch error
		if !rowsFit || !colsFit {
			mismatch = bad.Shape("%v and %v do not broadcast to one shape", check.In("a", a), check.In("b", b))
		}
		return binary(s, name, a, b, mismatch, rows, cols, func(dst device.Matrix[T]) error { return withMatrix(s, a, b, dst) })
	}
	alpha, err := scalar.Fit[T]("b", b)
	if err != nil {
		return check.Failed[T](name, cmp.Or(a.Err(), err))
	}
	return unary(s, name, a, a.Rows(), a.Cols(), func(dst device.Matrix[T]) error { return withScalar(s, a, alpha, dst) })
}

func broadcastSize(a, b int) (size int, fit bool) {
	if a == 1 {
		return b, true
	}
	return a, b == 1 || b == a
}
