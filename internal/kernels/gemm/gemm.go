package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Variants lists the family.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		for _, tiling := range tableFor(class).Tilings(t) {
			for _, transA := range kernels.Transposes {
				for _, transB := range kernels.Transposes {
					all = append(all, Tiled{t, transA, transB, tiling.Block.Rows})
				}
				all = append(all, TriangleTiled{t, transA, tiling.Block.Rows})
			}
		}
		all = append(all, Tiny{t}, Dots{t}, Sum{t}, TriangleTiny{t}, TriangleSum{t})
		for _, width := range fittedWidths(class, t) {
			all = append(all, Fitted{t, width}, TriangleFitted{t, width})
		}
	}
	if tableFor(class).Tall != nil {
		all = append(all, Tall{})
	}
	return all
}

func tableFor(class ptx.Class) *tuning.GemmRows { return tuning.Gemm.For(tuning.Card{Class: class}) }
