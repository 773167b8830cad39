package blas

import (
	"cmp"
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/multiply"
)

// Gemm sets C = alpha·op(A)·op(B) + beta·C for each member, where each op transposes, conjugates
// and transposes, or does neither. op(A) is m×k, op(B) is k×n and C is m×n.
//
// If beta is 0, c is not read and may hold anything, NaN included. If alpha is
// 0, neither a nor b is read. The arithmetic has at least T's full precision.
func Gemm[T Number](s *device.Stream, transA, transB Transpose, alpha T, a, b device.Matrix[T], beta T, c device.Matrix[T]) error {
	left, leftErr := newFactor("a", transA, a)
	right, rightErr := newFactor("b", transB, b)
	err := cmp.Or(leftErr, rightErr)
	if err == nil {
		err = checkedMultiply(s, alpha, left, right, beta, "c", c)
	}
	return check.Named("blas.Gemm", err)
}

// Gemv sets y = alpha·op(A)·x + beta·y for each member, where op(A) is m×n, x is n×1
// and y is m×1. op, and a zero alpha or beta, mean what they do to [Gemm].
func Gemv[T Number](s *device.Stream, trans Transpose, alpha T, a, x device.Matrix[T], beta T, y device.Matrix[T]) error {
	matrix, err := newFactor("a", trans, a)
	vector := factor[T]{check.In("x", x), x, false}
	if mismatch := check.Shape(vector.operand, matrix.view.Cols(), 1, matrix.operand); err == nil && mismatch != nil {
		_, err = check.Operands(s, matrix.operand, vector.operand, check.Out("y", y)) // which may be its cause
		err = cmp.Or(err, mismatch)
	}
	if err == nil {
		err = checkedMultiply(s, alpha, matrix, vector, beta, "y", y)
	}
	return check.Named("blas.Gemv", err)
}

// factor is a matrix as it enters a product: transposed already, if it is to be.
type factor[T Number] struct {
	operand    check.Operand
	view       device.Matrix[T]
	conjugated bool
}

func newFactor[T Number](name string, trans Transpose, m device.Matrix[T]) (factor[T], error) {
	op, err := launch.Trans(trans)
	conjugated := trans == ConjTrans && device.TypeOf[T]().IsComplex()
	switch {
	case err != nil:
		err = fmt.Errorf("for %s, %w", name, err)
	case conjugated:
		name, m = name+"ᴴ", m.T()
	case op == kernels.Transposed:
		name, m = name+"ᵀ", m.T()
	}
	return factor[T]{check.In(name, m), m, conjugated}, err
}

func checkedMultiply[T Number](s *device.Stream, alpha T, a, b factor[T], beta T, name string, c device.Matrix[T]) error {
	out := check.Out(name, c)
	_, err := check.Operands(s, a.operand, b.operand, out)
	if err := cmp.Or(err, check.Product(a.operand, b.operand), check.Shape(out, a.view.Rows(), b.view.Cols(), a.operand, b.operand)); err != nil {
		return err
	}
	return multiply.Product[T]{A: a.view, B: b.view, C: c, ConjA: a.conjugated, ConjB: b.conjugated}.Queue(s, alpha, beta)
}
