package gemm

import (
	"fmt"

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

// tiling is how a block goes about its tile.
type tiling struct {
	warpRows, warpCols int // of the piece that one warp sums
	slab               int // columns of A, and rows of B, in one stage
	stages             int
	resident           int // blocks on a multiprocessor
}

func tileSizes(t ptx.Type, target ptx.Target) []int {
	if t == ptx.F64 && !tile.HasTensorCores(target) {
		return []int{32, 64} // arithmetic is the limit already
	}
	return []int{32, 64, 128}
}

func colsOf(size int) int { return min(size, tile.Knob("COLS", 128)) }

func tilingFor(t ptx.Type, size int, target ptx.Target) tiling {
	if !tile.HasTensorCores(target) {
		return map[int]tiling{32: {16, 16, 16, 2, 4}, 64: {32, 32, 16, 2, 2}, 128: {64, 32, 16, 2, 1}}[size]
	}
	line := 128 / t.Size()
	return map[int]tiling{
		32:  {16, 16, 32, 3, 4},
		64:  {32, 32, line, tile.Knob("S64", 3), tile.Knob("R64", 3)},
		128: {tile.Knob("WR", 64), tile.Knob("WC", 32), tile.Knob("D", line), tile.Knob("S", 4), 128 / colsOf(128)},
	}[size]
}

// block writes one block's work.
//
// Slabs of A and B pass through a ring of stages in shared memory. Each warp
// sums a piece of the tile in registers, and reads its factors one step ahead of
// their use. The one barrier a slab comes before its last step: by then every
// warp has read all of the slab, so its stage can be filled again, and the next
// slab has arrived.
type block struct {
	operands // of the tile alone
	tiling
	k                   *builder.Kernel
	size, cols, threads int

	pipeline     tile.Pipeline
	left, right  tile.Layout
	loadA, loadB *tile.Loader
	ring         builder.Ptr
	row, col     builder.Value // of the warp's piece
	product      *tile.Product
}

// Write implements [kernels.Variant].
func (v Tiled) Write(k *builder.Kernel, target ptx.Target) {
	k.Doc(summary, fmt.Sprintf("batch ceil(m / %d) ceil(n / %[1]d) x ceil(k / part_k) x 1 blocks", v.Size))
	b := block{operands: declareOperands(k, v.DType), tiling: tilingFor(v.DType, v.Size, target), k: k, size: v.Size, cols: colsOf(v.Size)}
	across := b.cols / b.warpCols
	b.threads = v.Size / b.warpRows * across * builder.WarpSize
	k.RequireThreads(b.threads)
	k.FitBlocks(b.resident)
	b.narrowToTile()

	flipped := map[kernels.Trans]kernels.Trans{kernels.NoTrans: kernels.Transposed, kernels.Transposed: kernels.NoTrans}
	b.left = tile.LeftFactor(target, v.DType, v.Size, b.slab, v.TransA)
	b.right = tile.LeftFactor(target, v.DType, b.cols, b.slab, flipped[v.TransB]).T()
	b.loadA, b.loadB = tile.NewLoader(k, target, b.threads, b.left, b.a), tile.NewLoader(k, target, b.threads, b.right, b.b)
	b.pipeline, b.ring = tile.Pipeline{K: k, Target: target}, k.Shared("ring", v.DType, b.stages*b.stageLen())
	row, col := tile.Coordinates(k.Warp(), across)
	b.row, b.col = row.Mul(b.warpRows), col.Mul(b.warpCols)
	b.product = tile.NewProduct(k, target, v.DType, b.warpRows, b.warpCols)

	b.multiply()
	b.update()
}

// narrowToTile moves the operands to the block's tile, and leaves m and n counting
// from there. Blocks go down bands of a few tiles, so that those which run
// together share much of A and B in the cache.
func (b *block) narrowToTile() {
	band := tile.Knob("BAND", 8)
	tiles := func(n builder.Value, size int) builder.Value {
		last, _ := tile.Coordinates(n.Sub(1), size)
		return last.Add(1).Bitcast(ptx.U32)
	}
	down, across, id := tiles(b.m, b.size), tiles(b.n, b.cols), b.k.BlockID(builder.X).Bitcast(ptx.U32)
	member, inMember := divide(id, down.Mul(across))
	bandIndex, inBand := divide(inMember, across.Mul(band))
	top := bandIndex.Mul(band)
	tileCol, tileRow := divide(inBand, down.Sub(top).Min(band))
	row, col := tileRow.Add(top).Mul(b.size).Bitcast(ptx.S32), tileCol.Mul(b.cols).Bitcast(ptx.S32)

	b.a, b.b, b.c = b.a.Member(member).From(row, 0), b.b.Member(member).From(0, col), b.c.Member(member).From(row, col)
	b.m, b.n = b.m.Sub(row), b.n.Sub(col)
}

func divide(a, b builder.Value) (quotient, remainder builder.Value) {
	quotient = a.Div(b)
	return quotient, a.Sub(quotient.Mul(b))
}

func (b *block) stageLen() int { return b.left.Len() + b.right.Len() }

// fill starts to load the next slabs into the stage at the given offset.
func (b *block) fill(stage, remaining builder.Value) {
	b.k.If(remaining.Gt(0), func() {
		b.loadA.Load(b.ring.At(stage), b.m, remaining)
		b.loadB.Load(b.ring.At(stage).At(b.left.Len()), remaining, b.n)
		b.loadA.Move(0, b.slab)
		b.loadB.Move(b.slab, 0)
	})
	b.pipeline.Commit()
}

func (b *block) multiply() {
	k, step := b.k, b.product.Depth
	read := func(stage builder.Operand, at int) tile.Factors {
		first, zero := b.ring.At(stage), k.Const(ptx.S32, 0)
		return b.product.Read(b.left.In(first, b.row, zero), b.right.In(first.At(b.left.Len()), zero, b.col), at)
	}
	k.Comment("Fill all of the ring but one stage.")
	k.For(0, b.stages-1, 1, func(i builder.Value) { b.fill(i.Mul(b.stageLen()), b.depth.Sub(i.Mul(b.slab))) })
	b.prefetch(b.depth.Le(tile.Knob("AHEAD", 128)))
	b.pipeline.Await(b.stages - 2)

	k.Comment("Multiply a slab a turn.")
	last := (b.stages - 1) * b.stageLen()
	stage, spent, carried := k.Var(ptx.S32, 0), k.Var(ptx.S32, last), b.product.Carry(read(0, 0))
	k.For(b.depth, 0, -b.slab, func(remaining builder.Value) {
		current, factors := stage.Get(), carried.Get()
		refill := func() {
			b.fill(spent.Get(), remaining.Sub((b.stages-1)*b.slab))
			b.prefetch(remaining.Sub(tile.Knob("AHEAD", 128) + 1).Bitcast(ptx.U32).Lt(b.slab))
		}
		staggered := b.threads > 128 && b.slab > 2*step && tile.Knob("STAG", 1) == 1
		for at := 0; at+step < b.slab; at += step {
			switch {
			case at == 0 && !staggered:
				refill()
			case staggered && at == 0:
				k.If(k.Any(k.Warp().And(4).Eq(0)), refill)
			case staggered && at == b.slab/2:
				k.If(k.Any(k.Warp().And(4).Ne(0)), refill)
			}
			next := read(current, at+step)
			b.product.Add(factors)
			factors = next
		}
		b.pipeline.Await(b.stages - 2)
		spent.Set(current)
		stage.Set(current.Eq(last).Select(0, current.Add(b.stageLen())))
		next := read(stage, 0)
		b.product.Add(factors)
		carried.Set(next)
	})
}

// prefetch asks for the tile of C, if now holds, so that it is in the cache when the sums are ready.
func (b *block) prefetch(now builder.Pred) {
	k, piece := b.k, tile.Knob("PIECE", 128)/b.c.First.Elem().Size()
	k.If(now.And(b.beta.Ne(0)), func() {
		across := b.cols / piece
		first, col := tile.Coordinates(k.ThreadID(), across)
		col = col.Mul(piece)
		k.For(first, b.m.Min(b.size), b.threads/across, func(row builder.Value) {
			b.c.At(row, col).When(col.Lt(b.n)).Prefetch(0)
		})
	})
}

// update writes the warp's piece of C.
func (b *block) update() {
	b.k.Comment("Update C.")
	row, col := b.row.Add(b.product.Row), b.col.Add(b.product.Col)
	c, rows, cols := b.c.From(row, col), b.m.Sub(row), b.n.Sub(col)
	inPairs := tile.Aligned(b.k, b.c, 2).And(b.n.Min(b.cols).And(1).Eq(0))
	b.k.IfElse(inPairs, func() {
		c := c
		c.Col = 1
		b.updateBy(2, c, rows, cols)
	}, func() { b.updateBy(1, c, rows, cols) })
}

// updateBy updates the lane's elements width at a time. It reads many before it
// writes any, since no load can be moved ahead of a store.
func (b *block) updateBy(width int, c kernels.View, rows, cols builder.Value) {
	type piece struct {
		at   builder.Ptr
		old  []builder.Value
		sums []builder.Var
	}
	var pieces []piece
	for i, sums := range b.product.Sums {
		line, inside := c.From(8*i, 0), rows.Gt(8*i)
		for j := 0; j < len(sums); j += width {
			at := line.At(0, tile.ColumnOf(j)).When(inside.And(cols.Gt(tile.ColumnOf(j))))
			pieces = append(pieces, piece{at, b.old(at).LoadVec(0, width), sums[j:]})
		}
		if len(pieces) < 16 && i+1 < len(b.product.Sums) {
			continue
		}
		for _, p := range pieces {
			p.at.StoreVec(0, kernels.Unroll(width, func(e int) builder.Value { return b.updated(p.old[e], p.sums[e].Get()) })...)
		}
		pieces = nil
	}
}
