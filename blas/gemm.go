package blas

import (
	"cmp"
	"fmt"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/launch"
)

// Gemm sets C = alpha·op(A)·op(B) + beta·C for each member, where each op
// transposes or not, op(A) is m×k, op(B) is k×n and C is m×n.
//
// If beta is 0, c is not read and may hold anything, NaN included. If alpha is
// 0, neither a nor b is read. The arithmetic has at least T's full precision.
func Gemm[T Float](s *device.Stream, transA, transB Transpose, alpha T, a, b device.Matrix[T], beta T, c device.Matrix[T]) error {
	left, leftErr := newFactor("a", transA, a)
	right, rightErr := newFactor("b", transB, b)
	err := cmp.Or(leftErr, rightErr)
	if err == nil {
		err = checkedMultiply(s, alpha, left, right, beta, "c", c)
	}
	return check.Named("blas.Gemm", err)
}

// Gemv sets y = alpha·op(A)·x + beta·y for each member, where op transposes
// or not, op(A) is m×n, x is n×1 and y is m×1. A zero alpha or beta
// means what it does to [Gemm].
func Gemv[T Float](s *device.Stream, trans Transpose, alpha T, a, x device.Matrix[T], beta T, y device.Matrix[T]) error {
	matrix, err := newFactor("a", trans, a)
	vector := factor[T]{check.In("x", x), x}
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
type factor[T Float] struct {
	operand check.Operand
	view    device.Matrix[T]
}

func newFactor[T Float](name string, trans Transpose, m device.Matrix[T]) (factor[T], error) {
	op, err := launch.Trans(trans)
	if err != nil {
		err = fmt.Errorf("for %s, %w", name, err)
	} else if op == kernels.Transposed {
		name, m = name+"ᵀ", m.T()
	}
	return factor[T]{check.In(name, m), m}, err
}

func checkedMultiply[T Float](s *device.Stream, alpha T, a, b factor[T], beta T, name string, c device.Matrix[T]) error {
	out := check.Out(name, c)
	_, err := check.Operands(s, a.operand, b.operand, out)
	if err := cmp.Or(err, check.Product(a.operand, b.operand), check.Shape(out, a.view.Rows(), b.view.Cols(), a.operand, b.operand)); err != nil {
		return err
	}
	return multiply(s, alpha, a.view, b.view, beta, c)
}

// multiply is [Gemm] on operands that are known to be right.
func multiply[T Float](s *device.Stream, alpha T, a, b device.Matrix[T], beta T, c device.Matrix[T]) error {
	if c.Len() == 0 {
		return nil
	}
	a, b, c = arranged(a, b, c)
	info := s.Device().Info()
	p := gemm.Problem{
		DType: device.TypeOf[T](), Batch: c.Batch(), M: c.Rows(), N: c.Cols(), K: a.Cols(),
		TransA: orientation(a), TransB: orientation(b), AlignedA: isAligned(a), AlignedB: isAligned(b), AlignedC: isAligned(c),
		SingleA: isSingle(a), SingleB: isSingle(b),
		Class: info.Class(), Multiprocessors: info.Multiprocessors,
	}
	if alpha == 0 || p.K == 0 {
		alpha, p.K = 0, 0
	}
	if p.K == 0 && beta == 1 {
		return nil
	}

	plan := gemm.PlanFor(p)
	if _, ok := plan.Variant.(gemm.Tiny); ok {
		return launch.Run(s, plan.Variant, device.Grid{X: plan.Blocks, SharedBytes: plan.SharedBytes},
			p.Batch, p.M, p.N, alpha, beta, c, p.K, a, b, plan.BlockBatch, plan.BlockM)
	}
	product := func(alpha, beta T, c device.Matrix[T]) error {
		args := []device.Arg{p.Batch, p.M, p.N, alpha, beta, c, p.K, plan.PartDepth, a, b, plan.Teams.Bits, plan.Teams.GapBits}
		if _, ok := plan.Variant.(gemm.Dots); !ok {
			args = args[:len(args)-2]
		}
		return launch.Run(s, plan.Variant, device.Grid{X: plan.Blocks, Y: plan.Parts, Threads: plan.Threads, SharedBytes: plan.SharedBytes}, args...)
	}
	if plan.Parts == 1 {
		return product(alpha, beta, c)
	}

	w, teams := launch.Scratch{Stream: s}, p.SumTeams(plan.Parts)
	partial := launch.Temporary[T](&w, plan.Parts*p.Batch, p.M, p.N)
	w.Do(func() error { return product(1, 0, partial) })
	w.Do(func() error {
		return launch.Run(s, gemm.Sum{DType: p.DType}, device.Grid{X: teams.Blocks(c.Len())},
			p.Batch, p.M, p.N, alpha, beta, c, plan.Parts, partial, teams.Bits, teams.GapBits)
	})
	return w.Close()
}

// arranged returns the same product in the form that the kernels are best at, which may be Cᵀ = Bᵀ·Aᵀ.
func arranged[T Float](a, b, c device.Matrix[T]) (_, _, _ device.Matrix[T]) {
	const fewVectors = 8
	if c.Batch() >= fewVectors { // vectors that meet one matrix make a matrix themselves
		switch {
		case c.Cols() == 1 && isSingle(a):
			a, b, c = a.Member(0), asColumns(b, c.Batch()), asColumns(c, c.Batch())
		case c.Rows() == 1 && isSingle(b):
			a, b, c = asColumns(a.T(), c.Batch()).T(), b.Member(0), asColumns(c.T(), c.Batch()).T()
		}
	}
	if gemm.PrefersTranspose(c.Rows(), c.Cols(), a.Cols(), orientation(c)) {
		return b.T(), a.T(), c.T()
	}
	return a, b, c
}

// isSingle reports whether all members of m are the same matrix.
func isSingle[T Float](m device.Matrix[T]) bool {
	member, _, _ := m.Strides()
	return member == 0
}

// asColumns returns the matrix whose columns are a batch of so many vectors.
func asColumns[T Float](x device.Matrix[T], batch int) device.Matrix[T] {
	member, row, _ := x.Strides()
	return x.Strided(0, [3]int{1, x.Rows(), batch}, [3]int{0, row, member})
}

// isAligned reports whether m can be read 16 bytes at a time, in its orientation.
func isAligned[T Float](m device.Matrix[T]) bool {
	if orientation(m) == kernels.Transposed {
		m = m.T()
	}
	_, row, col := m.Strides()
	return col == 1 && (int(m.Address())|row*device.TypeOf[T]().Size())%16 == 0
}
