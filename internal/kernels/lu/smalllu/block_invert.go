package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// invertByPanels does Invert's arithmetic in three passes, with a barrier
// between any two uses of a column of the workspace.
//
// The first clears the columns of A, and keeps only each step's multipliers. The
// second takes a column of the identity for each step, which earlier steps would
// not change, through the rest. The result replaces the step's multipliers, which
// later panels do not need. The third puts those columns and their rows in order.
func (b *blockKernel) invertByPanels() {
	k := b.k
	b.eachPanel(func(p panel) { b.eliminate(p, p.cols) })

	k.Comment("Turn the identity into the inverse.")
	k.For(0, b.cols, b.panelWidth(), func(left builder.Value) {
		p := b.newPanel(left, func(step builder.Value) []builder.Value {
			pivotRow := b.choice(step).row()
			return b.column(func(r int) builder.Value { return b.row(r).Eq(pivotRow).Select(k.Const(b.t, 1), 0) })
		})
		b.replay(p, left, b.steps)
		for c, column := range p.columns {
			step := b.columnIndex(left, c)
			b.storeColumn(b.workColumn(step).When(step.Lt(b.steps)), kernels.Get(column))
		}
	})
	k.Barrier()

	k.Comment("Gather the inverse. Column j comes from the step whose pivot was in row j.")
	k.For(0, b.cols, b.panelWidth(), func(left builder.Value) {
		p := b.newPanel(left, func(j builder.Value) []builder.Value { return b.loadColumn(b.workColumn(b.newPosition(j))) })
		b.store(p, k.Const(ptx.S32, 0), b.newPosition)
	})
}

func (b *blockKernel) workColumn(step builder.Value) builder.Ptr { return b.work.Offset(step, b.size) }

// columnIndex returns which of the matrix's is the warp's column c of the panel at left.
func (b *blockKernel) columnIndex(left builder.Value, c int) builder.Value {
	return left.Add(b.warp).Add(c * b.warps)
}

// newPanel makes the panel at left from its columns, padded with copies of the matrix's last.
func (b *blockKernel) newPanel(left builder.Value, column func(j builder.Value) []builder.Value) panel {
	columns := kernels.Unroll(b.width, func(c int) []builder.Var { return kernels.Vars(b.k, column(b.columnIndex(left, c).Min(b.cols.Sub(1)))) })
	return panel{columns, left, b.cols.Sub(left).Min(b.panelWidth())}
}
