package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/lu/factors"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// The checked kernels do a whole call of package linalg. They leave A alone, write only
// the results that are asked for, and report to a status where the others write info.

// CheckedWarp is [Warp] for square matrices, checked.
type CheckedWarp Warp

// Name implements [kernels.Variant].
func (CheckedWarp) Name() string { return "lu-warp-checked" }

// Write implements [kernels.Variant].
func (v CheckedWarp) Write(k *builder.Kernel, class ptx.Class) {
	Warp(v).write(k, class, v.Job.checkedSummary(), declareChecked)
}

// CheckedTiled is [Tiled] for square matrices, checked.
type CheckedTiled Tiled

// Name implements [kernels.Variant].
func (CheckedTiled) Name() string { return "lu-tiled-checked" }

// Write implements [kernels.Variant].
func (v CheckedTiled) Write(k *builder.Kernel, class ptx.Class) {
	Tiled(v).write(k, class, v.Job.checkedSummary(), Tiled(v).grid("n"), declareChecked)
}

func (job Job) checkedSummary() string {
	return job.summary() + "\nIt leaves A alone, and reports the members that fail."
}

// checks are the arguments that take the place of info.
type checks struct {
	status  failure.Status  // for Invert
	outcome factors.Outcome // for Factor
}

func declareChecked(k *builder.Kernel, t ptx.Type, job Job) operands {
	n := k.Param("n", ptx.S32, "order of A, at least 1")
	op := operands{rows: n, cols: n, steps: n, a: tile.DeclareView(k, "a", t, "A")}
	if job == Invert {
		op.out = tile.DeclareView(k, "inv", t, "receives the inverse, or NaN if there is none")
		op.checks = &checks{status: failure.Declare(k)}
		return op
	}
	op.out = tile.DeclareView(k, "lu", t, "receives L below the diagonal and U; may be null")
	op.piv = tile.DeclareView(k, "piv", ptx.S32, "receives the row that each was swapped with; lu-warp-checked needs it only with lu")
	op.checks = &checks{outcome: factors.DeclareOutcome(k, t)}
	return op
}

// realAt returns the pointer to the real numbers from an element on.
func realAt(element builder.Ptr) builder.Ptr { return element.As(element.Elem().Real()) }

// runChecked is the rest of [warpKernel.run] in a checked kernel.
func (w warpKernel) runChecked(first builder.Value) {
	if w.job == Factor {
		w.factorChecked(first)
		return
	}
	w.load()
	info, finite := w.eliminate()
	w.out = w.out.Member(first)
	w.store()
	member, present := first.Add(w.index), w.index.Lt(w.members)
	w.checks.status.ReportPivot(present.And(info.Ne(0)), member, failure.Singular, info.Sub(1))
	w.checks.status.Report(present.And(finite.Not()), member, failure.Overflow)
}

// factorChecked keeps each row's greatest magnitude in the row's padding in shared memory.
func (w warpKernel) factorChecked(first builder.Value) {
	k, own, outcome := w.k, w.shared.ofMatrix(w.index), w.checks.outcome
	member, present := first.Add(w.index), w.index.Lt(w.members)
	count := k.Param("nrhs", ptx.S32, "columns of B, or 0")
	b, x := tile.DeclareView(k, "b", w.t, "B"), tile.DeclareView(k, "x", w.t, "receives the solution of A X = B")
	group := factors.NewGroup(k, w.class, w.lanes*w.groups, member, w.rows, present)
	rowMax := func(i builder.Operand) builder.Ptr { return realAt(own.row(i).At(w.size)) }

	b.Member(member).At(w.lane, 0).When(present.And(w.lane.Lt(w.rows)).And(count.Gt(0))).Prefetch(0)
	w.load()
	k.If(outcome.Measures(), func() {
		k.Comment("Measure the rows and columns.")
		outcome.StoreNorm(group, func(i builder.Value) builder.Value {
			largest, sum := factors.Measure(k, w.t, w.rows, func(i, j builder.Value) builder.Ptr { return own.row(i).At(j) }, i)
			rowMax(i).Store(0, largest)
			return sum
		})
		k.SyncWarp()
	})
	w.eliminate()
	k.If(kernels.Given(w.out), func() {
		w.out = w.out.Member(first)
		w.store()
		w.storePivots(w.piv.Member(first))
	})
	w.undivided().solve(b.Member(member), x.Member(member), count, present)
	outcome.Conclude(group, func(i builder.Operand) builder.Ptr { return own.row(own.order.Load(i)).At(i) }, own.swaps.At, rowMax)
}

// rowMax and colSum are what a checked factorization keeps in the padding of the matrix's rows.
func (b *tiledKernel) rowMax(i builder.Operand) builder.Ptr {
	return realAt(b.matrix.At(i, b.paddedCols))
}

func (b *tiledKernel) colSum(j builder.Operand) builder.Ptr { return b.rowMax(j).At(1) }

// measure has a thread measure a row and a column of A, if that is wanted.
func (b *tiledKernel) measure() {
	k := b.k
	k.If(b.checks.outcome.Measures(), func() {
		k.Comment("Measure the rows and columns.")
		k.If(b.thread.Lt(b.rows), func() {
			largest, sum := factors.Measure(k, b.DType, b.rows, func(i, j builder.Value) builder.Ptr { return b.matrix.At(i, j) }, b.thread)
			b.rowMax(b.thread).Store(0, largest)
			b.colSum(b.thread).Store(0, sum)
		})
		k.Barrier()
	})
}

// storeChecked stores the result, and reports. zero is the first step whose pivot is zero, or MaxBlock.
func (b *tiledKernel) storeChecked(zero builder.Value) {
	k, member := b.k, b.k.BlockID(builder.X)
	if b.Job == Invert {
		b.checks.status.ReportPivot(b.thread.Eq(0).And(zero.Lt(MaxBlock)), member, failure.Singular, zero)
		b.storeResult(func(rows builder.Value, values []builder.Value) {
			spoilt := kernels.Unroll(len(values), func(i int) builder.Pred { return rows.Gt(i).And(ieee.IsFinite(values[i]).Not()) })
			b.checks.status.Report(kernels.Fold(spoilt, builder.Pred.Or), member, failure.Overflow)
		})
		return
	}
	// The last warp concludes, since it has the least to store.
	k.If(b.warp.Eq(kernels.Over(k.BlockSize(), builder.WarpSize).Sub(1)), func() {
		group, outcome := factors.NewGroup(k, b.class, builder.WarpSize, member, b.rows, b.rows.Gt(0)), b.checks.outcome
		k.If(outcome.Measures(), func() {
			outcome.StoreNorm(group, func(j builder.Value) builder.Value { return b.colSum(j).Load(0) })
		})
		outcome.Conclude(group, func(i builder.Operand) builder.Ptr { return b.matrix.At(i, i) },
			func(i builder.Operand) builder.Ptr { return b.piv.At(i, 0) }, b.rowMax)
	})
	k.If(kernels.Given(b.out), func() { b.storeResult(func(builder.Value, []builder.Value) {}) })
}
