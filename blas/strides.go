package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/multiply"
)

// isShorter reports whether stride a takes a shorter step through memory than b.
func isShorter(a, b int) bool { return max(a, -a) < max(b, -b) }

// isColumnMajor reports whether m has several columns, and is better read down those.
func isColumnMajor[T Number](m device.Matrix[T]) bool {
	return m.Cols() > 1 && multiply.Orientation(m) == kernels.Transposed
}
