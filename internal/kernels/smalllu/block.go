package smalllu

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Block gives each matrix of at most Size rows and columns to a block.
type Block struct {
	DType ptx.Type
	Job   Job
	Size  int
}

// BlockFor returns the variant for matrices whose longer side is n.
func BlockFor(t ptx.Type, job Job, n int) Block { return Block{t, job, job.sizeClass(t, n)} }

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
	case columns > 80:
		warps = 8
	case v.Size == 64 && v.Job == Factor:
		warps = 2
	}
	return blockShape{warps, columns / warps}
}

func (s blockShape) threads() int    { return s.warps * builder.WarpSize }
func (s blockShape) panelWidth() int { return s.warps * s.width }

// blockKernel is a [Block] being written. Each warp is a team with every
// warps-th column of a panel, so it has its own part of the pivot's row, and
// needs only the multipliers from the warp that has the pivot's column.
//
// Invert has one panel. The other jobs take one after another, and each first
// goes through all earlier steps, whose multipliers it reads from global memory.
type blockKernel struct {
	team
	operands
	blockShape
	size int // rows in registers
	warp builder.Value
	work builder.Ptr // a column of size elements for each step, for InvertByPanels

	// In shared memory.
	buffer      builder.Ptr // for whatever is on its way between registers and global memory
	multipliers builder.Ptr // of an even step and of an odd one
	positions   builder.Ptr // of each row
	choices     builder.Ptr // of each step
	pivots      builder.Ptr // of each step, unless the job is Factor
	firstZero   builder.Ptr // the step, or size
}

// panel is the part of the matrix that is in registers.
type panel struct {
	columns    [][]builder.Var // the warp's
	left, cols builder.Value
}

// Write implements [kernels.Variant].
func (v Block) Write(k *builder.Kernel, target ptx.Target) {
	k.Doc(v.Job.summary()+fmt.Sprintf("\nA has at most %d rows and columns.", v.Size), "batch x 1 x 1 blocks")
	b := blockKernel{operands: declareOperands(k, v.DType, v.Job), blockShape: v.shape()}
	depth := kernels.CeilDiv(v.Size, builder.WarpSize)
	b.size = depth * builder.WarpSize
	k.RequireThreads(b.threads())
	b.team = team{k, target, v.DType, v.Job, builder.WarpSize, depth, k.Lane()}
	b.warp = k.Warp().Shuffle(0, builder.WarpSize) // shows the assembler that branches on it do not diverge
	member := k.BlockID(builder.X)
	b.a, b.out = b.a.Member(member), b.out.Member(member)
	b.declareShared()

	switch v.Job {
	case Factor:
		b.factorByPanels()
	case Invert:
		p := b.load(k.Const(ptx.S32, 0), b.cols)
		b.eliminate(p, b.steps)
		b.store(p, b.steps, b.newPosition)
	case InvertByPanels:
		work := k.Ptr("work", v.DType, fmt.Sprintf("room for %d n elements a member, aligned to 16 bytes", b.size))
		b.work = work.Offset(member, b.cols.Mul(b.size))
		b.invertByPanels()
	}

	k.Comment("Report the pivots and the first that is zero.")
	if v.Job == Factor {
		k.For(k.ThreadID(), b.steps, b.threads(), func(step builder.Value) {
			b.piv.Member(member).At(step, 0).Store(0, b.choice(step).position())
		})
	}
	zero := b.firstZero.Load(0)
	b.info.Member(member).First.When(k.ThreadID().Eq(0)).Store(0, kernels.Info(zero, b.size))
}

