package blas

import (
	"cmp"
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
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
	return product[T]{a.view, b.view, c, a.conjugated, b.conjugated}.queue(s, alpha, beta)
}

// product is operands that are known to be right.
type product[T Number] struct {
	a, b, c      device.Matrix[T]
	conjA, conjB bool
}

func (p product[T]) queue(s *device.Stream, alpha, beta T) error {
	if p.a.Cols() == 0 {
		alpha = 0
	}
	if p.c.Len() == 0 || alpha == 0 && beta == 1 {
		return nil
	}
	card := launch.Card(s)
	p.joinVectors(card)
	if gemm.PrefersTranspose(card, p.c.Rows(), p.c.Cols(), p.a.Cols(), orientation(p.c)) {
		p = product[T]{p.b.T(), p.a.T(), p.c.T(), p.conjB, p.conjA}
	}
	a, b, c := p.a, p.b, p.c
	problem := gemm.Problem{
		DType: device.TypeOf[T](), Batch: c.Batch(), M: c.Rows(), N: c.Cols(), K: a.Cols(),
		TransA: orientation(a), TransB: orientation(b), ConjA: p.conjA, ConjB: p.conjB, SingleA: isSingle(a), SingleB: isSingle(b),
		AlignedA: isAligned(a), AlignedB: isAligned(b), AlignedC: isAligned(c),
	}
	if alpha == 0 {
		problem.K = 0
	}
	plan := problem.Plan(card)
	parts := plan.Int("parts")
	if parts <= 1 {
		return launch.Queue(s, plan, "alpha", alpha, "beta", beta, "c", c, "a", a, "b", b)
	}
	w := launch.Scratch{Stream: s}
	partial := launch.Temporary[T](&w, parts*c.Batch(), c.Rows(), c.Cols())
	w.Queue(plan, "alpha", T(1), "beta", T(0), "c", partial, "a", a, "b", b)
	w.Queue(problem.PlanSum(card, parts), "alpha", alpha, "beta", beta, "c", c, "partial", partial)
	return w.Close()
}

// joinVectors makes one matrix of a batch of vectors that all meet the same factor, which is then read once.
func (p *product[T]) joinVectors(card tuning.Card) {
	switch batch := p.c.Batch(); {
	case batch < tuning.Gemm.For(card).JoinedVectors:
	case p.c.Cols() == 1 && isSingle(p.a):
		p.a, p.b, p.c = p.a.Member(0), asColumns(p.b, batch), asColumns(p.c, batch)
	case p.c.Rows() == 1 && isSingle(p.b):
		p.a, p.b, p.c = asColumns(p.a.T(), batch).T(), p.b.Member(0), asColumns(p.c.T(), batch).T()
	}
}

// isSingle reports whether all members of m are the same matrix.
func isSingle[T Number](m device.Matrix[T]) bool {
	member, _, _ := m.Strides()
	return member == 0
}

// asColumns returns the matrix whose columns are a batch of so many vectors.
func asColumns[T Number](x device.Matrix[T], batch int) device.Matrix[T] {
	member, row, _ := x.Strides()
	return x.Strided(0, [3]int{1, x.Rows(), batch}, [3]int{0, row, member})
}

// isAligned reports whether m can be read 16 bytes at a time, in its orientation.
func isAligned[T Number](m device.Matrix[T]) bool {
	if orientation(m) == kernels.Transposed {
		m = m.T()
	}
	_, row, col := m.Strides()
	return col == 1 && (int(m.Address())|row*device.TypeOf[T]().Size())%16 == 0
}
