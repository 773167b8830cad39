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
// n×n matrix a, and op transposes or not. x is n×1, and holds b on entry and the solution on return.
//
// The other triangle is never read, nor with Unit is the diagonal. The solve is
// backward stable however ill-conditioned A is. As in any BLAS, a zero on the
// diagonal is no error: it gives infinities or NaN.
func Trsv[T Float](s *device.Stream, uplo Uplo, trans Transpose, diag Diag, a, x device.Matrix[T]) error {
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
	t, batch, n := device.TypeOf[T](), sys.x.Batch(), sys.x.Rows()
	if trsv.BatchedPays(t, batch, n, s.Device().Info().Multiprocessors) {
		variant := trsv.Batched{DType: t, Diag: sys.diag}
		return sys.solveInWarps(s, variant, variant.Blocks(batch))
	}
	if n <= trsv.MaxSmall {
		variant := trsv.SmallFor(t, sys.diag, n)
		return sys.solveInWarps(s, variant, variant.Blocks(batch))
	}

	grid, mailbox := device.Grid{X: trsv.Blocks(batch, n)}, launch.Mailbox(trsv.MailboxBytes(t, batch, n))
	if _, row, col := sys.a.Strides(); row == -1 || col == -1 {
		sys = sys.reversed()
	}
	if variant, lda, ok := sys.asRowMajor(); ok {
		aBatch, _, _ := sys.a.Strides()
		xBatch, incx, _ := sys.x.Strides()
		return launch.Run(s, variant, grid, batch, n, sys.a, aBatch, lda, sys.x, xBatch, incx, mailbox)
	}
	sys = sys.asLower()
	xBatch, incx, _ := sys.x.Strides()
	return launch.Run(s, trsv.Strided{DType: t, Diag: sys.diag}, grid, batch, n, sys.a, sys.x, xBatch, incx, mailbox)
}

// solveInWarps launches a variant in which no system waits for another.
func (sys system[T]) solveInWarps(s *device.Stream, variant kernels.Variant, blocks int) error {
	sys = sys.asLower()
	xBatch, incx, _ := sys.x.Strides()
	return launch.Run(s, variant, device.Grid{X: blocks}, sys.x.Batch(), sys.x.Rows(), sys.a, sys.x, xBatch, incx)
}

// asRowMajor returns the variant and its argument lda, if the triangle's rows or columns
// are contiguous. A column-major triangle is the transpose of the other row-major one.
func (sys system[T]) asRowMajor() (variant trsv.RowMajor, lda int, ok bool) {
	_, row, col := sys.a.Strides()
	variant, lda = trsv.RowMajor{DType: device.TypeOf[T](), Uplo: kernels.Upper, Trans: kernels.NoTrans, Diag: sys.diag}, row
	if col != 1 {
		variant.Trans, lda = kernels.Transposed, col
	}
	if sys.lower == (col == 1) {
		variant.Uplo = kernels.Lower
	}
	return variant, lda, row == 1 || col == 1
}
