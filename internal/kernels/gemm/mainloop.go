package gemm

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// fragments are a warp's factors for one step.
type fragments struct{ left, right tile.Registers }

func (b *tiledBlock) read(stage builder.Operand, step int) fragments {
	left, right := b.stage(stage)
	return b.readStep(left, right, step)
}

func (b *tiledBlock) multiply(f fragments) { b.sums.MulAdd(f.left, f.right.Map(b.conjRight.Apply)) }

func (b *tiledBlock) readStep(left, right tile.Shared, step builder.Operand) fragments {
	return fragments{b.sums.Left(left.Tile(b.warpRow, step, b.Warp.Rows, b.Step)), b.sums.Right(right.Tile(step, b.warpCol, b.Step, b.Warp.Cols))}
}

// prologue starts to fill all stages but one, and returns where the slice after those begins.
// The last slice goes first if it is short, filled up with zeros, so that the rest are whole.
func (b *tiledBlock) prologue() (next builder.Value) {
	k, short := b.k, b.depth.And(b.Depth-1)
	k.Comment("Fill all of the ring but one stage.")
	early := short.Gt(0).Select(b.Depth, 0)
	k.For(0, b.Stages-1, 1, func(i builder.Value) {
		k.If(b.depth.Gt(i.Mul(b.Depth)), func() {
			at := i.Mul(b.Depth).Sub(early)
			at = at.Lt(0).Select(b.depth.Sub(short), at)
			left, right := b.stage(i.Mul(b.stageLen()))
			b.group.Copy(left, b.a.From(0, at))
			b.group.Copy(right, b.b.From(at, 0))
		})
		b.group.Commit()
	})
	return early.Neg().Add((b.Stages - 1) * b.Depth)
}

// progress is what one turn of the main loop hands to the next.
type progress struct {
	remaining    builder.Var // of the inner dimension
	stage, spent builder.Var // offsets of the stages to read and to fill
	fragments
}

// mainLoop sums the products of all slices. It is written three times, so that it needs no branch.
func (b *tiledBlock) mainLoop(v Tiled) {
	k, ahead := b.k, (b.Stages-1)*b.Depth
	next := b.prologue()
	left, right := b.stage(0)
	copyA := b.newCopier(left, b.a.From(0, next), b.m, v.TransA == kernels.Transposed)
	copyB := b.newCopier(right.T(), b.b.From(next, 0).T(), b.n, v.TransB == kernels.NoTrans)
	unguardedEnd := copyA.isPlain().And(copyB.isPlain()).Select(ahead, math.MaxInt32)
	b.prefetch(b.threads, b.depth.Le(unguardedEnd), b.Block.Cols)
	b.group.Wait(b.Stages - 2)
	p := progress{k.Var(ptx.S32, b.depth), k.Var(ptx.S32, 0), k.Var(ptx.S32, (b.Stages-1)*b.stageLen()), b.read(0, 0)}

	// Copies are spread over all steps but the last, unless they are awaited in the same turn or are many.
	parts := b.Depth/b.Step - 1
	early := min(parts, 2)
	if b.Stages == 2 {
		parts = early
	}
	turnWhileOver := func(end builder.Operand, parts int, multiply multiplier, copyPart func(c *copier, to tile.Shared, part, parts int)) {
		k.While(func() builder.Pred { return k.All(p.remaining.Get().Gt(end)) }, func() {
			left, right := b.stage(p.spent)
			b.turn(p, parts, multiply, func(part int) {
				copyPart(copyA, left, part, parts)
				copyPart(copyB, right.T(), part, parts)
			})
		})
	}
	k.Comment("Multiply, and copy with no guards.")
	turnWhileOver(unguardedEnd, parts, func(_ int, f fragments) { b.multiply(f) }, (*copier).copyPart)
	b.prefetch(b.threads, b.depth.Gt(unguardedEnd), b.Block.Cols)
	sparing := b.sparingMultiplier(p)
	k.Comment("Multiply, and copy for a tile at an edge or out of alignment.")
	turnWhileOver(ahead, early, sparing, func(c *copier, to tile.Shared, part, parts int) {
		c.copyGuardedPart(to, p.remaining.Get(), part, parts)
	})
	k.Comment("Multiply the slices that are left in the ring.")
	turnWhileOver(0, parts, sparing, func(*copier, tile.Shared, int, int) {})
}

// multiplier adds the product of one step of a slice to the sums.
type multiplier func(step int, f fragments)

// sparingMultiplier leaves out the steps that reach no sum which is stored: all those of a warp
// that has no element of C, and those in the zeros of a short slice. Only the four MMAs of a complex product repay the test.
func (b *tiledBlock) sparingMultiplier(p progress) multiplier {
	if !b.edge.declared || !b.alpha.Type().IsComplex() || !b.class.HasFloat64MMA() {
		return func(_ int, f fragments) { b.multiply(f) }
	}
	hasSums := b.k.All(b.hasSums())
	first, rest := hasSums.Select(b.depth.Sub(1).And(b.Depth-1).Add(1), 0), hasSums.Select(b.Depth, 0)
	return func(step int, f fragments) {
		b.k.If(p.remaining.Get().Eq(b.depth).Select(first, rest).Gt(step*b.Step), func() { b.multiply(f) })
	}
}

// turn multiplies one slice, and starts a part of a later one's copy before each of its first steps.
func (b *tiledBlock) turn(p progress, parts int, multiply multiplier, copyPart func(part int)) {
	current, now, steps := p.stage.Get(), p.fragments, b.Depth/b.Step
	for step := range steps - 1 {
		if step < parts {
			copyPart(step)
		}
		if step == parts-1 {
			b.group.Commit()
		}
		next := b.read(current, step+1)
		multiply(step, now)
		now = next
	}
	b.group.Wait(b.Stages - 2)
	p.spent.Set(current)
	p.stage.Set(current.Eq((b.Stages-1)*b.stageLen()).Select(0, current.Add(b.stageLen())))
	next := b.read(p.stage, 0)
	multiply(steps-1, now)
	p.left.Set(next.left)
	p.right.Set(next.right)
	p.remaining.Set(p.remaining.Get().Sub(b.Depth))
}
