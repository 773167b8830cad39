package smalllu

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Block gives each matrix of at most Size rows and columns to a block.
type Block struct {
	DType ptx.Type
	Job   Job
	Size  int
}

// Name implements [kernels.Variant].
func (Block) Name() string { return "lu-block" }

// blockShape says how a block holds a panel: all the rows of warps·width columns.
type blockShape struct{ warps, width int }

// shape is all of the matrix for Invert. The other jobs do better with narrow panels:
// more blocks fit on a multiprocessor, and fill each other's waits for a pivot.
func (v Block) shape() blockShape {
	warps, columns := 4, builder.WarpSize
	if v.Job == Invert {
		columns = v.Size
	}
	switch {
	case columns > 80, v.DType == ptx.C128 && v.Size > 32 && v.Job == Invert, v.DType == ptx.C128 && v.Size > 64:
		warps = 8
	case v.Size == 64 && v.Job == Factor && v.DType != ptx.C128:
		warps = 2
	}
	return blockShape{warps, columns / warps}
}

func (s blockShape) threads() int    { return s.warps * builder.WarpSize }
func (s blockShape) panelWidth() int { return s.warps * s.width }

// blockKernel is a [Block] being written. Each warp is a lane group with every
// warps-th column of a panel, so it has its own part of the pivot's row, and
// needs only the multipliers from the warp that has the pivot's column.
//
// Invert has one panel. The other jobs take one after another, and each first
// goes through all earlier steps, whose multipliers it reads from global memory.
type blockKernel struct {
	laneGroup
	operands
	blockShape
	block tile.Group
	size  int // rows in registers
	warp  builder.Value
	work  builder.Ptr // a column of size elements for each step, for InvertByPanels

	// In shared memory.
	buffer      builder.Ptr // for whatever is on its way between registers and global memory
	multipliers builder.Ptr // of an even step and of an odd one
	positions   builder.Ptr // of each row
	choices     builder.Ptr // of each step's pivot
	pivots      builder.Ptr // of each step, unless the job is Factor
	firstZero   builder.Ptr // the first step whose pivot is zero, or size
}

// panel is the part of the matrix that is in registers.
type panel struct {
	columns    [][]builder.Var // the warp's
	left, cols builder.Value
}

// Write implements [kernels.Variant].
func (v Block) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(v.Job.summary()+fmt.Sprintf("\nA has at most %d rows and columns.", v.Size), "batch x 1 x 1 blocks")
	b := blockKernel{operands: declareOperands(k, v.DType, v.Job), blockShape: v.shape()}
	b.laneGroup, b.block = newLaneGroup(k, class, v.DType, v.Job, builder.WarpSize, v.Size), tile.Block(k, class, b.threads())
	b.size, b.warp = b.depth*builder.WarpSize, k.Warp().Uniform()
	member := k.BlockID(builder.X)
	b.operands = b.ofMember(member)
	b.declareShared()

	switch v.Job {
	case Factor:
		b.factorByPanels()
	case Invert:
		p := b.load(k.Const(ptx.S32, 0), b.cols)
		b.eliminate(p, b.steps)
		b.store(p, b.steps, b.newPosition)
	case InvertByPanels:
		work := k.Ptr("work", v.DType, fmt.Sprintf("room for %d * n elements a member, aligned to 16 bytes", b.size))
		b.work = work.Offset(member, b.cols.Mul(b.size))
		b.invertByPanels()
	}
	b.report()
}

func (b *blockKernel) report() {
	k := b.k
	k.Comment("Report the pivots and the first that is zero.")
	if b.job == Factor {
		k.For(k.ThreadID(), b.steps, b.threads(), func(step builder.Value) {
			b.piv.At(step, 0).Store(0, b.choice(step).position())
		})
	}
	zero := b.firstZero.Load(0)
	b.info.First.When(k.ThreadID().Eq(0)).Store(0, kernels.Info(zero, b.size))
}

// declareShared declares the shared arrays and sets their first values, which the barriers in load publish.
func (b *blockKernel) declareShared() {
	k := b.k
	b.buffer, b.multipliers = k.Shared("buffer", b.t, b.bufferLength()), k.Shared("multipliers", b.t, 2*b.size)
	b.positions, b.choices = k.Shared("positions", ptx.S32, b.size), k.Shared("choices", ptx.S32, b.size)
	if b.job != Factor {
		b.pivots = k.Shared("pivots", b.t, b.size)
	}
	b.firstZero = k.Shared("first_zero", ptx.S32, 1)
	b.firstZero.When(k.ThreadID().Eq(0)).Store(0, b.size)
	k.For(k.ThreadID(), b.size, b.threads(), func(row builder.Value) { b.positions.Store(row, startingPosition(row, b.rows)) })
}

func (b *blockKernel) choice(step builder.Operand) choice { return choice{b.choices.Load(step)} }

func (b *blockKernel) newPosition(row builder.Value) builder.Value { return b.positions.Load(row) }

// loadColumn returns the lane's rows of a contiguous column.
func (b *blockKernel) loadColumn(column builder.Ptr) []builder.Value {
	own := column.At(b.lane)
	return b.column(func(r int) builder.Value { return own.Load(r * b.lanes) })
}

func (b *blockKernel) storeColumn(column builder.Ptr, values []builder.Value) {
	own := column.At(b.lane)
	for r, v := range values {
		own.Store(r*b.lanes, v)
	}
}

// eachPanel visits the panels, each with all earlier steps applied. The first
// is the one that may be narrow, which leaves the others the fewest steps to replay.
func (b *blockKernel) eachPanel(visit func(p panel)) {
	width := b.panelWidth()
	b.k.For(b.cols.Sub(1).And(width-1).Add(1), b.cols.Add(1), width, func(right builder.Value) {
		p := b.load(right.Sub(width).Max(0), right)
		b.replay(p, b.k.Const(ptx.S32, 0), p.left.Min(b.steps))
		visit(p)
	})
}

// factorByPanels leaves the rows of all panels but the last where they are
// until their final order is known.
func (b *blockKernel) factorByPanels() {
	last := b.cols.Sub(b.panelWidth())
	b.eachPanel(func(p panel) {
		steps := b.steps.Sub(p.left).Min(p.cols).Max(0)
		b.k.If(steps.Gt(0), func() { b.eliminate(p, steps) })
		b.store(p, steps, func(row builder.Value) builder.Value { return b.positions.When(p.left.Ge(last)).LoadOr(row, row) })
	})
	b.k.For(0, last, b.panelWidth(), func(left builder.Value) { b.reorder(left, last) })
}
