package gemm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/tile"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	fittedWarpRows = 16
	maxFittedWarps = 8 // which fit however many registers they take

	// A slab is a whole number of steps, and its rows miss each other's banks without padding.
	fittedSlab, fittedStep = 36, 4
)

// fittedWidths lie between the sizes of [Tiled], and need little padding.
var fittedWidths = []int{24, 40, 56, 72}

// Fitted serves the shapes that the tiles of [Tiled] fit badly. A block takes Width
// columns of C, and 16 rows for each warp that the launch gives it. It copies one
// element at a time, so its speed does not depend on alignment. It needs tensor cores.
type Fitted struct {
	DType ptx.Type
	Width int
}

// Name implements [kernels.Variant].
func (Fitted) Name() string { return "gemm-fitted" }

// minWarps is how many warps cover a line of either slab.
func (v Fitted) minWarps() int { return kernels.CeilDiv(max(v.Width, fittedSlab), builder.WarpSize) }

// right is the layout of a slab of B.
func (v Fitted) right() tile.Layout {
	padding := 0
	if v.DType == ptx.F64 {
		padding = 4
	}
	return tile.Layout{Rows: fittedSlab, Cols: v.Width, Row: v.Width + padding, Col: 1}
}

// SharedBytes returns the dynamic shared memory for a part of the given depth: its stages, or the tile of C.
func (v Fitted) SharedBytes(warps, depth int) int {
	rows, stages := warps*fittedWarpRows, min(2, kernels.CeilDiv(depth, fittedSlab))
	return v.DType.Size() * max(stages*(v.right().Len()+rows*fittedSlab), rows*v.Width)
}

// costs has the registers and the shared memory of sm_90 set how many blocks are resident.
func (v Fitted) costs(warps, depth int) costs {
	rows, size := warps*fittedWarpRows, v.DType.Size()
	residentWarps := 20
	if v.Width > 40 {
		residentWarps = 16
	}
	return costs{
		resident: min(residentWarps/warps, ptx.SM90.MaxSharedBytes()/(v.SharedBytes(warps, depth)+1024)),
		step:     rows*v.Width/128 + (rows+v.Width)*size/32,
		update:   rows*v.Width/3 + 400,
		stall:    20,
	}
}

// fittedBlock writes one block's work. Slabs of B and A pass through two stages in
// shared memory, and then the sums do, so that C too is accessed in the order of memory.
// What lies past the last row or column is left as it is, since it reaches no sum that is stored.
type fittedBlock struct {
	operands // of the tile alone
	Fitted
	k        *builder.Kernel
	pipeline tile.Pipeline
	shared   builder.Ptr
	height   builder.Value // of a whole tile
	top      builder.Value // the warp's first row
	product  *tile.Product
}

// Write implements [kernels.Variant].
func (v Fitted) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary, fmt.Sprintf(`batch * ceil(m / rows) * ceil(n / %d) x ceil(k / part_k) x 1 blocks
of 32 * warps threads
with max(stages * (%d + %d * rows), %[1]d * rows) * %[4]d bytes of dynamic shared memory
where rows = %d * warps
where stages = min(2, ceil(part_k / %[3]d))
where warps is from %[6]d to %d`, v.Width, v.right().Len(), fittedSlab, v.DType.Size(), fittedWarpRows, v.minWarps(), maxFittedWarps))
	b := fittedBlock{operands: declareOperands(k, v.DType), Fitted: v, k: k, pipeline: tile.Pipeline{K: k, Class: class}}
	b.shared = k.DynamicShared("stages", v.DType)
	b.height, b.top = kernels.Over(k.BlockSize(), builder.WarpSize/fittedWarpRows), k.Warp().Mul(fittedWarpRows)
	b.product = tile.NewProduct(k, class, v.DType, fittedWarpRows, v.Width)
	b.product.Depth = fittedStep

	b.narrowToTile()
	b.multiply()
	b.update()
}

// narrowToTile moves the operands to the block's tile, and makes m and n its extents.
func (b *fittedBlock) narrowToTile() {
	down, across := b.m.Sub(1).Bitcast(ptx.U32).Div(b.height.Bitcast(ptx.U32)).Add(1), b.n.Sub(1).Bitcast(ptx.U32).Div(b.Width).Add(1)
	line, tileCol := kernels.DivMod(b.k.BlockID(builder.X).Bitcast(ptx.U32), across)
	member, tileRow := kernels.DivMod(line, down)
	row, col := tileRow.Bitcast(ptx.S32).Mul(b.height), tileCol.Bitcast(ptx.S32).Mul(b.Width)
	b.narrow(member, row, col)
	b.m, b.n = b.m.Min(b.height), b.n.Min(b.Width)
}

