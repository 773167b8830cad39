package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
)

// isShorter reports whether stride a takes a shorter step through memory than b.
func isShorter(a, b int) bool { return max(a, -a) < max(b, -b) }

// orientation returns Transposed if m is better read down its columns than along its rows.
func orientation[T Number](m device.Matrix[T]) kernels.Trans {
	_, row, col := m.Strides()
	if m.Rows() > 1 && (m.Cols() == 1 || isShorter(row, col)) {
		return kernels.Transposed
	}
	return kernels.NoTrans
}

// isColumnMajor reports whether m has several columns, and is better read down those.
func isColumnMajor[T Number](m device.Matrix[T]) bool {
	return m.Cols() > 1 && orientation(m) == kernels.Transposed
}
