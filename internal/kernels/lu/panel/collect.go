package panel

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const collectTile = builder.WarpSize

// Collect moves the multipliers that [Strips] left into their rows of L. A strip
// cannot, as it would have to wait for the pivots of blocks that may not have started.
type Collect struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Collect) Name() string { return "getrf-collect" }

// Write implements [kernels.Variant].
func (v Collect) Write(k *builder.Kernel, _ ptx.Class) {
	const warps, perWarp, pitch = 8, collectTile / 8, collectTile + 1
	k.Doc("Moves the multipliers of getrf-strips to their places below the diagonal.", "batch x ceil(rows / 32) x ceil(cols / 32) blocks")
	k.RequireThreads(warps * builder.WarpSize)
	p, member := declarePanel(k, v.DType), k.BlockID(builder.X)
	work := declareWorkspace(k, v.DType, p, "the multipliers by columns; every byte is 0xFF again on return").member(member, p.cols)
	firstRow, firstCol := k.BlockID(builder.Y).Mul(collectTile), k.BlockID(builder.Z).Mul(collectTile)
	tile := k.Shared("tile", v.DType, collectTile*pitch)
	lines := kernels.Unroll(perWarp, func(i int) builder.Value { return k.Warp().Add(i * warps) })

	k.Comment("Read a tile by columns, and empty its slots.")
	row := firstRow.Add(k.Lane())
	place := work.places.When(row.Lt(p.rows)).LoadOr(row, -1)
	slots := kernels.Unroll(perWarp, func(i int) builder.Ptr {
		col := firstCol.Add(lines[i])
		return work.columns.At(col.MulAdd(work.pitch, row)).When(row.Lt(work.pitch).And(col.Lt(p.cols)))
	})
	for i, value := range kernels.Unroll(perWarp, func(i int) builder.Value { return slots[i].Load(0) }) {
		tile.Store(k.Lane().MulAdd(pitch, lines[i]), value)
		mailbox.Empty(slots[i])
	}
	k.Barrier()

	k.Comment("Write it by rows.")
	col := firstCol.Add(k.Lane())
	for _, line := range lines {
		to := place.Shuffle(line, builder.WarpSize)
		p.a.Member(member).At(to, col).When(col.Lt(to.Min(p.cols))).Store(0, tile.Load(line.MulAdd(pitch, k.Lane())))
	}
}
