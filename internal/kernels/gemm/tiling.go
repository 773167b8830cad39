package gemm

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels/tile"
	"github.com/ptxla/ptxla/ptx"
)

// tiling is how a block of [Tiled] goes about its tile.
type tiling struct {
	size               int
	warpRows, warpCols int // of the piece that one warp sums
	slab, stages       int // columns of A, and rows of B, in one stage of the ring; stages in it
	resident           int // blocks on a multiprocessor
	// Rough costs, to compare tilings by: of one column of A, and of updating C.
	stepCycles, updateCycles int
}

// tilings lists the tilings that pay. The largest tile spares the cache, but is
// alone on its multiprocessor, where nothing then hides its update of C.
func tilings(t ptx.Type, target ptx.Target) []tiling {
	switch tensor := tile.HasTensorCores(target); {
	case tensor && t == ptx.F64:
		return []tiling{
			{size: 32, warpRows: 16, warpCols: 16, slab: 32, stages: 3, resident: 4, stepCycles: 16, updateCycles: 500},
			{size: 64, warpRows: 32, warpCols: 32, slab: 16, stages: 3, resident: 3, stepCycles: 34, updateCycles: 2000},
			{size: 128, warpRows: 64, warpCols: 32, slab: 16, stages: 4, resident: 1, stepCycles: 126, updateCycles: 13000},
		}
	case tensor:
		return []tiling{
			{size: 32, warpRows: 16, warpCols: 16, slab: 32, stages: 3, resident: 6, stepCycles: 16, updateCycles: 250},
			{size: 64, warpRows: 32, warpCols: 32, slab: 32, stages: 3, resident: 3, stepCycles: 31, updateCycles: 1000},
		}
	case t == ptx.F64:
		return []tiling{
			{size: 32, warpRows: 16, warpCols: 16, slab: 16, stages: 2, resident: 4, stepCycles: 512, updateCycles: 500},
			{size: 64, warpRows: 32, warpCols: 32, slab: 16, stages: 2, resident: 2, stepCycles: 2048, updateCycles: 2000},
		}
	}
	return []tiling{
		{size: 32, warpRows: 16, warpCols: 16, slab: 16, stages: 2, resident: 4, stepCycles: 20, updateCycles: 250},
		{size: 64, warpRows: 32, warpCols: 32, slab: 16, stages: 2, resident: 2, stepCycles: 48, updateCycles: 1000},
		{size: 128, warpRows: 64, warpCols: 32, slab: 16, stages: 2, resident: 1, stepCycles: 160, updateCycles: 6500},
	}
}

// tiling returns the tiling of v's size.
func (v Tiled) tiling(target ptx.Target) tiling {
	all := tilings(v.DType, target)
	return all[slices.IndexFunc(all, func(t tiling) bool { return t.size == v.Size })]
}
