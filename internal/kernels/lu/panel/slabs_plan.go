package panel

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
)

// SlabPlan is how a tall panel is divided for [Slabs].
type SlabPlan struct {
	Variant Slabs
	Height  int // of a slab
	Width   int // the most columns for one launch
}

// SlabPlanFor takes the widest slabs that fit in shared memory, a block to a
// multiprocessor. If only narrow ones would, they go to a workspace instead.
func SlabPlanFor(t ptx.Type, class ptx.Class, batch, rows, cols, multiprocessors int) SlabPlan {
	const narrowest, smallArrays = 16, 1 << 10
	widest, most := maxSlabWidth(class), min(multiprocessors, maxSlabs)
	room := (class.MaxSharedBytes()-smallArrays)/t.Size() - widest*widest
	// Lower slabs are faster, but members of a batch have to share the multiprocessors.
	wanted := max(slabWorkers, kernels.CeilDiv(rows, max(1, most/batch)))
	for limit := widest; limit >= narrowest; limit /= 2 {
		width := min(cols, limit)
		height := min(wanted, room/slabElements(1, width)-1)
		if kernels.CeilDiv(rows, height) <= most {
			return SlabPlan{Slabs{t, true}, height, width}
		}
	}
	return SlabPlan{Slabs{t, false}, wanted, min(cols, narrowest)}
}

// Blocks returns the grid along X, which takes one member.
func (p SlabPlan) Blocks(rows int) int { return kernels.CeilDiv(rows, p.Height) }

// SharedBytes returns the dynamic shared memory of a block.
func (p SlabPlan) SharedBytes(cols int) int {
	if !p.Variant.OnChip {
		return 0
	}
	return slabElements(p.Height, cols) * p.Variant.DType.Size()
}

// MailboxBytes returns the size of the mailbox.
func (p SlabPlan) MailboxBytes(class ptx.Class, batch, rows int) int {
	width := maxSlabWidth(class)
	return batch * (2 + width*p.Blocks(rows)*(2+width)) * p.Variant.DType.Size()
}

// Workspace returns the shape of the workspace for slabs that are not on chip: a row for each block that can run at once.
func (p SlabPlan) Workspace(batch, multiprocessors int) (rows, cols int) {
	return min(multiprocessors, batch*maxSlabs), slabElements(p.Height, p.Width)
}

// maxSlabWidth returns the most columns that [Slabs] takes. Every block keeps all of U.
func maxSlabWidth(class ptx.Class) int {
	if class.MaxSharedBytes() < 128<<10 {
		return 32
	}
	return 64
}

// slabElements returns the size of a slab: its columns, the sums and the places.
func slabElements(height, cols int) int { return (height | 1) * (cols + 2) }
