package gemm

import (
	"fmt"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Tiled gives a block a Size×Size tile of C. It takes any strides, and is
// fastest if the rows of C are contiguous, and those of A and B as well, or with
// Transposed their columns.
type Tiled struct {
	DType          ptx.Type
	TransA, TransB kernels.Trans
	Size           int
}

// Name implements [kernels.Variant].
func (Tiled) Name() string { return "gemm" }

// Write implements [kernels.Variant].
func (v Tiled) Write(k *builder.Kernel, class ptx.Class) { v.write(k, class, v.tiling(class)) }

func (v Tiled) tiling(class ptx.Class) tuning.Tiling {
	all := tableFor(class).Tilings(v.DType)
	return all[slices.IndexFunc(all, func(t tuning.Tiling) bool { return t.Block.Rows == v.Size })]
}

// Tall is [Tiled] with 128×64 tiles, for float64 factors that are not transposed, as in the
// updates of a factorization. Two blocks fit a multiprocessor, and hide each other's epilogue.
type Tall struct{}

// Name implements [kernels.Variant].
func (Tall) Name() string { return "gemm-tall" }

// Write implements [kernels.Variant].
func (Tall) Write(k *builder.Kernel, class ptx.Class) {
	Tiled{DType: ptx.F64, TransA: kernels.NoTrans, TransB: kernels.NoTrans}.write(k, class, *tableFor(class).Tall)
}

// tiledBlock writes one block's work. The factors are double-buffered twice over:
//
//	global memory  →  a ring of stages in shared memory  →  registers    →  the warp's sums
//	                  Stages-1 slices ahead                 one step ahead
//
// A slice is Depth columns of A and rows of B. Its one barrier comes before its last step. By then
// every warp has read all of the slice, so its stage may be filled again, and the next slice has arrived.
type tiledBlock struct {
	operands // of the tile alone
	tuning.Tiling
	class   ptx.Class
	group   tile.Group
	threads int

	ring             builder.Ptr
	layoutA, layoutB tile.Layout
	warpRow, warpCol builder.Value // which of the warps' tiles
	sums             tile.Registers
	run              int // how many of a lane's sums one access to C can move

	edge triangle // what C's triangle leaves of the tile, if the kernel is for triangles
}

// wrongIfFitted are the variants in which ptxas 13.0 leaves out a wait on sm_90, as internal/ptxas
// finds, if it is told how many blocks to fit. Left to itself it fits as many, and keeps the wait.
var wrongIfFitted = []Tiled{{ptx.F32, kernels.Transposed, kernels.Transposed, 32}, {ptx.F64, kernels.Transposed, kernels.NoTrans, 64}}

func (v Tiled) write(k *builder.Kernel, class ptx.Class, t tuning.Tiling) {
	k.Doc(summary, fmt.Sprintf("batch * ceil(m / %d) * ceil(n / %d) x ceil(k / part_k) x 1 blocks", t.Block.Rows, t.Block.Cols))
	b := newTiledBlock(k, class, v.DType, t)
	if class != ptx.SM90.Class() || !slices.Contains(wrongIfFitted, v) {
		k.FitBlocks(t.Resident)
	}
	member, row, col := b.placeInBands(ceilDiv(b.m, t.Block.Rows), ceilDiv(b.n, t.Block.Cols))
	b.narrowToTile(member, row, col)
	b.layOut(v)
	b.mainLoop(v)
	b.epilogue()
}

func newTiledBlock(k *builder.Kernel, class ptx.Class, dtype ptx.Type, t tuning.Tiling) *tiledBlock {
	threads := t.Block.Rows / t.Warp.Rows * (t.Block.Cols / t.Warp.Cols) * builder.WarpSize
	return &tiledBlock{operands: declareSplitK(k, dtype), Tiling: t, class: class, threads: threads, group: tile.Block(k, class, threads)}
}

// placeInBands returns the block's place in a grid of down×across for each member. Blocks go
// down bands of a few rows, so that those which run together share much of A and B in the cache.
func (b *tiledBlock) placeInBands(down, across builder.Value) (member, row, col builder.Value) {
	const band = 8
	member, inMember := divMod(b.k.BlockID(builder.X), down.Mul(across))
	bandIndex, inBand := divMod(inMember, across.Mul(band))
	top := bandIndex.Mul(band)
	col, row = divMod(inBand, down.Sub(top).Min(band))
	return member, row.Add(top), col
}

func (b *tiledBlock) narrowToTile(member, row, col builder.Value) {
	b.narrow(member, row.Mul(b.Block.Rows), col.Mul(b.Block.Cols), b.Block.Rows, b.Block.Cols)
}

// layOut shares the tile among the warps, and declares the ring.
func (b *tiledBlock) layOut(v Tiled) {
	b.warpRow, b.warpCol = kernels.Coordinates(b.k.Warp(), b.Block.Cols/b.Warp.Cols)
	if b.class.HasFloat64MMA() {
		b.layOutForMMA(v)
	} else {
		b.layOutForFMA(v.DType)
	}
	b.ring = b.k.Shared("ring", v.DType, b.Stages*b.stageLen())
}

// layOutForMMA keeps each factor the way that it lies in global memory, swizzled.
func (b *tiledBlock) layOutForMMA(v Tiled) {
	class := b.class
	b.layoutA, b.layoutB = tile.LeftFactor(class, v.DType, b.Block.Rows, b.Depth), tile.RightFactor(class, v.DType, b.Depth, b.Block.Cols)
	if v.TransA == kernels.Transposed {
		b.layoutA = tile.RightFactor(class, v.DType, b.Depth, b.Block.Rows).T()
	}
	if v.TransB == kernels.Transposed {
		b.layoutB = tile.LeftFactor(class, v.DType, b.Block.Cols, b.Depth).T()
	}
	if class.Target < ptx.SM90 {
		b.Step = 4
	}
	b.sums, b.run = b.group.Warp().Accumulator(v.DType, b.Warp.Rows, b.Warp.Cols), min(2, kernels.VectorLength(v.DType))
}

// layOutForFMA makes a step the outer product of a column of A and a row of B. The copies transpose as need be
// to make both contiguous, so a lane reads them 16 bytes at a time. The padding spreads such a copy over the banks.
func (b *tiledBlock) layOutForFMA(t ptx.Type) {
	const down, across = 4, 8 // lanes
	vector := kernels.VectorLength(t)
	spread := func(size, lanes int) tile.Spread {
		return tile.Spread{Size: size, Lanes: lanes, Run: min(vector, size/lanes)}
	}
	b.layoutA, b.layoutB = tile.ColMajor(b.Block.Rows, b.Depth).Padded(vector), tile.RowMajor(b.Depth, b.Block.Cols).Padded(vector)
	rows, cols := spread(b.Warp.Rows, down), spread(b.Warp.Cols, across)
	b.sums, b.run = b.group.Warp().Zeros(t, tile.Blocked(rows, cols)), cols.Run
}

func (b *tiledBlock) stageLen() int { return b.layoutA.Len() + b.layoutB.Len() }

// stage returns the slices of A and B at an offset in the ring.
func (b *tiledBlock) stage(offset builder.Operand) (left, right tile.Shared) {
	first := b.ring.At(offset)
	return b.layoutA.In(b.k, first), b.layoutB.In(b.k, first.At(b.layoutA.Len()))
}

// epilogue updates the warp's tile of C, several elements at a time if C allows it.
func (b *tiledBlock) epilogue() {
	k, c := b.k, b.warpTile(b.c)
	k.Comment("Update C.")
	if b.run == 1 {
		b.update(c, 1, b.updatedTile)
		return
	}
	k.IfElse(b.movesRuns(), func() { b.update(c, b.run, b.updatedTile) }, func() { b.update(c, 1, b.updatedTile) })
}

func (b *tiledBlock) warpTile(c tile.View) tile.View {
	return c.Tile(b.warpRow, b.warpCol, b.Warp.Rows, b.Warp.Cols)
}

func (b *tiledBlock) movesRuns() builder.Pred {
	return b.c.Aligned(b.k, b.run).And(b.n.And(b.run - 1).Eq(0))
}

func (b *tiledBlock) updatedTile(_ int, old, sums tile.Registers) tile.Registers {
	return old.Zip(sums, b.updated)
}

// update reads many rows of C before it writes any, since no load can be moved ahead of a store.
// updated returns what becomes of the warp's rows from top on.
func (b *tiledBlock) update(c tile.View, run int, updated func(top int, old, sums tile.Registers) tile.Registers) {
	const fewestRows, accesses = 16, 16 // for each lane
	rows := min(b.Warp.Rows, max(fewestRows, accesses*min(run, 2)*builder.WarpSize/b.Warp.Cols))
	for i := range b.Warp.Rows / rows {
		sums, to := b.sums.Tile(i, 0, rows, b.Warp.Cols), c.From(i*rows, 0).AssumeAligned(run)
		from := to
		from.Rows = b.beta.Ne(0).Select(to.Rows, 0)
		updated(i*rows, b.group.Warp().Load(from, sums.Fragment()), sums).Store(to)
	}
}
