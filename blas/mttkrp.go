package blas

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kronecker"
)

// MTTKRP sets dst to the tensor, unfolded along a mode, times the Khatri-Rao product of the other modes' factors,
// which is not formed. Factor k is nₖ×r, and dst has the shape of factors[mode], whose elements are not read:
//
//	dst[i, c] = Σ X[i₀, i₁, …]·∏ factors[k][iₖ, c],  over all indices with i_mode = i, and for k ≠ mode
//
// Each member of tensor holds the ∏nₖ elements of an X in row-major order, with the last index fastest, and
// may have any shape. So may a whole batch hold a single X, as one of n₀×n₁×n₂ does. Any view is read where it
// lies, unless one of its gaps or transposes cuts through a mode, as in a padded 6×4 view of a 4×6 tensor,
// which is copied first. Nothing is conjugated. dst may be factors[mode] itself.
//
// Each element of the tensor is loaded once for every 32 columns, or 16 if complex. Those loads are
// made side by side and share the cache, so a high rank too reads the device's memory about once.
func MTTKRP[T Number](s *device.Stream, tensor device.Matrix[T], factors []device.Matrix[T], mode int, dst device.Matrix[T]) error {
	whole, _, err := kronecker.CheckMTTKRP(s, tensor, factors, mode, check.Out("dst", dst))
	switch {
	case err != nil || dst.Len() == 0:
	case tensor.Len() == 0:
		err = Fill(s, 0, dst)
	default:
		err = kronecker.MTTKRP(s, tensor, whole, factors, mode, dst, Copy[T])
	}
	return check.Named("blas.MTTKRP", err)
}
