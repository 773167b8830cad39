package blockjacobi

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
)

// SweepsFor returns the variant for a batch with so many columns. Narrow pairs are
// quicker to sweep over, and wide ones halve the passes over memory.
func SweepsFor(t ptx.Type, class ptx.Class, batch, cols, multiprocessors int) Sweeps {
	if v := (Sweeps{DType: t, Width: wide}); v.fits(class) && cols > max(256, 768/batch) {
		return v
	}
	return Sweeps{t, narrow, batch*kernels.CeilDiv(cols, narrow) <= quickBlocks[t]*multiprocessors}
}

// mostSlices is where adding their Gram matrices starts to take longer than they save.
const mostSlices = 8

// Plan says how the blocks that run at once share out a batch.
type Plan struct{ Crews, CrewSize, Slices int }

// Blocks returns the grid.
func (p Plan) Blocks() int { return p.Crews * p.CrewSize }

// PlanFor plans for members that are pairs × Width columns wide, and whose dot products
// run over chunks × Width rows, on a device that runs resident blocks at once.
func PlanFor(batch, pairs, chunks, resident int) Plan {
	if slices := min(resident/(batch*pairs), chunks, mostSlices); slices > 1 {
		return Plan{batch, pairs * slices, slices}
	}
	var best Plan
	fewest := math.MaxInt
	for size := 1; size <= min(pairs, resident); size++ {
		crews := min(batch, resident/size)
		if turns := kernels.CeilDiv(batch, crews) * kernels.CeilDiv(pairs, size); turns < fewest {
			best, fewest = Plan{crews, size, 1}, turns
		}
	}
	return best
}
