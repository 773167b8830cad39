package gemm

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
)

// tiling is how a block of [Tiled] or [Tall] goes about its tile.
type tiling struct {
	rows, cols         int
	warpRows, warpCols int // of the piece that one warp sums
	slab, stages       int // columns of A, and rows of B, in one stage of the ring; stages in it
	costs
}

// The tilings that pay. The largest tile spares the cache, but is alone on its
// multiprocessor, where nothing then hides its update of C.
var (
	tensor64 = []tiling{
		{32, 32, 16, 16, 32, 3, costs{resident: 4, step: 13, update: 500}},
		{64, 64, 32, 32, 16, 3, costs{resident: 3, step: 33, update: 1300}},
		{128, 128, 64, 32, 16, 4, costs{resident: 1, step: 122, update: 10000}},
	}
	tensor32 = []tiling{
		{32, 32, 16, 16, 32, 3, costs{resident: 4, step: 9, update: 900}},
		{64, 64, 32, 32, 32, 3, costs{resident: 3, step: 31, update: 1600}},
	}
	plain64 = []tiling{
		{32, 32, 16, 16, 16, 2, costs{resident: 4, step: 512, update: 500}},
		{64, 64, 32, 32, 16, 2, costs{resident: 2, step: 2048, update: 2000}},
	}
	plain32 = []tiling{
		{32, 32, 16, 16, 16, 2, costs{resident: 4, step: 20, update: 250}},
		{64, 64, 32, 32, 16, 2, costs{resident: 2, step: 48, update: 1000}},
		{128, 128, 64, 32, 16, 2, costs{resident: 1, step: 160, update: 6500}},
	}
	tall = tiling{128, 64, 64, 32, 16, 4, costs{resident: 2, step: 63, update: 4000}}
)

// tilings lists those of [Tiled].
func tilings(t ptx.Type, class ptx.Class) []tiling {
	switch tensor := class.HasFloat64MMA(); {
	case tensor && t == ptx.F64:
		return tensor64
	case tensor:
		return tensor32
	case t == ptx.F64:
		return plain64
	}
	return plain32
}

// tiling returns the tiling of v's size.
func (v Tiled) tiling(class ptx.Class) tiling {
	all := tilings(v.DType, class)
	return all[slices.IndexFunc(all, func(t tiling) bool { return t.rows == v.Size })]
}

// hasTall reports whether class has room for two blocks of [Tall] on a multiprocessor.
func hasTall(class ptx.Class) bool { return class.HasFloat64MMA() && class.Target >= ptx.SM90 }
