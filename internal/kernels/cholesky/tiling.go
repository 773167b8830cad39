package cholesky

import "github.com/ptxla/ptxla/ptx"

// tiling is how [Tiled] cuts up its work. A warp's sums take 64 registers, or in the larger tiles up to 128.
type tiling struct {
	width         int // of a tile
	warps, across int // of a block, and how many of them lie side by side during the products
	stages, depth int // of the ring, and the columns of P and Q in each
	resident      int // blocks that the registers must leave room for on a multiprocessor
}

const minHeight = 64

// maxHeight returns the height of the tiles for large matrices. They pay where smaller ones would wait for
// memory: for global memory in float64 on tensor cores, and for shared memory in float32 without them.
func maxHeight(class ptx.Class, t ptx.Type) int {
	if t.IsComplex() || t.IsDouble() != class.HasFloat64MMA() {
		return minHeight
	}
	return 2 * minHeight
}

func (v Tiled) tiling(class ptx.Class) tiling {
	const line = 128 // bytes
	t := tiling{width: minHeight / v.DType.Parts(), warps: 4, across: 1, stages: 3, depth: line / v.DType.Size(), resident: 3}
	if v.DType.IsComplex() && class.HasFloat64MMA() { // a panel's rows take as many registers as the sums
		t.resident = 2
	}
	switch {
	case !class.HasFloat64MMA(): // such cards have less shared memory, and a column lasts them longer
		t.stages, t.depth = 2, t.depth/2
		if v.Height > minHeight || v.DType.IsDouble() {
			t.resident = 2
		}
	case v.Height > minHeight:
		t.width, t.warps, t.across, t.resident = v.Height, 8, 2, 1
		if class.Target >= ptx.SM90 { // sm_80 has no room for more
			t.depth *= 2
		}
	}
	return t
}
