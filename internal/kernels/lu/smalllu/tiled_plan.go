package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
)

// fitsTiles reports whether [Tiled] takes m×n matrices.
func (p Problem) fitsTiles(m, n int) bool {
	return HasTiled(p.Card.Class) && max(m, n) <= maxTiledWarps*builder.WarpSize && p.resident(m, n, false) > 0
}

// planTiles gives a block spare warps where too few other blocks would use its multiprocessor while it waits for pivots.
// Spare warps are those beyond a thread for each row and each column, and a lean block has none.
func planTiles[V kernels.Variant](v V, p Problem) kernels.Plan {
	warps, enough, ahead := kernels.CeilDiv(max(p.M, p.N), builder.WarpSize), p.table().EnoughWarps.Of(p.DType), 0
	switch lean, spare := p.resident(p.M, p.N, false), p.resident(p.M, p.N, true); {
	case spare > 0 && p.Batch <= p.Card.Multiprocessors, spare == 1 && lean == 1:
		warps, ahead = max(warps, enough), p.Card.Multiprocessors
	case spare == 2 && lean == 2: // more might not leave registers for both
		warps, ahead = max(warps, min(warps+2, p.table().SharingWarps.Of(p.DType))), 2*p.Card.Multiprocessors
	}
	return plan(v, p).With("ahead", ahead, "warps", warps)
}

// FirstPart returns how many columns to factor first, for [Problem.SuitsParts]: as
// many as fit, but no more than leaves a trailing matrix of which a multiprocessor holds two.
func (p Problem) FirstPart() int {
	width := tileSize
	for p.resident(p.M-width, p.N-width, false) < 2 && p.fitsTiles(p.M, width+tileSize) {
		width += tileSize
	}
	return width
}

// resident returns how many blocks of [Tiled] with m×n matrices a multiprocessor has the shared memory for.
func (p Problem) resident(m, n int, spareWarps bool) int {
	static := builder.WarpSize*(p.DType.Size()+4) + 64 // bytes, mostly for the exact search
	rows, pad := kernels.RoundUp(m, tileSize), kernels.VectorLength(p.DType)
	narrowRows := 2 * kernels.CeilDiv(m, builder.WarpSize)
	if p.Job == Invert {
		narrowRows += tileSize + rows
	}
	if p.Job == Invert && spareWarps {
		narrowRows += rows
	}
	return p.Card.BlocksWithShared(static + (rows*(kernels.RoundUp(n, tileSize)+pad)+narrowRows*(tileSize+pad))*p.DType.Size())
}
