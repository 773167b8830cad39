package sparse

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/spmv"
)

// SpMV sets Y = alpha·op(A)·X + beta·Y for each member, where op(A) is A, Aᵀ or Aᴴ and is
// m×n, x is n×k and y is m×k. x may be a batch of one, which serves every member.
//
// If beta is 0, y is not read and may hold anything, NaN included. If alpha is
// 0, neither a's values nor x are read.
//
// The first transposed product sorts the entries by column. a keeps that order until it is
// freed, at up to 10 bytes an entry, and later products read its present values through it.
func SpMV[T Number](s *device.Stream, trans Transpose, alpha T, a *CSR[T], x device.Matrix[T], beta T, y device.Matrix[T]) error {
	return check.Named("sparse.SpMV", a.multiply(s, trans, alpha, x, beta, y))
}

// Apply sets Y = A·X, as [SpMV] does. It makes a the operator of an iterative method.
func (a *CSR[T]) Apply(s *device.Stream, x, y device.Matrix[T]) error {
	return check.Named("sparse.CSR.Apply", a.multiply(s, NoTrans, 1, x, 0, y))
}

func (a *CSR[T]) multiply(s *device.Stream, trans Transpose, alpha T, x device.Matrix[T], beta T, y device.Matrix[T]) error {
	op, err := launch.Trans(trans)
	if err = cmp.Or(err, a.usable(s)); err != nil {
		return err
	}
	in, out := check.In("x", x), check.Out("y", y)
	if _, err := check.Operands(s, check.In("a's values", a.values), in, out); err != nil {
		return err
	}
	rows, cols, name := a.rows, a.cols, "a"
	if op == kernels.Transposed {
		rows, cols, name = cols, rows, "the transpose of a"
	}
	switch {
	case x.Rows() != cols || y.Rows() != rows || x.Cols() != y.Cols():
		return bad.Shape("%s (%d×%d) times %v does not give %v", name, rows, cols, in, out)
	case y.Len() == 0:
		return nil
	case op == kernels.NoTrans:
		return spmv.Of(a).Multiply(s, alpha, x, beta, y)
	}
	j := newJob(s)
	columns := a.columns.get(j, a.rowPtr, a.captured, a.byColumnsForProducts)
	transpose := tiled(columns.pattern, columns.tiling, a.values)
	transpose.Origin, transpose.Conjugate = columns.origin, trans == ConjTrans
	j.Do(func() error { return transpose.Multiply(s, alpha, x, beta, y) })
	return j.finish()
}

func tiled[T Number](p pattern, tiling spmv.Tiling, values device.Matrix[T]) spmv.Matrix[T] {
	return spmv.Matrix[T]{Tiling: tiling, RowPtr: p.rowPtr, ColIdx: p.colIdx, Values: values}
}
