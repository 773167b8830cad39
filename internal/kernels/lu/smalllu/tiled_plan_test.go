package smalllu

import (
	"testing"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx/builder"
)

// The emulator counts no registers, so it runs blocks that a GPU might refuse.
func TestTiledBlocksKeepToTheirLimit(t *testing.T) {
	for _, dtype := range kernels.Numbers {
		p := Problem{Card: tuning.Cards["H100"], DType: dtype, Job: Factor, Batch: 1000}
		for p.M = tileSize; p.fitsTiles(p.M, 1); p.M += tileSize {
			for p.N = tileSize; p.fitsTiles(p.M, p.N); p.N += tileSize {
				plan := planTiles(Tiled{dtype, Factor}, p)
				if warps := plan.Int("warps"); warps*builder.WarpSize < max(p.M, p.N) || warps > maxTiledWarps {
					t.Fatalf("%d×%d in %v gets %d warps", p.M, p.N, dtype, warps)
				}
			}
		}
	}
}
