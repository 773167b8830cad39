package sparse

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/csr"
	"github.com/ptxla/ptxla/internal/launch"
)

// Diagonal copies the diagonal of the m×n matrix a into d, a vector of min(m, n) elements. An entry that is not stored is 0.
func (a *CSR[T]) Diagonal(s *device.Stream, d device.Matrix[T]) error {
	out := check.Out("d", d)
	err := a.canFill(s, out)
	if n := min(a.Rows(), a.Cols()); err == nil && (d.Batch() != 1 || d.Rows() != n || d.Cols() != 1) {
		err = bad.Shape("%v must be %d×1 to go with a (%v)", out, n, a)
	}
	if err == nil {
		err = a.copyBlocks(s, check.PerMember(d))
	}
	return check.Named("sparse.CSR.Diagonal", err)
}

// DiagonalBlocks copies the k×k blocks on the diagonal of the n×n matrix a into the members of blocks, of which
// there are ⌈n/k⌉. If k does not divide n, the last is continued as the identity, so that it can still be inverted.
func (a *CSR[T]) DiagonalBlocks(s *device.Stream, blocks device.Matrix[T]) error {
	out := check.Out("blocks", blocks)
	err := cmp.Or(a.canFill(s, out), a.square(), check.Square(out))
	switch k := blocks.Rows(); {
	case err != nil:
	case k == 0:
		err = bad.Shape("%v must have at least one row", out)
	case blocks.Batch() != kernels.CeilDiv(a.rows, k):
		err = bad.Shape("%v must have %d members to go with a (%v)", out, kernels.CeilDiv(a.rows, k), a)
	default:
		err = a.copyBlocks(s, blocks)
	}
	return check.Named("sparse.CSR.DiagonalBlocks", err)
}

// canFill checks that a can be read on s, and out written beside it.
func (a *CSR[T]) canFill(s *device.Stream, out check.Operand) error {
	if err := a.usable(s); err != nil {
		return err
	}
	_, err := check.Operands(s, check.In("a's values", a.values), out)
	return err
}

func (a *CSR[T]) copyBlocks(s *device.Stream, blocks device.Matrix[T]) error {
	return launch.Queue(s, kernels.NewPlan(csr.Blocks{DType: device.TypeOf[T]()}, "count", blocks.Len(), "n", min(a.rows, a.cols), "size", blocks.Rows()),
		"row_ptr", a.rowPtr, "col_idx", a.colIdx, "values", a.values, "blocks", blocks)
}
