package krylov

import (
	"cmp"
	"reflect"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/sparse"
)

// Operator is a linear map. A *[sparse.CSR] is one.
type Operator[T blas.Number] interface {
	// Apply queues Y = A·X on s, and leaves x alone. It need not wait. A solver gives it one
	// member of n×k with contiguous columns, and may go on calling it for a while after it has found the answer.
	Apply(s *device.Stream, x, y device.Matrix[T]) error
}

// Func is a function as an [Operator].
type Func[T blas.Number] func(s *device.Stream, x, y device.Matrix[T]) error

// Apply calls f.
func (f Func[T]) Apply(s *device.Stream, x, y device.Matrix[T]) error {
	if f == nil {
		return bad.Argument("krylov.Func.Apply: the function is nil")
	}
	return f(s, x, y)
}

// Dense returns the operator of one square matrix, which may be any view. It does not copy a.
func Dense[T blas.Number](a device.Matrix[T]) Operator[T] { return dense[T]{a} }

type dense[T blas.Number] struct{ a device.Matrix[T] }

func (d dense[T]) Apply(s *device.Stream, x, y device.Matrix[T]) error {
	return blas.Gemm(s, blas.NoTrans, blas.NoTrans, 1, d.a, x, 0, y)
}

// orderOf checks an operator whose kind is known, and that it does not overlap the outputs. It returns its order, or -1 for another kind.
func orderOf[T blas.Number](s *device.Stream, name string, op Operator[T], outputs ...check.Operand) (int, error) {
	if v := reflect.ValueOf(op); op == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return 0, bad.Argument("%s is nil", name)
	}
	usable := func(m check.Operand) error {
		_, err := check.Operands(s, m)
		return cmp.Or(err, check.Apart(append(outputs, m)...))
	}
	switch op := op.(type) {
	case *sparse.CSR[T]:
		if op.Rows() != op.Cols() {
			return 0, bad.Shape("%s (%v) is not square", name, op)
		}
		return op.Rows(), usable(check.In(name, op.Values()))
	case dense[T]:
		matrix := check.In(name, op.a)
		err := cmp.Or(usable(matrix), check.Square(matrix))
		if err == nil && op.a.Batch() != 1 {
			err = bad.Shape("%v is a batch, and an operator is one matrix", matrix)
		}
		return op.a.Rows(), err
	case *Preconditioner[T]:
		return op.n, op.usable(s)
	}
	return -1, nil
}
