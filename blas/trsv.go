package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/triangular/trsv"
	"github.com/ptxla/ptxla/internal/launch"
)

// Trsv solves op(A)·x = b for each member, where A is the uplo triangle of the
// n×n matrix a, and op is as for [Trsm]. x is n×1, and holds b on entry and the solution on return.
//
// The other triangle is never read, nor with Unit is the diagonal. The solve is
// backward stable however ill-conditioned A is. As in any BLAS, a zero on the
// diagonal is no error: it gives infinities or NaN.
func Trsv[T Number](s *device.Stream, uplo Uplo, trans Transpose, diag Diag, a, x device.Matrix[T]) error {
	matrix, vector := check.In("a", a), check.Out("x", x)
	sys, flagErr := newSystem(uplo, trans, diag, a, x)
	_, err := check.Operands(s, matrix, vector)
	if err = cmp.Or(flagErr, err, check.Square(matrix), check.Shape(vector, a.Rows(), 1, matrix)); err == nil && x.Len() > 0 {
		err = sys.solveVector(s)
	}
	return check.Named("blas.Trsv", err)
}

// solveVector solves a system of one column that is not empty.
func (sys system[T]) solveVector(s *device.Stream) error {
	p := trsv.Problem{DType: device.TypeOf[T](), Diag: sys.diag, Conj: sys.conj, Batch: sys.x.Batch(), N: sys.x.Rows()}
	if plan, ok := p.InWarps(launch.Card(s)); ok {
		return sys.asLower().queueVector(s, plan)
	}
	_, row, col := sys.a.Strides()
	if row == -1 || col == -1 {
		sys, row, col = sys.reversed(), -row, -col
	}
	uplo := kernels.Upper
	if sys.lower {
		uplo = kernels.Lower
	}
	switch {
	case col == 1 && !sys.conj:
		return sys.queueVector(s, p.RowMajor(uplo, kernels.NoTrans).With("lda", row))
	case row == 1 && !sys.conj: // a column-major triangle is the transpose of the other row-major one
		return sys.queueVector(s, p.RowMajor(uplo.Other(), kernels.Transposed).With("lda", col))
	case row == 1:
		return sys.queueVector(s, p.RowMajor(uplo.Other(), kernels.ConjTransposed).With("lda", col))
	}
	return sys.asLower().queueVector(s, p.Strided())
}

func (sys system[T]) queueVector(s *device.Stream, plan kernels.Plan) error {
	aBatch, _, _ := sys.a.Strides()
	xBatch, incx, _ := sys.x.Strides()
	return launch.Queue(s, plan, "a", sys.a, "a_batch", aBatch, "x", sys.x, "x_batch", xBatch, "incx", incx)
}
