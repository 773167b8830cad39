package smalllu

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// pivoting is the state of the search for pivots in a matrix that a lane group holds.
//
// A row's tag is its number, plus tagUnit times how far its position is past the
// present step. So it is negative once the row has been a pivot.
type pivoting struct {
	laneGroup
	copies int // neighbouring groups that all search the same column
	tags   []builder.Var
	info   builder.Var // LAPACK's
}

// startPivoting gives a row past the matrix's last the position absent.
func (g laneGroup) startPivoting(rows builder.Value, copies int) pivoting {
	info := g.k.Var(ptx.S32, 0)
	return pivoting{g, copies, g.variables(func(r int) builder.Value {
		return startingPosition(g.row(r), rows).MulAdd(g.tagUnit, g.tagRow(g.row(r)))
	}), info}
}

func (g laneGroup) tagRow(tag builder.Value) builder.Value { return tag.And(g.tagUnit - 1) }

func (g laneGroup) tagPosition(tag builder.Value, step builder.Operand) builder.Value {
	return kernels.Over(tag, g.tagUnit).Add(step)
}

// nextTag returns a row's tag once the pivot's has changed places with the one at the present step.
func (p pivoting) nextTag(tag, pivot builder.Value) builder.Value {
	unit := p.tagUnit
	distance := pivot.And(-unit)
	displaced := tag.Bitcast(ptx.U32).Lt(unit)
	return tag.Add(tag.Eq(pivot).Select(distance.Neg().Sub(unit), displaced.Select(distance.Sub(unit), -unit)))
}

// choose finds a column's pivot, and returns its tag, the column divided by it, and which rows the step clears.
func (p pivoting) choose(step builder.Value, column []builder.Value) (pivot builder.Value, divided []builder.Value, cleared []builder.Pred) {
	pivot, divided = p.findPivot(step, column)
	return pivot, divided, kernels.Unroll(p.depth, func(r int) builder.Pred {
		chosen := p.tags[r].Get().Eq(pivot)
		p.tags[r].Set(p.nextTag(p.tags[r].Get(), pivot))
		if p.job == Invert {
			return chosen.Not()
		}
		return p.tags[r].Get().Ge(0)
	})
}

// findPivot returns the tag of the pivot's row, and the column divided by the pivot.
//
// It goes by the top bits of the magnitudes. Only where they cannot tell, or the reciprocal would be
// no normal number, does the warp search exactly. The lowest tag wins a tie, which is LAPACK's choice.
func (p pivoting) findPivot(step builder.Value, column []builder.Value) (tag builder.Value, divided []builder.Value) {
	k, tags := p.k, kernels.Get(p.tags)
	searchers := tile.Lanes(k, p.class, p.lanes*p.copies) // a whole warp reduces fastest, even over copies
	roughly, guess, doubt := searchers.GuessArgMaxAbs(column, tags, p.tagUnit*p.tagUnit)
	row := p.tagRow(ieee.TopWord(roughly)) // which ends in the guess, and is ready an instruction sooner
	best, reciprocal := k.Var(ptx.S32, guess), ieee.Recip(p.broadcast(column, row))
	results := p.variables(func(r int) builder.Value { return column[r].Mul(reciprocal) })
	k.If(k.Any(doubt.Or(ieee.IsExtreme(p.t, ieee.TopWord(roughly)))), func() {
		magnitude, exact := searchers.ArgMaxAbs(column, p.column(func(r int) builder.Value { return tags[r].MulAdd(2, signBit(column[r])) }))
		best.Set(exact.Shr(1))
		kernels.Set(results, quotients(k, column, magnitude, p.signedPivot(column, exact, func() builder.Value { return p.tagRow(best.Get()) })))
		p.info.Set(magnitude.Eq(0).And(p.info.Get().Eq(0)).Select(step.Add(1), p.info))
	})
	return best.Get(), kernels.Get(results)
}
