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

// Write implements [kernels.Variant].
func (v Tiled) Write(k *builder.Kernel, target ptx.Target) {
	k.Doc(summary, fmt.Sprintf("batch * ceil(m / %d) * ceil(n / %[1]d) x ceil(k / part_k) x 1 blocks", v.Size))
	b := block{operands: declareOperands(k, v.DType), tiling: v.tiling(target), k: k}
	b.threads = (b.size / b.warpRows) * (b.size / b.warpCols) * builder.WarpSize
	k.RequireThreads(b.threads)
	k.FitBlocks(b.resident)

	b.narrowToTile()
	b.prepare(v, target)
	b.multiply()
	b.update()
}

// prepare lays out the ring, points the loaders at the first slabs, and gives each warp its piece.
func (b *block) prepare(v Tiled, target ptx.Target) {
	k := b.k
	flipped := map[kernels.Trans]kernels.Trans{kernels.NoTrans: kernels.Transposed, kernels.Transposed: kernels.NoTrans}
	b.left = tile.LeftFactor(target, v.DType, v.Size, b.slab, v.TransA)
	b.right = tile.LeftFactor(target, v.DType, v.Size, b.slab, flipped[v.TransB]).T()
	b.loadA, b.loadB = tile.NewLoader(k, target, b.threads, b.left, b.a), tile.NewLoader(k, target, b.threads, b.right, b.b)
	b.pipeline, b.ring = tile.Pipeline{K: k, Target: target}, k.Shared("ring", v.DType, b.stages*b.stageLen())
	row, col := kernels.Coordinates(k.Warp(), b.size/b.warpCols)
	b.row, b.col = row.Mul(b.warpRows), col.Mul(b.warpCols)
	b.product = tile.NewProduct(k, target, v.DType, b.warpRows, b.warpCols)
}

// narrowToTile moves the operands to the block's tile, and leaves m and n counting
// from there. Blocks go down bands of a few tiles, so that those which run
// together share much of A and B in the cache.
func (b *block) narrowToTile() {
	const band = 8
	tiles := func(n builder.Value) builder.Value { return n.Sub(1).Bitcast(ptx.U32).Div(b.size).Add(1) }
	down, across, id := tiles(b.m), tiles(b.n), b.k.BlockID(builder.X).Bitcast(ptx.U32)
	member, inMember := kernels.DivMod(id, down.Mul(across))
	bandIndex, inBand := kernels.DivMod(inMember, across.Mul(band))
	top := bandIndex.Mul(band)
	tileCol, tileRow := kernels.DivMod(inBand, down.Sub(top).Min(band))
	row, col := tileRow.Add(top).Mul(b.size).Bitcast(ptx.S32), tileCol.Mul(b.size).Bitcast(ptx.S32)

	b.a, b.b, b.c = b.a.Member(member).From(row, 0), b.b.Member(member).From(0, col), b.c.Member(member).From(row, col)
	b.m, b.n = b.m.Sub(row), b.n.Sub(col)
}

func (b *block) stageLen() int { return b.left.Len() + b.right.Len() }

// fill starts to load the next slabs into the stage at the given offset.
func (b *block) fill(stage, remaining builder.Value) {
	b.k.If(remaining.Gt(0), func() {
		b.loadA.Load(b.ring.At(stage), b.m, remaining)
		b.loadB.Load(b.ring.At(stage).At(b.left.Len()), remaining, b.n)
		b.moveOn()
	})
	b.pipeline.Commit()
}

func (b *block) moveOn() {
	b.loadA.Move(0, b.slab)
	b.loadB.Move(b.slab, 0)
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

// multiply sums the products of all slabs. Most go through a loop with no branch,
// whose copies need no guards and are spread among the arithmetic. A second loop
// takes the last slabs, and tiles at an edge or out of alignment.
func (b *block) multiply() {
	k, ahead := b.k, (b.stages-1)*b.slab
	k.Comment("Fill all of the ring but one stage.")
	k.For(0, b.stages-1, 1, func(i builder.Value) { b.fill(i.Mul(b.stageLen()), b.depth.Sub(i.Mul(b.slab))) })
	steady := b.loadA.Wide.And(b.loadB.Wide).And(b.m.Ge(b.size)).And(b.n.Ge(b.size))
	steadyEnd := steady.Select(ahead+b.slab-1, math.MaxInt32)
	b.prefetch(b.depth.Le(steadyEnd))
	b.pipeline.Await(b.stages - 2)
	p := progress{k.Var(ptx.S32, b.depth), k.Var(ptx.S32, 0), k.Var(ptx.S32, (b.stages-1)*b.stageLen()), b.product.Carry(b.read(0, 0))}

	k.Comment("Multiply while whole slabs remain to be loaded.")
	k.While(func() builder.Pred { return k.All(p.remaining.Get().Gt(steadyEnd)) }, func() {
		b.turn(p, func(part, parts int) {
			b.loadA.LoadPart(b.ring.At(p.spent), part, parts)
			b.loadB.LoadPart(b.ring.At(p.spent).At(b.left.Len()), part, parts)
			if part == parts-1 {
				b.moveOn()
				b.pipeline.Commit()
			}
		})
	})
	b.prefetch(b.depth.Gt(steadyEnd))
	k.Comment("Multiply the rest.")
	k.While(func() builder.Pred { return k.All(p.remaining.Get().Gt(0)) }, func() {
		b.fill(p.spent.Get(), p.remaining.Get().Sub(ahead))
		b.turn(p, func(int, int) {})
	})
}

// turn multiplies one slab, and before each step but the last has load do a part of its work.
func (b *block) turn(p progress, load func(part, parts int)) {
	step, current, factors := b.product.Depth, p.stage.Get(), p.factors.Get()
	parts := b.slab/step - 1
	for part := range parts {
		load(part, parts)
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
