package smalllu

import (
	"testing"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// The emulator counts no registers, so it runs blocks that a GPU might refuse.
func TestTiledBlocksKeepToTheirLimit(t *testing.T) {
	for _, dtype := range kernels.Floats {
		v := Tiled{dtype, Factor}
		for m := tileSize; v.Fits(ptx.SM90.Class(), m, 1); m += tileSize {
			for n := tileSize; v.Fits(ptx.SM90.Class(), m, n); n += tileSize {
				if threads := v.Geometry(ptx.SM90.Class(), 1000, m, n, 132).Threads; threads < max(m, n) || threads > maxTiledWarps*builder.WarpSize {
					t.Fatalf("%d×%d in %v gets %d threads", m, n, dtype, threads)
				}
			}
		}
	}
}
