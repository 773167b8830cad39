package smalllu

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// A row's tag is its number, plus tagUnit times how far its position is past the
// present step. So it is negative once the row has been a pivot.
func (w *warpKernel) tagUnit() int { return kernels.CeilPow2(w.size) }

func (w *warpKernel) tagRow(tag builder.Value) builder.Value { return tag.And(w.tagUnit() - 1) }

func (w *warpKernel) tagPosition(tag builder.Value, step builder.Operand) builder.Value {
	return kernels.Over(tag, w.tagUnit()).Add(step)
}

// startingTag gives a row past the matrix's last the position absent.
func (w *warpKernel) startingTag(r int) builder.Value {
	return startingPosition(w.row(r), w.rows).MulAdd(w.tagUnit(), w.tagRow(w.row(r)))
}

// nextTag returns a row's tag once the pivot's has changed places with the one at the present step.
func (w *warpKernel) nextTag(tag, pivot builder.Value) builder.Value {
	unit := w.tagUnit()
	distance := pivot.And(-unit)
	displaced := tag.Bitcast(ptx.U32).Lt(unit)
	return tag.Add(tag.Eq(pivot).Select(distance.Neg().Sub(unit), displaced.Select(distance.Sub(unit), -unit)))
}

// findPivot returns the tag of the pivot's row, and the column divided by the pivot.
//
// It compares keys, which are the top of a magnitude over a tag. Only where they
// cannot tell, or the reciprocal would be no normal number, does the warp search exactly.
func (w *warpKernel) findPivot(column, tags []builder.Value, zero func(builder.Pred)) (tag builder.Value, quotients []builder.Value) {
	k, tagEnd := w.k, w.tagUnit()*w.tagUnit()
	keys := w.column(func(r int) builder.Value { return ieee.TopWord(column[r]).And(math.MaxInt32 & -tagEnd).Or(tags[r]) })
	best := w.greatest(keys)
	gaps := w.column(func(r int) builder.Value { return best.Sub(1).Sub(keys[r]).Bitcast(ptx.U32) }) // huge for the best itself
	doubt := kernels.Fold(gaps, tile.Min).Lt(tagEnd).Or(isExtreme(w.t, best))

	won, reciprocal := k.Var(ptx.S32, best.And(tagEnd-1)), ieee.Recip(w.broadcast(column, w.tagRow(best)))
	divided := w.variables(w.t, func(r int) builder.Operand { return column[r].Mul(reciprocal) })
	k.If(k.Any(doubt), func() {
		p := w.search(column, w.column(func(r int) builder.Value { return w.tagPosition(tags[r], 0) }), k.Const(ptx.S32, 0))
		won.Set(p.position().MulAdd(w.tagUnit(), p.row()))
		kernels.Set(divided, w.quotients(p, column))
		zero(p.magnitude.Eq(0))
	})
	return won.Get(), kernels.Get(divided)
}
