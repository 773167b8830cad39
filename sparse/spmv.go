package sparse

import (
	"cmp"
	"errors"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/launch"
)

// SpMV sets Y = alpha·op(A)·X + beta·Y for each member, where op transposes or not,
// op(A) is m×n, x is n×k and y is m×k. x may be a batch of one, which serves every member.
//
// If beta is 0, y is not read and may hold anything, NaN included. If alpha is
// 0, neither a's values nor x are read.
//
// Trans sorts the entries on every call. For many products, call [CSR.Transpose] once.
func SpMV[T Float](s *device.Stream, trans Transpose, alpha T, a *CSR[T], x device.Matrix[T], beta T, y device.Matrix[T]) error {
	return check.Named("sparse.SpMV", spmv(s, trans, alpha, a, x, beta, y))
}

func spmv[T Float](s *device.Stream, trans Transpose, alpha T, a *CSR[T], x device.Matrix[T], beta T, y device.Matrix[T]) error {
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
		return a.multiply(s, alpha, x, beta, y)
	}
	t, err := a.transpose(s)
	if err != nil {
		return err
	}
	return errors.Join(t.multiply(s, alpha, x, beta, y), t.Free())
}

func (a *CSR[T]) multiply(s *device.Stream, alpha T, x device.Matrix[T], beta T, y device.Matrix[T]) error {
	const gridLimit = 65535 // along Y and Z
	plan := csr.PlanMultiply(device.TypeOf[T](), a.rows, a.values.Len())
	x = x.Broadcast(y.Batch(), x.Rows(), x.Cols())
	for part := range parts(y.Batch(), y.Cols(), gridLimit, gridLimit) {
		x, y := partOf(x, part), partOf(y, part)
		err := launch.Queue(s, plan, "alpha", alpha, "row_ptr", a.rowPtr, "col_idx", a.colIdx, "values", a.values,
			"x", x, "beta", beta, "y", y, "columns", y.Cols(), "members", y.Batch())
		if err != nil {
			return err
		}
	}
	return nil
}