// declareShared declares and initialises. The first barrier is in load.
func (b *blockKernel) declareShared() {
	k := b.k
	b.buffer, b.multipliers = k.Shared("buffer", b.t, b.bufferLength()), k.Shared("multipliers", b.t, 2*b.size)
	b.positions, b.choices = k.Shared("positions", ptx.S32, b.size), k.Shared("choices", ptx.U32, b.size)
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

// eliminate takes a panel's steps. Turn j applies step j-1 and starts step j:
// the warp with column j updates it first, and chooses the pivot while the
// others update theirs. After each round of the warps, the columns rotate.
//
// A step has one barrier, where warps go when they need its pivot. In a narrow panel
// the chooser goes as soon as it has the pivot, and catches up with its other
// columns afterwards; Invert has too many for that to pay. Two sets of multipliers
// alternate: step j's are written after step j-1's barrier, before which every
// warp has read j-2's.
func (b *blockKernel) eliminate(p panel, steps builder.Value) {
	k := b.k
	k.Comment("Eliminate.")
	k.If(b.warp.Eq(0), func() { b.choose(p, b.loadColumn(b.positions), p.left) })
	rounds := kernels.Over(p.cols.Add(b.warps-1), b.warps)
	end := func(narrower int) builder.Value {
		if narrower == 0 {
			return steps.Add(1)
		}
		return steps.Add(1).Min(rounds.Sub(narrower).Mul(b.warps))
	}
	b.inStages(1, b.width, 4, end, func(j builder.Value, width, narrower int) {
		chooser, previous := j.And(b.warps-1), p.left.Add(j).Sub(1)
		k.If(chooser.Eq(0), func() { b.rotate(p) })
		if b.job != Invert {
			k.If(b.warp.Ne(j.Sub(1).And(b.warps-1)), b.stepBarrier)
		} else {
			b.stepBarrier()
		}
		pivotRow, multipliers := b.choice(previous).row(), b.loadColumn(b.multipliersOf(previous))

		choosing := b.warp.Eq(chooser).And(j.Lt(steps))
		k.If(choosing, func() {
			positions, column := b.loadColumn(b.positions), kernels.Get(p.columns[0])
			kernels.Set(p.columns[0], b.subtract(column, b.broadcast(column, pivotRow), multipliers))
			b.choose(p, positions, previous.Add(1))
		})

		unfinished := rounds.Sub(kernels.Over(j, b.warps))
		for c, u := range b.broadcastRow(p.columns[:width], pivotRow) {
			if c == 0 {
				u = choosing.Select(0, u)
			}
			// LU must not touch the columns that it has finished, which come round again.
			if b.job == Factor && c == 0 {
				u = b.warp.Ge(chooser).Select(u, 0)
			}
			if b.job == Factor && c >= narrower {
				u = unfinished.Gt(c).Select(u, 0)
			}
			kernels.Set(p.columns[c], b.subtract(kernels.Get(p.columns[c]), u, multipliers))
		}
	})
	k.Barrier()
}

func (b *blockKernel) multipliersOf(step builder.Value) builder.Ptr {
	return b.multipliers.Offset(step.And(1), b.size)
}

// stepBarrier is named, since warps may reach it at different places.
func (b *blockKernel) stepBarrier() { b.k.NamedBarrier(1, b.threads()) }

// choose finds the pivot in the warp's first column, and tells the block.
func (b *blockKernel) choose(p panel, positions []builder.Value, step builder.Value) {
	column := kernels.Get(p.columns[0])
	found := b.search(column, positions, step)
	b.storeColumn(b.positions, b.swap(found, positions, step))
	leader := b.lane.Eq(0)
	b.choices.When(leader).Store(step, found.Value)
	multipliers, factored := b.divide(found, column)
	b.storeColumn(b.multipliersOf(step), multipliers)
	switch b.job {
	case Factor:
		b.stepBarrier()
		kernels.Set(p.columns[0], factored)
	case Invert:
		kernels.Set(p.columns[0], b.unit(found)) // which the step turns into a column of the inverse
	case InvertByPanels:
		b.stepBarrier()
		b.storeColumn(b.workColumn(step), multipliers)
	}
	if b.job != Factor {
		b.pivots.When(leader).Store(step, b.signed(found, found.magnitude))
	}
	b.firstZero.When(leader.And(found.magnitude.Eq(0))).AtomicMin(0, step)
}

func (b *blockKernel) rotate(p panel) {
	first := kernels.Get(p.columns[0])
	for c, column := range p.columns[1:] {
		kernels.Set(p.columns[c], kernels.Get(column))
	}
	kernels.Set(p.columns[b.width-1], first)
}

// broadcastRow is broadcast for many columns. The whole warp wants the same
// row, so it branches to the registers that hold it.
func (b *blockKernel) broadcastRow(columns [][]builder.Var, row builder.Value) []builder.Value {
	elements := kernels.Filled(b.k, b.t, len(columns), 0)
	holder := row.And(b.lanes - 1)
	b.branchToRow(row, func(r int) {
		for c, column := range columns {
			elements[c].Set(column[r].Get().Shuffle(holder, b.lanes))
		}
	})
	return kernels.Get(elements)
}
