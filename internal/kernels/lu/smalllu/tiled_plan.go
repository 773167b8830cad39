package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Fits reports whether the kernel takes m×n matrices on the class.
func (v Tiled) Fits(class ptx.Class, m, n int) bool {
	return HasTiled(class) && max(m, n) <= maxTiledWarps*builder.WarpSize && resident(class, v.sharedBytes(m, n, false)) > 0
}

// TiledLaunch is the block of a launch of [Tiled], and its last argument.
type TiledLaunch struct{ Threads, SharedBytes, Ahead int }

// Geometry gives a block spare warps where too few others would use its multiprocessor while it waits for pivots.
func (v Tiled) Geometry(class ptx.Class, batch, m, n, multiprocessors int) TiledLaunch {
	const enough = 8 * builder.WarpSize
	threads, lean, spare := kernels.RoundUp(max(m, n), builder.WarpSize), v.sharedBytes(m, n, false), v.sharedBytes(m, n, true)
	switch blocks := resident(class, spare); {
	case blocks > 0 && batch <= multiprocessors, blocks == 1 && resident(class, lean) == 1:
		return TiledLaunch{max(threads, enough), spare, multiprocessors}
	case blocks == 2 && resident(class, lean) == 2: // more might not leave registers for both
		return TiledLaunch{max(threads, min(threads+2*builder.WarpSize, enough)), spare, 2 * multiprocessors}
	}
	return TiledLaunch{threads, lean, 0}
}

// PanelWidth returns how many of an m×n matrix's columns to factor first, if it does not fit
// whole: as many as fit, but no more than leaves a corner of which a multiprocessor holds two.
func (v Tiled) PanelWidth(class ptx.Class, m, n int) int {
	width := tileSize
	for resident(class, v.sharedBytes(m-width, n-width, false)) < 2 && v.Fits(class, m, width+tileSize) {
		width += tileSize
	}
	return width
}

func (v Tiled) sharedBytes(m, n int, spareWarps bool) int {
	rows, pad := kernels.RoundUp(m, tileSize), kernels.VectorLength(v.DType)
	narrowRows := 2 * kernels.CeilDiv(m, builder.WarpSize)
	if v.Job == Invert {
		narrowRows += tileSize + rows
	}
	if v.Job == Invert && spareWarps {
		narrowRows += rows
	}
	return (rows*(kernels.RoundUp(n, tileSize)+pad) + narrowRows*(tileSize+pad)) * v.DType.Size()
}

// resident returns how many blocks with that much dynamic shared memory a multiprocessor has room for.
func resident(class ptx.Class, sharedBytes int) int {
	const reserved, smallArrays = 1 << 10, 320 // for each block, by the driver and by the kernel
	return (class.MaxSharedBytes() + reserved) / (sharedBytes + reserved + smallArrays)
}