// stage returns where the slabs of A and B with the given index lie.
func (b *fittedBlock) stage(index builder.Value) (left, right tile.View) {
	first := b.shared.At(index.And(1).Mul(b.height.MulAdd(fittedSlab, b.right().Len())))
	return tile.View{First: first.At(b.right().Len()), RowStride: fittedSlab, ColStride: 1}, tile.View{First: first, RowStride: b.right().Row, ColStride: 1}
}

// slabDepth returns how much of the inner dimension a slab has.
func (b *fittedBlock) slabDepth(index builder.Value) builder.Value {
	return b.depth.Sub(index.Mul(fittedSlab)).Min(fittedSlab)
}

func (b *fittedBlock) multiply() {
	k, deepest := b.k, b.depth.Min(fittedSlab)
	overA, overB := newWalk(k, b.a.AlongRows(k), b.m, deepest), newWalk(k, b.b.AlongRows(k), deepest, b.n)
	k.Comment("Each turn starts to copy a slab, and multiplies the one before.")
	slabs := b.depth.Sub(1).Div(fittedSlab).Add(1)
	k.For(0, slabs.Add(1), 1, func(index builder.Value) {
		k.If(index.Lt(slabs), func() { b.fill(index, overA, overB) })
		b.pipeline.Commit()
		b.prefetch(k, k.BlockSize(), index.Eq(slabs.Sub(1)), b.m, b.Width)
		k.If(index.Gt(0), func() {
			b.pipeline.Await(1)
			k.If(k.All(b.top.Lt(b.m)), func() { b.addSlab(index.Sub(1)) })
			k.Barrier()
		})
	})
}

// fill starts to copy a slab, and makes up its last step with zeros.
func (b *fittedBlock) fill(index builder.Value, overA, overB walk) {
	k, first, depth := b.k, index.Mul(fittedSlab), b.slabDepth(index)
	left, right := b.stage(index)
	start := func(places []place) {
		for _, p := range places {
			k.CopyAsync(p.shared.When(p.inside), p.global, 1, 1)
		}
	}
	overA.each(b.a.From(0, first), left, b.m, depth, 4, start)
	overB.each(b.b.From(first, 0), right, depth, b.n, 4, start)
	k.For(depth, depth.Add(fittedStep-1).And(-fittedStep), 1, func(at builder.Value) {
		left.At(k.ThreadID(), at).When(k.ThreadID().Lt(b.m)).Store(0, 0)
		right.At(at, k.ThreadID()).When(k.ThreadID().Lt(b.n)).Store(0, 0)
	})
}

func (b *fittedBlock) addSlab(index builder.Value) {
	left, right := b.stage(index)
	zero, depth := b.k.Const(ptx.S32, 0), b.slabDepth(index)
	rowsOfA := tile.Layout{Rows: fittedWarpRows, Cols: fittedSlab, Row: fittedSlab, Col: 1}
	add := func(at builder.Value, depth int) {
		b.product.Multiply(rowsOfA.In(left.First, b.top, at), b.right().In(right.First, at, zero), depth)
	}
	b.k.IfElse(depth.Gt(fittedSlab-fittedStep), func() { add(zero, fittedSlab) }, func() {
		b.k.For(0, depth, fittedStep, func(at builder.Value) { add(at, fittedStep) })
	})
}

func (b *fittedBlock) update() {
	k, sums := b.k, tile.View{First: b.shared, RowStride: b.Width, ColStride: 1}
	k.Comment("Update C.")
	own := sums.From(b.top.Add(b.product.Row), b.product.Col)
	b.product.Store(func(i, j int) builder.Ptr { return own.At(i, j) })
	k.Barrier()
	newWalk(k, b.c.AlongRows(k), b.m, b.n).each(b.c, sums, b.m, b.n, 8, func(places []place) {
		updated := kernels.Unroll(len(places), func(i int) builder.Value {
			p := places[i]
			return b.updated(b.old(p.global.When(p.inside)).Load(0), p.shared.When(p.inside).Load(0))
		})
		for i, p := range places {
			p.global.When(p.inside).Store(0, updated[i])
		}
	})
}
