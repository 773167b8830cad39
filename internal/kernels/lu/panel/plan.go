package panel

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Width returns the columns of a panel with that many rows: as many as its strips can all run at
// once. But long columns are left to Gemm, since every strip has to read all those before it.
func Width(card tuning.Card, t ptx.Type, batch, rows int) int {
	const granule = 32
	table := tuning.LU.For(card)
	switch {
	case rows > table.HugeRows.Of(t):
		return table.HugePanel.Of(t)
	case rows > MaxStripHeight(t):
		return table.DeepPanel.Of(t)
	}
	atOnce := max(table.LeastPanel.Of(t), card.Multiprocessors*stripsFor(t, rows).Width()/batch/granule*granule)
	if rows > maxStripCols {
		return min(atOnce, table.DeepPanel.Of(t))
	}
	return min(atOnce, maxStripCols)
}

func stripsFor(t ptx.Type, rows int) Strips {
	return Strips{t, max(minStripHeight, kernels.CeilPow2(rows))}
}

// PlanStrips plans [Strips] and the [Collect] that follows it, for a panel of at most [MaxStripHeight] rows.
func PlanStrips(t ptx.Type, batch, rows, cols int) (strips, collect kernels.Plan) {
	return kernels.NewPlan(stripsFor(t, rows), "batch", batch, "rows", rows, "cols", cols), kernels.NewPlan(Collect{t}, "batch", batch, "rows", rows, "cols", cols)
}

// Bands is how a tall panel is divided for [Slabs].
type Bands struct {
	Variant Slabs
	Height  int // of a band
	Width   int // the most columns for one launch
}

// BandsFor takes the widest bands that fit in shared memory, a block to a
// multiprocessor. If only narrow ones would, they go to a workspace instead.
func BandsFor(card tuning.Card, t ptx.Type, batch, rows, cols int) Bands {
	const smallArrays = 1 << 10
	narrowest, widest, most := tuning.LU.For(card).LeastBandCols.Of(t), maxBandWidth(card.Class, t), min(card.Multiprocessors, maxBands)
	room := (card.SharedBytes-smallArrays)/t.Size() - widest*widest
	// Lower bands are faster, but members of a batch have to share the multiprocessors.
	wanted := max(columnThreads, kernels.CeilDiv(rows, max(1, most/batch)))
	for limit := widest; limit >= narrowest; limit /= 2 {
		width := min(cols, limit)
		height := min(wanted, room/bandElements(1, width)-1)
		if kernels.CeilDiv(rows, height) <= most {
			return Bands{Slabs{t, true}, height, width}
		}
	}
	return Bands{Slabs{t, false}, wanted, min(cols, narrowest)}
}

// Plan plans a cooperative launch on as many members of the batch as can be resident, which is the plan's "batch".
func (p Bands) Plan(card tuning.Card, batch, rows, cols int) kernels.Plan {
	return kernels.NewPlan(p.Variant, "rows", rows, "cols", cols, "height", p.Height, "batch", min(batch, card.Multiprocessors/kernels.CeilDiv(rows, p.Height)))
}

// Workspace returns the shape of the workspace for bands that are not on chip: a row for each block that can run at once.
func (p Bands) Workspace(card tuning.Card, batch int) (rows, cols int) {
	return min(card.Multiprocessors, batch*maxBands), bandElements(p.Height, p.Width)
}

// maxBandWidth returns the most columns that [Slabs] takes. Every block keeps all of U.
func maxBandWidth(class ptx.Class, t ptx.Type) int {
	if class.MaxSharedBytes() < 128<<10 || t == ptx.C128 {
		return 32
	}
	return 64
}

// bandElements returns the size of a band: its columns, the sums and the places.
func bandElements(height, cols int) int { return (height | 1) * (cols + 2) }
