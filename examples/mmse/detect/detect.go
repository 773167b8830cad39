// Package detect is the job of the example mmse, apart so that ptxbench can time it too.
package detect

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/linalg"
)

// MMSE returns (HᴴH + noise·I)⁻¹·Hᴴ·y for each channel H and what was received through it.
// That estimates the symbols that were sent with the least mean squared error.
func MMSE[T blas.Number](s *device.Stream, h, y device.Matrix[T], noise T) (x device.Matrix[T], err error) {
	err = s.Scope(func(s *device.Stream) error {
		gram, _ := device.New[T](s, h.Batch(), h.Cols(), h.Cols())
		matched, _ := device.New[T](s, y.Batch(), h.Cols(), y.Cols())
		err := cmp.Or(blas.Gemm(s, blas.ConjTrans, blas.NoTrans, 1, h, h, 0, gram),
			blas.AddScalar(s, gram.Diag(0), noise, gram.Diag(0)),
			blas.Gemm(s, blas.ConjTrans, blas.NoTrans, 1, h, y, 0, matched))
		if err == nil {
			x, err = linalg.Solve(s, gram, matched)
			x = device.Keep(s, x)
		}
		return err
	})
	return x, err
}
