package multiply

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
)

// Orientation returns Transposed if m is better read down its columns than along its rows.
func Orientation[T device.Scalar](m device.Matrix[T]) kernels.Trans {
	_, row, col := m.Strides()
	if m.Rows() > 1 && (m.Cols() == 1 || max(row, -row) < max(col, -col)) {
		return kernels.Transposed
	}
	return kernels.NoTrans
}

// isSingle reports whether all members of m are the same matrix.
func isSingle[T device.Scalar](m device.Matrix[T]) bool {
	member, _, _ := m.Strides()
	return member == 0
}

// asColumns returns the matrix whose columns are a batch of so many vectors.
func asColumns[T device.Scalar](x device.Matrix[T], batch int) device.Matrix[T] {
	member, row, _ := x.Strides()
	return x.Strided(0, [3]int{1, x.Rows(), batch}, [3]int{0, row, member})
}

// isAligned reports whether m can be read 16 bytes at a time, in its orientation.
func isAligned[T device.Scalar](m device.Matrix[T]) bool {
	if Orientation(m) == kernels.Transposed {
		m = m.T()
	}
	_, row, col := m.Strides()
	return col == 1 && (int(m.Address())|row*device.TypeOf[T]().Size())%16 == 0
}
