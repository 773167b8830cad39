package kernels

import (
	"math/bits"

	"github.com/ptxla/ptxla/ptx"
)

// WarpBits is the base-2 logarithm of [builder.WarpSize].
const WarpBits = 5

// VectorLength returns how many elements of t the widest access moves.
func VectorLength(t ptx.Type) int { return 16 / t.Size() }

// CeilDiv returns how many pieces of the given size cover n.
func CeilDiv(n, size int) int { return (n + size - 1) / size }

// RoundUp returns the least multiple of size that is at least n.
func RoundUp(n, size int) int { return CeilDiv(n, size) * size }

// CeilLog2 returns the exponent of [CeilPow2].
func CeilLog2(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

// CeilPow2 returns the least power of two that is at least n.
func CeilPow2(n int) int { return 1 << CeilLog2(n) }

// Doublings lists the size classes least, 2·least, 4·least, ... up to most.
func Doublings(least, most int) (sizes []int) {
	for size := least; size <= most; size *= 2 {
		sizes = append(sizes, size)
	}
	return sizes
}

// Volume returns the product of the extents.
func Volume(extents []int) int {
	n := 1
	for _, extent := range extents {
		n *= extent
	}
	return n
}
