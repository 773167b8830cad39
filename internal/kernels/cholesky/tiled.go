package cholesky

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Tiled factors matrices of any order in one launch, with a block for each tile of Height rows. It is fastest if the rows
// of L are contiguous, or with Transposed its columns. On float64 tensor cores it sums in double precision, whatever DType is.
type Tiled struct {
	DType  ptx.Type
	Trans  kernels.Trans
	Height int
}

// Name implements [kernels.Variant].
func (Tiled) Name() string { return "potrf" }

// tiledBlock writes one block's work, in a left-looking factorization. The block keeps its tile T in registers.
// It subtracts P·Qᴴ, as other blocks finish the tiles of those. Then, with a band of T's rows in each
// warp, it solves with the factor D on the diagonal or, if T is that tile and P is Q, factors T.
//
//	x
//	x x
//	Q Q D
//	x x x x
//	P P T x x
//
// So a tile is written once, and the order of its sums does not depend on timing.
// A tile that is higher than wide may cross the diagonal, and then starts there.
type tiledBlock struct {
	Tiled
	tiling
	operands // with a and l at the block's member
	progress
	k             *builder.Kernel
	class         ptx.Class
	block, warp   tile.Group
	threads, band int         // of the block, and the rows of a warp
	shared        builder.Ptr // the memory that each phase uses in turn

	member, top, left builder.Value  // the tile's place
	rows, cols        builder.Value  // its shape, which is less at an edge
	sums              tile.Registers // the warp's band
}

// Write implements [kernels.Variant].
func (v Tiled) Write(k *builder.Kernel, class ptx.Class) {
	b := &tiledBlock{Tiled: v, tiling: v.tiling(class), k: k, class: class}
	b.threads, b.band = b.warps*builder.WarpSize, v.Height/b.warps
	k.Doc(summary, fmt.Sprintf(`batch * span * %d * (groups * p - span * groups * (groups - 1) / 2) x 1 x 1 blocks
where p = ceil(n / %d)
where groups = ceil(p / span)`, v.Height/b.width, v.Height))
	b.operands, b.block, b.warp = declareOperands(k, v.DType), tile.Block(k, class, b.threads), tile.Lanes(k, class, builder.WarpSize)
	k.FitBlocks(b.resident)
	b.shared = k.Shared("tiles", v.DType, max(b.ringLen(), b.solveLen(), 2*b.panelLayout().Len()))

	b.takeTile()
	k.If(b.zeros, b.zeroMirror)
	b.sums = b.inBands(b.subtractProducts())
	k.IfElse(k.All(b.top.Eq(b.left)), b.factor, b.solve)
	b.countTile()
}

// tileOf returns the block's tile in m.
func (b *tiledBlock) tileOf(m tile.View) tile.View {
	m.Rows = b.top.Add(b.rows)
	return m.From(b.top, b.left).AssumeAligned(1)
}

// bandOf returns the warp's band of that tile.
func (b *tiledBlock) bandOf(m tile.View) tile.View {
	return b.tileOf(m).From(b.k.Warp().Mul(b.band), 0)
}

// panel returns the ith panel of the warp's band.
func (b *tiledBlock) panel(i int) tile.Registers { return b.sums.Tile(0, i, b.band, panelCols) }

// eliminate moves the ith panel one place to the left, less x·lᴴ. As each finished panel thus
// makes way for the next, the loop over them stays rolled.
func (b *tiledBlock) eliminate(i int, x tile.Registers, l tile.Shared) {
	b.panel(i - 1).Set(b.panel(i))
	b.panel(i-1).MulSub(x, l.T().Conj())
}

// zeroMirror writes zeros to the tile's mirror image above the diagonal.
func (b *tiledBlock) zeroMirror() {
	mirror := b.bandOf(b.l.T().Lower(-1))
	b.k.For(0, b.cols, panelCols, func(at builder.Value) {
		b.warp.Zeros(b.DType, tile.MMAFragment(b.band, panelCols)).Store(mirror.From(0, at))
	})
}
