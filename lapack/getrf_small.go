package lapack

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
)

// suitsSmallLU reports whether a job on a's members is best done by a block or less each.
// A few of the largest that would fit are faster spread over the idle multiprocessors.
func suitsSmallLU[T Float](s *device.Stream, job smalllu.Job, a device.Matrix[T]) bool {
	const quickInOneBlock, multiprocessorsEach = 128, 16
	gpu := s.Device().Info()
	batch, m, n := a.Shape()
	few := batch <= max(1, gpu.Multiprocessors/multiprocessorsEach)
	if job == smalllu.Invert && smalllu.HasTiled(gpu.Class()) { // which makes the way through the factors quick
		few = !fillsDevice(s, batch)
	}
	return suitsTiles(s, job, a) || max(m, n) <= smalllu.MaxBlock && (!few || min(m, n) <= quickInOneBlock)
}

// suitsTiles reports whether the kernel for the tensor cores is the fastest for a job on a's members.
func suitsTiles[T Float](s *device.Stream, job smalllu.Job, a device.Matrix[T]) bool {
	variant := smalllu.Tiled{DType: device.TypeOf[T](), Job: job}
	return max(a.Rows(), a.Cols()) > smalllu.MaxWarp(variant.DType) && variant.Fits(s.Device().Info().Class(), a.Rows(), a.Cols())
}

// planTiles returns that kernel with its grid and its last argument.
func planTiles[T Float](s *device.Stream, job smalllu.Job, a device.Matrix[T]) (_ smalllu.Tiled, _ device.Grid, ahead int) {
	variant, gpu := smalllu.Tiled{DType: device.TypeOf[T](), Job: job}, s.Device().Info()
	block := variant.Geometry(gpu.Class(), a.Batch(), a.Rows(), a.Cols(), gpu.Multiprocessors)
	return variant, device.Grid{X: a.Batch(), Threads: block.Threads, SharedBytes: block.SharedBytes}, block.Ahead
}

// getrfSmall is Getrf with a block or less for each member, for checked operands that are not empty.
func getrfSmall[T Float](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) error {
	const quickByPanels = 192
	t := device.TypeOf[T]()
	batch, m, n := a.Shape()
	switch {
	case max(m, n) <= smalllu.MaxWarp(t):
		return gesvSmall(s, a, piv, a.Slice(0, m, 0, 0), info)
	case suitsTiles(s, smalllu.Factor, a):
		variant, grid, ahead := planTiles(s, smalllu.Factor, a)
		return launch.Run(s, variant, grid, m, n, a, piv, info, ahead)
	case smalllu.HasTiled(s.Device().Info().Class()) && (max(m, n) > quickByPanels || !fillsDevice(s, batch)):
		return getrfInParts(s, a, piv, info)
	}
	return launch.Run(s, smalllu.BlockFor(t, smalllu.Factor, max(m, n)), device.Grid{X: batch}, m, n, a, piv, info)
}

// getrfInParts is for members that do not quite fit the kernel for the tensor
// cores. That factors a first panel as a matrix of its own, and then the corner that is left.
func getrfInParts[T Float](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) error {
	f, variant := newBlockedLU(s, a, piv), smalllu.Tiled{DType: device.TypeOf[T](), Job: smalllu.Factor}
	first := span{0, variant.PanelWidth(f.gpu.Class(), a.Rows(), a.Cols())}
	f.factorLeading(first, info)
	f.factorCorner(span{first.to, piv.Rows()}, info)
	return f.Close()
}

// getrfWide is for members whose leading square suits getrfSmall. The other columns are only solved for.
func getrfWide[T Float](s *device.Stream, a device.Matrix[T], piv, info device.Matrix[int32]) error {
	f := newBlockedLU(s, a, piv)
	f.factorLeading(span{0, a.Rows()}, info)
	return f.Close()
}

// factorLeading factors the first columns, which suit getrfSmall, and updates the rest.
func (f *blockedLU[T]) factorLeading(first span, info device.Matrix[int32]) {
	f.Do(func() error { return getrfSmall(f.Stream, f.panel(first), f.piv.Slice(0, first.to, 0, 1), info) })
	f.update(f.Stream, first, span{0, f.a.Cols()}, first)
}

// gesvSmall factors a, which fits in a warp, and solves for the columns of b if it has any.
func gesvSmall[T Float](s *device.Stream, a device.Matrix[T], piv device.Matrix[int32], b device.Matrix[T], info device.Matrix[int32]) error {
	batch, m, n := a.Shape()
	variant := smalllu.WarpFor(device.TypeOf[T](), smalllu.Factor, max(m, n))
	return launch.Run(s, variant, device.Grid{X: variant.Blocks(batch)},
		batch, m, n, a, piv, info, b.Cols(), b)
}
