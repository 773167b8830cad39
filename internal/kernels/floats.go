package kernels

import (
	"github.com/ptxla/ptxla/ptx"
)

// Epsilon returns the distance from 1 to the next float of type t.
func Epsilon(t ptx.Type) float64 {
	if t == ptx.F32 {
		return 0x1p-23
	}
	return 0x1p-52
}

// SmallestNormal returns the least positive float of type t that has full precision.
func SmallestNormal(t ptx.Type) float64 {
	if t == ptx.F32 {
		return 0x1p-126
	}
	return 0x1p-1022
}
