package gemm

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	fittedWarpRows = 16
	maxFittedWarps = 8 // which fit however many registers they take
	fittedStep     = 4
	mmaCols        = 8
)

var allFittedWidths = []int{24, 40, 56, 72}

// fittedWidths lie between the sizes of [Tiled], and need little padding. Complex sums have registers for the first half.
func fittedWidths(class ptx.Class, t ptx.Type) []int {
	if !class.HasFloat64MMA() {
		return nil
	}
	return allFittedWidths[:len(allFittedWidths)/t.Parts()]
}

// Fitted serves the shapes that the tiles of [Tiled] fit badly. A block takes Width
// columns of C, and 16 rows for each warp that the launch gives it. It copies one
// element at a time, so its speed does not depend on alignment. It needs tensor cores.
type Fitted struct {
	DType ptx.Type
	Width int
}

// Name implements [kernels.Variant].
func (Fitted) Name() string { return "gemm-fitted" }

// slice is how much of the inner dimension a stage holds. It is a whole number of steps, and rows of that length
// miss each other's banks without padding. That of complex128 is shorter, or a block would have a multiprocessor to itself.
func (v Fitted) slice() int {
	if v.DType == ptx.C128 {
		return 20
	}
	return 36
}

// minWarps is how many warps cover a line of either slice.
func (v Fitted) minWarps() int { return kernels.CeilDiv(max(v.Width, v.slice()), builder.WarpSize) }

// registers leave room for 16 warps, or for 12 where fewer would spill.
func (v Fitted) registers() int {
	if v.DType == ptx.C128 && v.Width > allFittedWidths[0] {
		return 168
	}
	return 128
}

// pitch is the distance between the rows of a slice of B, with the padding that avoids bank conflicts.
func (v Fitted) pitch() int { return v.Width + 2*kernels.VectorLength(v.DType)%8 }

// sharedBytes returns the dynamic shared memory for a part of the given depth: its stages, or the tile of C.
func (v Fitted) sharedBytes(warps, depth int) int {
	rows, stages := warps*fittedWarpRows, min(2, kernels.CeilDiv(depth, v.slice()))
	return v.DType.Size() * max(stages*v.slice()*(v.pitch()+rows), rows*v.Width)
}

// fittedBlock writes one block's work. Slices of B and A pass through two stages in
// shared memory, and then the sums do, so that C too is accessed in the order of memory.
// What lies past the last row or column is left as it is, since it reaches no sum that is stored.
type fittedBlock struct {
	operands // of the tile alone
	Fitted
	group  tile.Group
	shared builder.Ptr
	height builder.Value // of a whole tile
	top    builder.Value // the warp's first row
	sums   tile.Registers

	// For a triangle: where the tile starts in C, and a bit for each 8 columns in which the warp has an element to store.
	row, col, wanted builder.Value
}

// Write implements [kernels.Variant].
func (v Fitted) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(summary, v.grid())
	b := v.newBlock(declareSplitK(k, v.DType), class)
	b.mainLoop()
	b.epilogue()
}

func (v Fitted) grid() string {
	return fmt.Sprintf(`batch * ceil(m / rows) * ceil(n / %[1]d) x ceil(k / part_k) x 1 blocks
of 32 * warps threads
with %[2]d * max(stages * %[3]d * (%[4]d + rows), %[1]d * rows) bytes of dynamic shared memory
where warps is from %[5]d to %[6]d
where rows = %[7]d * warps
where stages = min(2, ceil(part_k / %[3]d))`, v.Width, v.DType.Size(), v.slice(), v.pitch(), v.minWarps(), maxFittedWarps, fittedWarpRows)
}

// newBlock narrows the operands to the block's tile.
func (v Fitted) newBlock(o operands, class ptx.Class) *fittedBlock {
	k := o.k
	if v.DType.IsComplex() { // Left to itself, ptxas reads so far ahead that only 8 warps fit.
		k.LimitRegisters(v.registers())
	}
	b := &fittedBlock{operands: o, Fitted: v, group: tile.Block(k, class, 0), shared: k.DynamicShared("stages", v.DType)}
	b.height, b.top = kernels.Over(k.BlockSize(), builder.WarpSize/fittedWarpRows), k.Warp().Mul(fittedWarpRows)
	b.sums = b.group.Warp().Accumulator(v.DType, fittedWarpRows, v.Width)

	lastTileRow, _ := divMod(b.m.Sub(1), b.height)
	line, col := divMod(k.BlockID(builder.X), ceilDiv(b.n, v.Width))
	member, row := divMod(line, lastTileRow.Add(1))
	b.row, b.col = row.Mul(b.height), col.Mul(v.Width)
	b.narrow(member, b.row, b.col, b.height, v.Width)
	return b
}

// stage returns where the slices of A and B with the given index lie.
func (b *fittedBlock) stage(index builder.Value) (left, right tile.View) {
	first := b.shared.At(index.And(1).Mul(b.height.Add(b.pitch()).Mul(b.slice())))
	return tile.View{First: first.At(b.slice() * b.pitch()), RowStride: b.slice(), ColStride: 1}, tile.View{First: first, RowStride: b.pitch(), ColStride: 1}
}

// sliceDepth returns how much of the inner dimension a slice has.
func (b *fittedBlock) sliceDepth(index builder.Value) builder.Value {
	return b.depth.Sub(index.Mul(b.slice())).Min(b.slice())
}

