package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/lu/panel"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
)

// inverseBordered is Inv for members somewhat too large for inverseSmall. It takes LU's
// steps until the corner S that is left suits that, and then puts a border round S⁻¹:
//
//	P·A = |L₁  |·|U₁ U₂|    A⁻¹ = |U₁ U₂|⁻¹·|  I        |·|L₁  |⁻¹·P
//	      |L₂ I| |   S |          |   I |   |-S⁻¹·L₂ S⁻¹| |   I|
func inverseBordered[T blas.Number](s *device.Stream, a, inv device.Matrix[T], info device.Matrix[int32]) error {
	f, batch, n := blockedLU[T]{lookAhead: newLookAhead(s), card: launch.Card(s)}, inv.Batch(), inv.Rows()
	f.a, f.piv = alignedTemporary[T](&f.Scratch, batch, n), launch.Temporary[int32](&f.Scratch, batch, n, 1)
	if f.Do(func() error { return blas.Copy(s, a, f.a) }); f.Err() != nil {
		return f.Close()
	}
	corner := f.factorPanels(smalllu.Invert)
	border, all := span{0, corner.from}, span{0, n}
	x := func(rows, cols span) device.Matrix[T] { return inv.Slice(rows.from, rows.to, cols.from, cols.to) }
	factors := f.block(border, border)

	f.Do(func() error { return inverseSmall(s, f.block(corner, corner), x(corner, corner), info) })
	f.Queue(kernels.NewPlan(panel.FinishInverse{DType: device.TypeOf[T]()}, "batch", batch, "n", border.len()), "diagonal", factors.Diag(0), "info", info)
	f.Do(func() error {
		return blas.Gemm(s, blas.NoTrans, blas.NoTrans, -1, x(corner, corner), f.block(corner, border), 0, x(corner, border))
	})
	f.Do(func() error { return blas.Identity(s, x(border, all)) })
	f.Do(func() error {
		return blas.Gemm(s, blas.NoTrans, blas.NoTrans, -1, f.block(border, corner), x(corner, all), 1, x(border, all))
	})
	f.Do(func() error {
		return blas.Trsm(s, blas.Left, blas.Upper, blas.NoTrans, blas.NonUnit, 1, factors, x(border, all))
	})
	f.Do(func() error {
		return blas.Trsm(s, blas.Right, blas.Lower, blas.NoTrans, blas.Unit, 1, factors, x(all, border))
	})
	f.Do(func() error { return swapRows(s, kernels.Transposed, f.piv, border, inv.T(), span{}) })
	return f.Close()
}

// alignedTemporary allocates square members whose rows all start at multiples of 16 bytes, as Gemm prefers.
func alignedTemporary[T blas.Number](w *launch.Scratch, batch, n int) device.Matrix[T] {
	return launch.Temporary[T](w, batch, n, kernels.RoundUp(n, kernels.VectorLength(device.TypeOf[T]()))).Slice(0, n, 0, n)
}
