package laswp

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Swaps is Count interchanges in each of Batch members of that many Rows: the first
// in row First, and each of the others Step rows on. None of the sizes is 0, but for Count.
type Swaps struct{ Batch, Rows, First, Step, Count int }

func plan[V kernels.Variant](v V, s Swaps) kernels.Plan {
	return kernels.NewPlan(v, "batch", s.Batch, "rows", s.Rows, "first", s.First, "step", s.Step, "count", s.Count)
}

// InColumns plans to make them in that many columns: one by one if that is quicker,
// and otherwise by [Gather], in no more blocks than keep the card busy.
func (s Swaps) InColumns(card tuning.Card, t ptx.Type, cols int) kernels.Plan {
	table := tuning.Laswp.For(card)
	tiles, busy := kernels.CeilDiv(cols, tileCols), table.Blocks.Of(t)*card.Multiprocessors
	if s.Count <= table.ComposeSwaps.Of(t)+table.TileSwaps.Of(t)*(s.Batch*tiles/busy) || s.Batch >= table.SerialMembers.Of(t)*card.Multiprocessors {
		return plan(Serial{t}, s).With("cols", cols)
	}
	return plan(Gather{t}, s).With("cols", cols, "shares", min(tiles, kernels.CeilDiv(busy, s.Batch)))
}

// PlanIdentity plans an [Identity] of order n with count interchanges. It shares out the rows among no more blocks than keep the card busy.
func PlanIdentity(card tuning.Card, t ptx.Type, batch, n, count int) kernels.Plan {
	blocks, busy := kernels.CeilDiv(batch*kernels.RoundUp(n, identityLanes), threads), tuning.Laswp.For(card).Blocks.Of(t)*card.Multiprocessors
	return plan(Identity{t}, Swaps{batch, n, 0, 1, count}).With("shares", min(kernels.CeilDiv(n, identityRows), max(1, busy/blocks)))
}

// PlanPermutation plans a [Permutation] that follows as many of count interchanges as suits that, which is all or none.
func PlanPermutation(card tuning.Card, batch, rows, count int) (_ kernels.Plan, followed int) {
	if suitsFollowing(card, ptx.S32, batch*rows, count) {
		followed = count
	}
	return plan(Permutation{}, Swaps{batch, rows, 0, 1, followed}), followed
}

// PlanCopy plans a [Copy] of members that have a pivot for each row, or reports that it does not suit them.
func PlanCopy(card tuning.Card, t ptx.Type, batch, rows, cols int) (_ kernels.Plan, ok bool) {
	if batch*rows*cols == 0 || rows > round { // up to there, following a row takes far less than solving for it
		return kernels.Plan{}, false
	}
	widthBits := min(kernels.CeilLog2(cols), kernels.WarpBits)
	shares := min(kernels.CeilDiv(cols, 1<<widthBits), kernels.CeilDiv(card.ResidentThreads(), kernels.RoundUp(batch*rows, threads)))
	return plan(Copy{t}, Swaps{batch, rows, 0, 1, rows}).With("cols", cols, "width_bits", widthBits, "shares", shares), true
}

// suitsFollowing reports whether a thread may take each of so many rows through count interchanges. That work goes
// by their product, so it pays only for few interchanges, or for one round of [Gather] while the card has threads to spare.
func suitsFollowing(card tuning.Card, t ptx.Type, items, count int) bool {
	table := tuning.Laswp.For(card)
	return count <= table.FollowSwaps.Of(t) || items <= table.FollowThreads.Of(t)*card.Multiprocessors && count <= round
}
