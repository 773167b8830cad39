package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// update applies the steps of the panel at left to the other columns. Invert also
// applies them to the columns of the identity that have taken the panel's place.
func (b *tiledKernel) update(left builder.Value) {
	k, first, corner := b.k, b.k.Const(ptx.S32, 0), b.corner // first is the first row and column that change
	if b.Job == Factor {
		first, corner = left.Add(tileSize), b.matrix.from(left, left)
	}
	k.Comment("Swap rows, and substitute in the pivots' rows.")
	col := kernels.Wrap(first.Add(b.thread), k.BlockSize())
	changes := col.Ge(first).And(col.Lt(b.paddedCols))
	k.If(changes.Or(col.Lt(b.top(left))), func() {
		u := kernels.Vars(k, b.swap(b.matrix.from(0, col), left))
		k.If(changes, func() { b.substitute(corner, u) })
		for j, dst := range b.matrix.from(left, col).down() {
			dst.Store(0, u[j])
		}
	})
	k.Barrier()
	k.If(first.Lt(b.steps), func() { b.subtractProducts(left, first) })
}

// swap moves the elements of a column that the panel's pivots displace, and returns those of the pivots' rows.
func (b *tiledKernel) swap(column array, left builder.Value) (arriving []builder.Value) {
	for _, origin := range kernels.LoadRun(b.moves, tileSize) {
		arriving = append(arriving, column.row(origin).Load(0))
	}
	leaving := column.from(left, 0).loadDown()
	for i, destination := range kernels.LoadRun(b.moves.At(tileSize), tileSize) {
		column.row(destination).Store(0, leaving[i]) // in vain, if that is one of the top rows
	}
	return arriving
}

// substitute solves with the unit lower triangle of corner.
func (b *tiledKernel) substitute(corner array, u []builder.Var) {
	rows := corner.down()
	for from := 0; from < tileSize; from += b.vector {
		for i := from + 1; i < tileSize; i++ {
			for j, l := range rows[i].LoadVec(from, b.vector)[:min(b.vector, i-from)] {
				u[i].Set(l.Neg().MulAdd(u[from+j], u[i]))
			}
		}
	}
}
