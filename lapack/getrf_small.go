package lapack

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
)

// suitsSmallLU reports whether a's members are best factored by a block or less
// each. A few of the largest that would fit are faster spread over the idle multiprocessors.
func suitsSmallLU[T Float](s *device.Stream, a device.Matrix[T]) bool {
	const quickInOneBlock, multiprocessorsEach = 128, 16
	few := a.Batch() <= max(1, s.Device().Info().Multiprocessors/multiprocessorsEach)
	return max(a.Rows(), a.Cols()) <= smalllu.MaxBlock && (!few || min(a.Rows(), a.Cols()) <= quickInOneBlock)
}

// getrfSmall is Getrf in one launch, for checked operands that are not empty.
func getrfSmall[T Float](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) error {
	batch, m, n := a.Shape()
	if max(m, n) <= smalllu.MaxWarp(device.TypeOf[T]()) {
		return gesvSmall(s, a, piv, a.Slice(0, m, 0, 0), info)
	}
	variant := smalllu.BlockFor(device.TypeOf[T](), smalllu.Factor, max(m, n))
	return launch.Run(s, variant, device.Grid{X: batch}, m, n, launch.View(a), launch.View(piv), launch.View(check.PerMember(info)))
}

// gesvSmall factors a, which fits in a warp, and solves for the columns of b if it has any.
func gesvSmall[T Float](s *device.Stream, a device.Matrix[T], piv device.Matrix[int32], b device.Matrix[T], info device.Matrix[int32]) error {
	batch, m, n := a.Shape()
	variant := smalllu.WarpFor(device.TypeOf[T](), smalllu.Factor, max(m, n))
	return launch.Run(s, variant, device.Grid{X: variant.Blocks(batch)},
		batch, m, n, launch.View(a), launch.View(piv), launch.View(check.PerMember(info)), b.Cols(), launch.View(b))
}
