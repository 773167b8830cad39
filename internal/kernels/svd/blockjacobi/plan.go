package blockjacobi

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// SweepsFor returns the variant for a batch with so many columns. Narrow pairs are
// quicker to sweep over, and wide ones halve the passes over memory.
func SweepsFor(card tuning.Card, t ptx.Type, batch, cols int) Sweeps {
	table := tuning.SVD.For(card)
	if v := (Sweeps{DType: t, Width: wide}); v.fits(card.Class) && cols > max(table.WidePairCols.Of(t), table.WidePairTotal.Of(t)/batch) {
		return v
	}
	return Sweeps{t, narrow, batch*kernels.CeilDiv(cols, narrow) <= quickBlocks[t]*card.Multiprocessors}
}

// mostSlices is how many Gram matrices the kernel can add. More would take longer than they save.
const mostSlices = 8

// Plan shares a batch among the resident blocks that the card runs at once. Members are
// height×cols, and their dot products run over the first rows.
func (v Sweeps) Plan(batch, height, cols, rows, resident int) kernels.Plan {
	plan, pairs := kernels.NewPlan(v, "batch", batch, "height", height, "cols", cols, "rows", rows), cols/v.Width
	if slices := min(resident/(batch*pairs), rows/v.Width, mostSlices); slices > 1 {
		return plan.With("crews", batch, "crew_size", pairs*slices, "slices", slices)
	}
	bestCrews, bestSize, fewest := 0, 0, math.MaxInt
	for size := 1; size <= min(pairs, resident); size++ {
		crews := min(batch, resident/size)
		if turns := kernels.CeilDiv(batch, crews) * kernels.CeilDiv(pairs, size); turns < fewest {
			bestCrews, bestSize, fewest = crews, size, turns
		}
	}
	return plan.With("crews", bestCrews, "crew_size", bestSize, "slices", 1)
}
