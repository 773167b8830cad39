package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/triangular/trsm"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/multiply"
)

// Trsm solves op(A)·X = alpha·B if side is Left, or X·op(A) = alpha·B if it is
// Right, for each member. A is the uplo triangle of the n×n matrix a, and op transposes,
// conjugates and transposes, or does nothing. b is n×k for Left and k×n for Right, and holds B on entry and X on return.
//
// The other triangle is never read, nor with Unit is the diagonal. If alpha is 0,
// X is 0 and nothing is read. The solve is backward stable however
// ill-conditioned A is. As in any BLAS, a zero on the diagonal is no error: it
// gives infinities or NaN.
func Trsm[T Number](s *device.Stream, side Side, uplo Uplo, trans Transpose, diag Diag, alpha T, a, b device.Matrix[T]) error {
	matrix, rhs := check.In("a", a), check.Out("b", b)
	sys, flagErr := newSystem(uplo, trans, diag, a, b)
	rows, cols := b.Rows(), b.Cols()
	right, sideErr := launch.Side(side)
	if right {
		sys, cols = system[T]{sys.a.T(), b.T(), !sys.lower, sys.conj, sys.diag}, a.Rows()
	} else {
		rows = a.Rows()
	}
	_, err := check.Operands(s, matrix, rhs)
	switch err = cmp.Or(sideErr, flagErr, err, check.Square(matrix), check.Shape(rhs, rows, cols, matrix)); {
	case err != nil || b.Len() == 0:
	case alpha == 0:
		err = Fill(s, 0, b)
	default:
		err = sys.solve(s, alpha)
	}
	return check.Named("blas.Trsm", err)
}

// solve solves a system that is not empty, for alpha times its right-hand sides.
func (sys system[T]) solve(s *device.Stream, alpha T) error {
	card, p := launch.Card(s), trsm.Problem{DType: device.TypeOf[T](), Diag: sys.diag, Conj: sys.conj}
	switch p.Batch, p.N, p.Cols = sys.x.Shape(); {
	case alpha == 1 && p.Cols == 1:
		return sys.solveVector(s)
	case alpha == 1 && p.SuitsTrsv(card):
		sys.x = columnsAsBatch(sys.x)
		return sys.solveVector(s)
	}
	plan, ok := p.Plan(card)
	if !ok {
		return sys.solveHalves(s, alpha)
	}
	sys = sys.asLower()
	return launch.Queue(s, plan, "alpha", alpha, "a", sys.a, "b", sys.x)
}

// solveHalves solves for one half of the unknowns, takes them out of the other
// half's equations with a product, and solves those.
func (sys system[T]) solveHalves(s *device.Stream, alpha T) error {
	const wholeTiles = 128 // of Trsm's kernels and of Gemm's
	n := sys.x.Rows()
	middle := kernels.RoundUp(n/2, wholeTiles)
	first, second, between := sys.part(0, middle), sys.part(middle, n), sys.a.Slice(middle, n, 0, middle)
	if !sys.lower {
		first, second, between = second, first, sys.a.Slice(0, middle, middle, n)
	}
	if err := first.solve(s, alpha); err != nil {
		return err
	}
	if err := (multiply.Product[T]{A: between, B: first.x, C: second.x, ConjA: sys.conj}).Queue(s, -1, alpha); err != nil {
		return err
	}
	return second.solve(s, 1)
}

// part returns the system of the unknowns [from, to) alone.
func (sys system[T]) part(from, to int) system[T] {
	sys.a, sys.x = sys.a.Slice(from, to, from, to), sys.x.Slice(from, to, 0, sys.x.Cols())
	return sys
}
