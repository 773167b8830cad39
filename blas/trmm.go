package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/multiply"
)

// Trmm replaces B by alpha·op(A)·B if side is Left, or by alpha·B·op(A) if it is Right, for each member. A is the uplo
// triangle of the n×n matrix a, and b is n×k for Left and k×n for Right, as for [Trsm]. It does half the work of [Gemm].
//
// The other triangle is never read, nor with Unit is the diagonal. If alpha is 0, the result is 0 and nothing is read.
// An infinity or a NaN in B may reach any element of its own column, or with Right of its own row.
// It may take a workspace of b's size.
func Trmm[T Number](s *device.Stream, side Side, uplo Uplo, trans Transpose, diag Diag, alpha T, a, b device.Matrix[T]) error {
	right, sideErr := launch.Side(side)
	triangle, uploErr := launch.Uplo(uplo)
	op, transErr := launch.Trans(trans)
	diagonal, diagErr := launch.Diag(diag)
	matrix, out := check.In("a", a), check.Out("b", b)
	rows, cols := a.Rows(), b.Cols()
	if right { // Bᵀ = alpha·op(A)ᵀ·Bᵀ
		rows, cols, b = b.Rows(), a.Rows(), b.T()
	}
	if right != (op == kernels.Transposed) {
		a, triangle = a.T(), triangle.Other()
	}
	_, err := check.Operands(s, matrix, out)
	switch err = cmp.Or(sideErr, uploErr, transErr, diagErr, err, check.Square(matrix), check.Shape(out, rows, cols, matrix)); {
	case err != nil || b.Len() == 0:
	case alpha == 0:
		err = Fill(s, 0, b)
	default:
		err = multiply.Product[T]{
			A: a, B: b, C: b, ConjA: trans == ConjTrans && device.TypeOf[T]().IsComplex(),
			Triangles: multiply.Triangles{A: triangle, Unit: diagonal == kernels.Unit},
		}.QueueInPlace(s, alpha, Copy[T])
	}
	return check.Named("blas.Trmm", err)
}
