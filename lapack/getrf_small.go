package lapack

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
)

// fitsSmallLU reports whether getrfSmall can factor a.
func fitsSmallLU[T Float](_ *device.Stream, a device.Matrix[T]) bool {
	return max(a.Rows(), a.Cols()) <= smalllu.MaxBlock
}

// getrfSmall is Getrf in one launch, for valid operands that are not empty.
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
