package blas

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/kron"
	"github.com/ptxla/ptxla/internal/launch"
)

// shortVector is the length below which a vector b cannot keep a warp's stores together.
const shortVector = 64

// Kron sets dst, which is m·p × n·q, to the Kronecker product of the m×n matrix a and the p×q matrix b:
//
//	dst[i·p + k, j·q + l] = a[i, j]·b[k, l]
func Kron[T Float](s *device.Stream, a, b, dst device.Matrix[T]) error {
	left, right, out := check.In("a", a), check.In("b", b), check.Out("dst", dst)
	_, err := check.Operands(s, left, right, out)
	if err = cmp.Or(err, check.Shape(out, a.Rows()*b.Rows(), a.Cols()*b.Cols(), left, right)); err == nil {
		// A thread's work grows with the rows, so a single row goes faster as a column.
		if isColumnMajor(dst) || dst.Rows() == 1 {
			a, b, dst = a.T(), b.T(), dst.T()
		}
		// For short vectors b, the product is a·bᵀ laid end to end.
		if member, step, _ := dst.Strides(); dst.Cols() == 1 && b.Rows() < shortVector {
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
func KhatriRao[T Float](s *device.Stream, a, b, dst device.Matrix[T]) error {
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
func columnsAsBatch[T Float](m device.Matrix[T]) device.Matrix[T] {
	_, row, col := m.Strides()
	return m.Strided(0, [3]int{m.Cols(), m.Rows(), 1}, [3]int{col, row, 1})
}

// pairRows queues either product, on operands that are known to be right.
func pairRows[T Float](s *device.Stream, kind kron.Kind, a, b, dst device.Matrix[T]) error {
	if dst.Len() == 0 {
		return nil
	}
	t := device.TypeOf[T]()
	member, row, col := dst.Strides()
	offset := int(dst.Address()) / t.Size()
	variant := kron.Product{Kind: kind, DType: t, Wide: col == 1 && (offset|member|row|dst.Cols())%kernels.VectorLength(t) == 0}
	if flat := (kron.Flat{Kind: kind, DType: t}); !variant.Wide && dst.IsPacked() {
		if walk, ok := flat.WalkFor(kronFactor(a), kronFactor(b), dst.Batch(), dst.Len()); ok {
			blocks, geometry := walk.Geometry(a.Rows(), b.Rows(), b.Cols(), dst.Cols())
			large, ahead := readAhead(s, a, b, dst.Batch(), 1, blocks)
			return launch.Run(s, flat, device.Grid{X: blocks}, launch.Ints(geometry[:]),
				a, b, dst, large, large.Len(), ahead.Burst, ahead.PeriodBits)
		}
	}
	blocks, gapBits := variant.Geometry(dst.Batch(), a.Rows(), b.Rows(), dst.Cols())
	large, ahead := readAhead(s, a, b, dst.Batch(), kron.Passes(a.Rows()), blocks)
	return launch.Run(s, variant, device.Grid{X: blocks}, dst.Batch(), a.Rows(), b.Rows(), b.Cols(), dst.Cols(), gapBits,
		a, b, dst, large, large.Len(), ahead.Burst, ahead.PeriodBits)
}

func kronFactor[T Float](m device.Matrix[T]) kron.Factor {
	member, row, col := m.Strides()
	return kron.Factor{Batch: m.Batch(), Rows: m.Rows(), Cols: m.Cols(), Member: member, Row: row, Col: col}
}

// readAhead plans to prefetch the larger factor, for blocks that run through a once and through b that many times.
func readAhead[T Float](s *device.Stream, a, b device.Matrix[T], batch, passesOfB, blocks int) (large device.Matrix[T], ahead kron.ReadAhead) {
	large, passes := a, 1
	if b.Len() > a.Len() {
		large, passes = b, passesOfB
	}
	if large.IsPacked() && batch == 1 {
		ahead = kron.ReadAheadFor(device.TypeOf[T](), large.Len(), passes, blocks, s.Device().Info().Multiprocessors)
	}
	return large, ahead
}
