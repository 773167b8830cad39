package gemm

import (
	"fmt"
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/tile"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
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
func (v Tiled) Write(k *builder.Kernel, class ptx.Class) {
	b := newBlock(k, class, v, v.tiling(class))
	b.multiply()
	b.update()
}

// Tall is [Tiled] with 128×64 tiles, for float64 factors that are not transposed, as in the
// updates of a factorization. Two blocks fit a multiprocessor, and hide each other's update of C.
type Tall struct{}

// Name implements [kernels.Variant].
func (Tall) Name() string { return "gemm-tall" }

// Write implements [kernels.Variant].
func (Tall) Write(k *builder.Kernel, class ptx.Class) {
	b := newBlock(k, class, Tiled{DType: ptx.F64, TransA: kernels.NoTrans, TransB: kernels.NoTrans}, tall)
	b.product.Depth = 8
	b.multiply()
	b.update()
}

// block writes one block's work.
//
// Slabs of A and B pass through a ring of stages in shared memory. Each warp
// sums a piece of the tile in registers, and reads its factors one step ahead of
// their use. The one barrier a slab comes before its last step: by then every
// warp has read all of the slab, so the next turn may fill its stage again, and
// the next slab has arrived.
type block struct {
	operands // of the tile alone
	tiling
	k       *builder.Kernel
	threads int

	pipeline     tile.Pipeline
	left, right  tile.Layout
	loadA, loadB *tile.Loader
	ring         builder.Ptr
	row, col     builder.Value // of the warp's piece
	product      *tile.Product
}

func newBlock(k *builder.Kernel, class ptx.Class, v Tiled, t tiling) *block {
	k.Doc(summary, fmt.Sprintf("batch * ceil(m / %d) * ceil(n / %d) x ceil(k / part_k) x 1 blocks", t.rows, t.cols))
	b := &block{operands: declareOperands(k, v.DType), tiling: t, k: k}
	b.threads = (b.rows / b.warpRows) * (b.cols / b.warpCols) * builder.WarpSize
	k.RequireThreads(b.threads)
	k.FitBlocks(b.resident)
	b.narrowToTile()
	b.prepare(v, class)
	return b
}

// prepare lays out the ring, points the loaders at the first slabs, and gives each warp its piece.
func (b *block) prepare(v Tiled, class ptx.Class) {
	k := b.k
	flipped := map[kernels.Trans]kernels.Trans{kernels.NoTrans: kernels.Transposed, kernels.Transposed: kernels.NoTrans}
	b.left = tile.LeftFactor(class, v.DType, b.rows, b.slab, v.TransA)
	b.right = tile.LeftFactor(class, v.DType, b.cols, b.slab, flipped[v.TransB]).T()
	b.loadA, b.loadB = tile.NewLoader(k, class, b.threads, b.left, b.a, b.m.Min(b.rows), b.slab), tile.NewLoader(k, class, b.threads, b.right, b.b, b.slab, b.n.Min(b.cols))
	b.pipeline, b.ring = tile.Pipeline{K: k, Class: class}, k.Shared("ring", v.DType, b.stages*b.stageLen())
	row, col := kernels.Coordinates(k.Warp(), b.cols/b.warpCols)
	b.row, b.col = row.Mul(b.warpRows), col.Mul(b.warpCols)
	b.product = tile.NewProduct(k, class, v.DType, b.warpRows, b.warpCols)
}

// narrowToTile moves the operands to the block's tile, and leaves m and n counting
// from there. Blocks go down bands of a few tiles, so that those which run
// together share much of A and B in the cache.
func (b *block) narrowToTile() {
	const band = 8
	tiles := func(n builder.Value, size int) builder.Value { return n.Sub(1).Bitcast(ptx.U32).Div(size).Add(1) }
	down, across, id := tiles(b.m, b.rows), tiles(b.n, b.cols), b.k.BlockID(builder.X).Bitcast(ptx.U32)
	member, inMember := kernels.DivMod(id, down.Mul(across))
	bandIndex, inBand := kernels.DivMod(inMember, across.Mul(band))
	top := bandIndex.Mul(band)
	tileCol, tileRow := kernels.DivMod(inBand, down.Sub(top).Min(band))
	row, col := tileRow.Add(top).Mul(b.rows).Bitcast(ptx.S32), tileCol.Mul(b.cols).Bitcast(ptx.S32)
	b.narrow(member, row, col)
}

func (b *block) stageLen() int { return b.left.Len() + b.right.Len() }

// fillRing starts to load all stages but one. The last slab goes first if it is short, so that the rest are whole.
func (b *block) fillRing() {
	b.k.Comment("Fill all of the ring but one stage.")
	short := b.depth.And(b.slab - 1)
	start := short.Gt(0).Select(b.depth.Sub(short), 0)
	b.move(start)
	b.k.For(0, b.stages-1, 1, func(i builder.Value) {
		isShort, stage := i.Eq(0).And(short.Gt(0)), b.ring.At(i.Mul(b.stageLen()))
		b.k.If(b.depth.Gt(i.Mul(b.slab)), func() {
			depth := isShort.Select(short, b.slab)
			b.loadA.Load(stage, b.m, depth)
			b.loadB.Load(stage.At(b.left.Len()), depth, b.n)
			b.move(isShort.Select(start.Neg(), b.slab))
		})
		b.pipeline.Commit()
	})
}

// move moves the loaders along the inner dimension.
func (b *block) move(by builder.Operand) {
	b.loadA.Move(0, by)
	b.loadB.Move(by, 0)
}

// read reads the factors of one step from the stage at the given offset.
func (b *block) read(stage builder.Operand, at int) tile.Factors {
	first, zero := b.ring.At(stage), b.k.Const(ptx.S32, 0)
	return b.product.Read(b.left.In(first, b.row, zero), b.right.In(first.At(b.left.Len()), zero, b.col), at)
}

// progress is what one turn of the loops over slabs hands to the next.
type progress struct {
	remaining    builder.Var // of the inner dimension
	stage, spent builder.Var // offsets of the stages to read and to fill
	factors      tile.FactorsVar
}

// multiply sums the products of all slabs, in loops with no branch, whose copies are spread among the arithmetic.
func (b *block) multiply() {
	k, ahead := b.k, (b.stages-1)*b.slab
	b.fillRing()
	steady := b.loadA.Wide.And(b.loadB.Wide).And(b.m.Ge(b.rows)).And(b.n.Ge(b.cols))
	steadyEnd := steady.Select(ahead, math.MaxInt32)
	b.prefetch(k, b.threads, b.depth.Le(steadyEnd), b.m.Min(b.rows), b.cols)
	b.pipeline.Await(b.stages - 2)
	p := progress{k.Var(ptx.S32, b.depth), k.Var(ptx.S32, 0), k.Var(ptx.S32, (b.stages-1)*b.stageLen()), b.product.Carry(b.read(0, 0))}

	turnWhileOver := func(end builder.Operand, load func(left, right builder.Ptr, part, parts int)) {
		k.While(func() builder.Pred { return k.All(p.remaining.Get().Gt(end)) }, func() { b.turn(p, load) })
	}
	k.Comment("Multiply, and load with no guards.")
	turnWhileOver(steadyEnd, func(left, right builder.Ptr, part, parts int) {
		b.loadA.LoadPart(left, part, parts)
		b.loadB.LoadPart(right, part, parts)
	})
	b.prefetch(k, b.threads, b.depth.Gt(steadyEnd), b.m.Min(b.rows), b.cols)
	k.Comment("Multiply, and load for a tile at an edge or out of alignment.")
	turnWhileOver(ahead, func(left, right builder.Ptr, part, parts int) {
		b.loadA.LoadPartInside(left, b.m, p.remaining.Get(), part, parts)
		b.loadB.LoadPartInside(right, p.remaining.Get(), b.n, part, parts)
	})
	k.Comment("Multiply the slabs that are left in the ring.")
	turnWhileOver(0, func(_, _ builder.Ptr, _, _ int) {})
}

// turn multiplies one slab, and before each step but the last has load do a part of its work.
func (b *block) turn(p progress, load func(left, right builder.Ptr, part, parts int)) {
	spent := b.ring.At(p.spent)
	step, current, factors := b.product.Depth, p.stage.Get(), p.factors.Get()
	parts := b.slab/step - 1
	for part := range parts {
		load(spent, spent.At(b.left.Len()), part, parts)
		if part == parts-1 {
			b.move(b.slab)
			b.pipeline.Commit()
		}
		next := b.read(current, (part+1)*step)
		b.product.Add(factors)
		factors = next
	}
	b.pipeline.Await(b.stages - 2)
	p.spent.Set(current)
	p.stage.Set(current.Eq((b.stages-1)*b.stageLen()).Select(0, current.Add(b.stageLen())))
	next := b.read(p.stage, 0)
	b.product.Add(factors)
	p.factors.Set(next)
	p.remaining.Set(p.remaining.Get().Sub(b.slab))
}
