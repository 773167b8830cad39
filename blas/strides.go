package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/multiply"
)

// isColumnMajor reports whether m has several columns, and is better read down those.
func isColumnMajor[T Number](m device.Matrix[T]) bool {
	return m.Cols() > 1 && multiply.Orientation(m) == kernels.Transposed
}