func (b *fittedBlock) mainLoop() {
	k, deepest := b.k, b.depth.Min(b.slice())
	overA, overB := newWalk(k, b.a.AlongRows(k), b.m, deepest), newWalk(k, b.b.AlongRows(k), deepest, b.n)
	k.Comment("Each turn starts to copy a slice, and multiplies the one before.")
	slices := b.depth.Sub(1).Div(b.slice()).Add(1)
	k.For(0, slices.Add(1), 1, func(index builder.Value) {
		k.If(index.Lt(slices), func() { b.fill(index, overA, overB) })
		b.group.Commit()
		b.prefetch(k.BlockSize(), index.Eq(slices.Sub(1)), b.Width)
		k.If(index.Gt(0), func() {
			b.group.Wait(1)
			k.If(k.All(b.hasSums()), func() { b.addSlice(index.Sub(1)) })
			k.Barrier()
		})
	})
}

// hasSums returns whether any of the warp's sums is stored.
func (b *fittedBlock) hasSums() builder.Pred {
	if b.ofC.declared {
		return b.wanted.Ne(0)
	}
	return b.top.Lt(b.m)
}

// fill starts to copy a slice, and makes up its last step with zeros.
func (b *fittedBlock) fill(index builder.Value, overA, overB walk) {
	k, first, depth := b.k, index.Mul(b.slice()), b.sliceDepth(index)
	left, right := b.stage(index)
	start := func(places []place) {
		for _, p := range places {
			b.group.CopyVector(p.shared.When(p.inside), p.global, 1)
		}
	}
	fillA := func(start func([]place)) { overA.each(b.a.From(0, first), left, b.m, depth, 4, start) }
	if b.ofFactor.declared {
		k.IfElse(b.ofFactor.sign.Eq(0), func() { fillA(start) }, func() { fillA(b.triangleCopier(first)) })
	} else {
		fillA(start)
	}
	overB.each(b.b.From(first, 0), right, depth, b.n, 4, start)
	k.For(depth, depth.Add(fittedStep-1).And(-fittedStep), 1, func(at builder.Value) {
		left.At(k.ThreadID(), at).When(k.ThreadID().Lt(b.m)).Store(0, 0)
		right.At(at, k.ThreadID()).When(k.ThreadID().Lt(b.n)).Store(0, 0)
	})
}

func (b *fittedBlock) addSlice(index builder.Value) {
	k, depth := b.k, b.sliceDepth(index)
	stageA, stageB := b.stage(index)
	left := tile.RowMajor(fittedWarpRows, b.slice()).In(k, stageA.At(b.top, 0))
	right := tile.RowMajor(b.slice(), b.Width).Padded(b.pitch()-b.Width).In(k, stageB.First)
	add := func(step builder.Operand) {
		b.addStep(left.Tile(0, step, fittedWarpRows, fittedStep), right.Tile(step, 0, fittedStep, b.Width))
	}
	addSteps := func(from builder.Operand, to builder.Value) {
		k.For(from, to, 1, func(step builder.Value) { add(step) })
	}
	switch {
	case b.ofFactor.declared:
		from, to := b.columnsInTriangle(index.Mul(b.slice()), depth)
		addSteps(kernels.Over(from, fittedStep), kernels.Over(to.Add(fittedStep-1), fittedStep))
	case b.DType.IsComplex(): // whose steps are long enough
		addSteps(0, ceilDiv(depth, fittedStep))
	default:
		k.IfElse(depth.Gt(b.slice()-fittedStep), func() {
			for step := range b.slice() / fittedStep {
				add(step)
			}
		}, func() { addSteps(0, ceilDiv(depth, fittedStep)) })
	}
}

// addStep adds a product to the sums. For a complex triangle, the four MMAs of each 8 columns repay a test of whether those are wanted.
func (b *fittedBlock) addStep(left, right tile.Shared) {
	if !b.ofC.declared || !b.DType.IsComplex() {
		b.sums.MulAdd(left, b.sums.Right(right).Map(b.conjRight.Apply))
		return
	}
	held := b.sums.Left(left).Convert(b.sums.Type())
	for j := range b.Width / mmaCols {
		b.k.If(b.wanted.And(1<<j).Ne(0), func() {
			sums := b.sums.Tile(0, j, fittedWarpRows, mmaCols)
			sums.MulAdd(held, sums.Right(right.Tile(0, j, fittedStep, mmaCols)).Map(b.conjRight.Apply))
		})
	}
}

func (b *fittedBlock) epilogue() {
	k, sums := b.k, tile.View{First: b.shared, RowStride: b.Width, ColStride: 1}
	k.Comment("Update C.")
	b.sums.Store(tile.RowMajor(fittedWarpRows, b.Width).In(k, sums.At(b.top, 0)))
	k.Barrier()
	newWalk(k, b.c.AlongRows(k), b.m, b.n).each(b.c, sums, b.m, b.n, 8, func(places []place) {
		updated := kernels.Unroll(len(places), func(i int) builder.Value {
			if b.ofC.declared {
				return b.updatedInTriangle(&places[i])
			}
			return b.updated(b.oldAndSum(places[i]))
		})
		for i, p := range places {
			p.global.When(p.inside).Store(0, updated[i])
		}
	})
}

func (b *fittedBlock) oldAndSum(p place) (old, sum builder.Value) {
	return b.old(p.global.When(p.inside)).Load(0), p.shared.When(p.inside).Load(0)
}
