// Package kronmul generates the kernels that apply a Kronecker product, or its inverse, without forming it.
//
// A row of X has an index for each factor, so X is a tensor, and a factor acts on each fiber: the vector along its own
// axis. A pass applies a few adjacent factors. It sees X as a matrix whose rows are their indices, and whose columns
// are all other indices. A block copies some of those columns to shared memory, applies one factor after another in
// place, and copies the result out, so nothing is transposed.
//
//	Multiply    multiplies each fiber by the factor
//	Pair        does that for two factors that fill the shared memory, and copies nothing
//	Substitute  solves for each fiber with the factor's L and U
//
// [Merge] makes one factor of a few tiny ones beforehand, so that a pass takes more of them.
//
// A factor that is too large for these kernels gets a pass of Gemm, or of Getrs. Passes that shrink X go first, so no
// intermediate result is larger than both X and the result.
package kronmul

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// MaxFactors is the most factors in a pass.
const MaxFactors = 4

// Variants lists the family.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		for _, tiling := range tableFor(class).Multiply {
			if tiling.Fibers.Of(t) > 0 {
				all = append(all, Multiply{t, tiling.Order})
			}
		}
		if hasPair(class, t) {
			all = append(all, Pair{t})
		}
		all = append(all, Substitute{t}, Merge{t})
	}
	return all
}

func tableFor(class ptx.Class) *tuning.KronMulRows {
	return tuning.KronMul.For(tuning.Card{Class: class})
}

// tilingFor returns the smallest tiling that multiplies by a factor of some order, or nil.
func tilingFor(class ptx.Class, t ptx.Type, order int) *tuning.KronTiling {
	all := tableFor(class).Multiply
	for i := range all {
		if all[i].Order >= order && all[i].Fibers.Of(t) > 0 {
			return &all[i]
		}
	}
	return nil
}

// takesMMA reports whether sums of so many rows of a factor take tensor cores.
func takesMMA(class ptx.Class, rows int) bool { return class.HasFloat64MMA() && rows%8 == 0 }

// sumType returns the type of those sums, in which the factors are staged too.
func sumType(class ptx.Class, t ptx.Type, rows int) ptx.Type {
	if takesMMA(class, rows) {
		return t.Double()
	}
	return t
}
