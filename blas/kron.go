package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/kron"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

// Kron sets dst, which is m·p × n·q, to the Kronecker product of the m×n matrix a and the p×q matrix b:
//
//	dst[i·p + k, j·q + l] = a[i, j]·b[k, l]
func Kron[T Number](s *device.Stream, a, b, dst device.Matrix[T]) error {
	left, right, out := check.In("a", a), check.In("b", b), check.Out("dst", dst)
	_, err := check.Operands(s, left, right, out)
	if err = cmp.Or(err, check.Shape(out, a.Rows()*b.Rows(), a.Cols()*b.Cols(), left, right)); err == nil {
		// A thread's work grows with the rows, so a single row goes faster as a column.
		if isColumnMajor(dst) || dst.Rows() == 1 {
			a, b, dst = a.T(), b.T(), dst.T()
		}
		// For short vectors b, the product is a·bᵀ laid end to end.
		if member, step, _ := dst.Strides(); dst.Cols() == 1 && b.Rows() < tuning.Kron.For(launch.Card(s)).ShortVector.Of(device.TypeOf[T]()) {
			b, dst = b.T(), dst.Strided(0, [3]int{dst.Batch(), a.Rows(), b.Rows()}, [3]int{member, b.Rows() * step, step})
		}
		err = pairRows(s, kron.Kronecker, a, b, dst)
	}
	return check.Named("blas.Kron", err)
}

// KhatriRao sets dst, which is m·p × n, to the column-wise Kronecker product of
// the m×n matrix a and the p×n matrix b:
//
//	dst[i·p + k, j] = a[i, j]·b[k, j]
func KhatriRao[T Number](s *device.Stream, a, b, dst device.Matrix[T]) error {
	left, right, out := check.In("a", a), check.In("b", b), check.Out("dst", dst)
	_, err := check.Operands(s, left, right, out)
	switch err = cmp.Or(err, check.SameCols(left, right), check.Shape(out, a.Rows()*b.Rows(), a.Cols(), left, right)); {
	case err != nil:
	case isColumnMajor(dst) && dst.Batch() == 1:
		err = pairRows(s, kron.Kronecker, columnsAsBatch(a), columnsAsBatch(b), columnsAsBatch(dst))
	default:
		err = pairRows(s, kron.KhatriRao, a, b, dst)
	}
	return check.Named("blas.KhatriRao", err)
}

// columnsAsBatch views the columns of a single matrix as a batch of vectors.
func columnsAsBatch[T Number](m device.Matrix[T]) device.Matrix[T] {
	_, row, col := m.Strides()
	return m.Strided(0, [3]int{m.Cols(), m.Rows(), 1}, [3]int{col, row, 1})
}

// pairRows queues either product, on operands that are known to be right.
func pairRows[T Number](s *device.Stream, kind kron.Kind, a, b, dst device.Matrix[T]) error {
	if dst.Len() == 0 {
		return nil
	}
	t, large := device.TypeOf[T](), a
	p := kron.Problem{Kind: kind, DType: t, A: kronOperand(a), B: kronOperand(b), Dst: kronOperand(dst), Offset: int(dst.Address()) / t.Size()}
	if p.BIsLarger() {
		large = b
	}
	return launch.Queue(s, p.Plan(launch.Card(s)), "a", a, "b", b, "dst", dst, "large", large)
}

func kronOperand[T Number](m device.Matrix[T]) kron.Operand {
	member, row, col := m.Strides()
	return kron.Operand{Batch: m.Batch(), Rows: m.Rows(), Cols: m.Cols(), Member: member, Row: row, Col: col, Packed: m.IsPacked()}
}
