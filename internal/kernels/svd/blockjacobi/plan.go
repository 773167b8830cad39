package blockjacobi

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// SweepsFor returns the variant for a batch with so many columns. Narrow panel pairs are
// quicker to sweep over, and wide ones halve the passes over memory.
func SweepsFor(card tuning.Card, t ptx.Type, batch, cols int) Sweeps {
	table := tuning.SVD.For(card)
	if v := (Sweeps{DType: t, Width: wide}); v.fits(card.Class) && cols > max(table.WidePairCols.Of(t), table.WidePairTotal.Of(t)/batch) {
		return v
	}
	return Sweeps{t, narrow, t.IsComplex() || batch*kernels.CeilDiv(cols, narrow) <= quickBlocks[t]*card.Multiprocessors}
}

// mostSplits is how many partial Gram matrices the kernel can add. More would take longer than they save.
const mostSplits = 8

// Plan shares a batch among the resident blocks that the card runs at once. Members are
// height×cols, and their dot products run over the first rows.
func (v Sweeps) Plan(batch, height, cols, rows, resident int) kernels.Plan {
	plan, pairs := kernels.NewPlan(v, "batch", batch, "height", height, "cols", cols, "rows", rows), cols/v.Width
	if splits := min(resident/(batch*pairs), rows/v.Width, mostSplits); splits > 1 {
		return plan.With("members_at_once", batch, "member_blocks", pairs*splits, "splits", splits)
	}
	// Otherwise the busiest block should have the fewest panel pairs for each round of the batch.
	bestMembers, bestBlocks, fewest := 0, 0, math.MaxInt
	for blocks := 1; blocks <= min(pairs, resident); blocks++ {
		members := min(batch, resident/blocks)
		if work := kernels.CeilDiv(batch, members) * kernels.CeilDiv(pairs, blocks); work < fewest {
			bestMembers, bestBlocks, fewest = members, blocks, work
		}
	}
	return plan.With("members_at_once", bestMembers, "member_blocks", bestBlocks, "splits", 1)
}
