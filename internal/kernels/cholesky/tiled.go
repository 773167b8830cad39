package cholesky

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	warps     = 4
	threads   = warps * builder.WarpSize
	minHeight = 64 // of a tile
	panelCols = 8  // that are finished at a time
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

// tileWidth and maxHeight keep a warp's sums within its registers.
func tileWidth(t ptx.Type) int { return minHeight / t.Parts() }

func maxHeight(class ptx.Class, t ptx.Type) int {
	if t.IsComplex() || t.IsDouble() && !class.HasFloat64MMA() {
		return minHeight
	}
	return 2 * minHeight
}

// tiledBlock writes one block's work, in a left-looking factorization. The block keeps its tile T in registers,
// where each warp has a band of its rows. It subtracts P·Qᴴ, as other blocks finish the tiles of those. Then it
// solves with the factor D on the diagonal or, if T is that tile and P is Q, factors T.
//
//	x
//	x x
//	Q Q D
//	x x x x
//	P P T x x
//
// So a tile is read once and written once, and the order of its sums does not depend on timing.
// A tile that is higher than wide may cross the diagonal, and then starts there.
type tiledBlock struct {
	Tiled
	operands // of the block's member
	progress
	k           *builder.Kernel
	class       ptx.Class
	block, warp tile.Group
	width, band int // the columns of a tile, and the rows of a warp

	member, top, left builder.Value  // the tile's place
	rows, cols        builder.Value  // its shape, which is less at an edge
	shared            builder.Ptr    // the memory that each phase uses in turn
	sums              tile.Registers // the warp's band
}

// Write implements [kernels.Variant].
func (v Tiled) Write(k *builder.Kernel, class ptx.Class) {
	b := &tiledBlock{Tiled: v, k: k, class: class, width: tileWidth(v.DType), band: v.Height / warps}
	k.Doc(summary, fmt.Sprintf(`batch * span * %d * (groups * p - span * groups * (groups - 1) / 2) x 1 x 1 blocks
where p = ceil(n / %d)
where groups = ceil(p / span)`, v.Height/b.width, v.Height))
	b.operands, b.block, b.warp = declareOperands(k, v.DType), tile.Block(k, class, threads), tile.Lanes(k, class, builder.WarpSize)
	k.FitBlocks(b.resident())
	b.shared = k.Shared("tiles", v.DType, max(b.ringLen(), b.layout(b.width, b.width).Len(), 2*b.panelLayout().Len()))
	b.takeTile()

	k.Comment("Load the warp's band of A.")
	b.sums = b.warp.Load(b.bandOf(b.a.Lower(0)), tile.MMAFragment(b.band, b.width))
	if class.HasFloat64MMA() {
		b.sums = b.sums.Convert(v.DType.Double())
	}
	b.subtractProducts()
	k.IfElse(k.All(b.top.Eq(b.left)), b.factor, b.solve)
	b.finish()
	k.If(b.zeros, b.zeroMirror)
}

// resident returns how many blocks the sums leave room for on a multiprocessor.
func (b *tiledBlock) resident() int {
	if b.Height > minHeight {
		return 2
	}
	return 3
}

// bandOf returns the warp's band of the tile in m.
func (b *tiledBlock) bandOf(m tile.View) tile.View {
	m.Rows = b.top.Add(b.rows)
	return m.From(b.bandTop().Add(b.top), b.left).AssumeAligned(1)
}

func (b *tiledBlock) bandTop() builder.Value { return b.k.Warp().Mul(b.band) }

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
		b.warp.Zeros(b.DType, b.panel(0).Fragment()).Store(mirror.From(0, at))
	})
}
