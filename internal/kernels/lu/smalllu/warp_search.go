package smalllu

import (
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
// It goes by the top bits of the magnitudes. Only where they cannot tell, or the reciprocal would be
// no normal number, does the warp search exactly. The lowest tag wins a tie, which is LAPACK's choice.
func (w *warpKernel) findPivot(column, tags []builder.Value, zero func(builder.Pred)) (tag builder.Value, divided []builder.Value) {
	k, searchers := w.k, tile.Lanes(w.k, w.class, w.lanes*w.groups) // a whole warp reduces fastest, even over copies
	roughly, guess, doubt := searchers.GuessArgMaxAbs(column, tags, w.tagUnit()*w.tagUnit())
	row := w.tagRow(ieee.TopWord(roughly)) // which ends in the guess, and is ready an instruction sooner
	best, reciprocal := k.Var(ptx.S32, guess), ieee.Recip(w.broadcast(column, row))
	results := w.variables(func(r int) builder.Value { return column[r].Mul(reciprocal) })
	k.If(k.Any(doubt.Or(isExtreme(w.t, ieee.TopWord(roughly)))), func() {
		magnitude, exact := searchers.ArgMaxAbs(column, w.column(func(r int) builder.Value { return tags[r].MulAdd(2, signBit(column[r])) }))
		best.Set(exact.Shr(1))
		kernels.Set(results, quotients(k, column, magnitude, ieee.FromTopWord(k, w.t, exact.Shl(31))))
		zero(magnitude.Eq(0))
	})
	return best.Get(), kernels.Get(results)
}
