package smalllu

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// choice names a pivot in a U32. From the top, it has the row's position counted
// backwards, so that the greatest choice is LAPACK's on a tie; the row; and the
// pivot's sign.
type choice struct{ builder.Value }

const choicePosition = 2 * MaxBlock // the weight of the position

func newChoice(position, row, sign builder.Value) choice {
	return choice{position.MulAdd(-choicePosition, row.MulAdd(2, MaxBlock*choicePosition)).Bitcast(ptx.U32).Add(sign)}
}

func (c choice) row() builder.Value { return c.Shr(1).And(MaxBlock - 1).Bitcast(ptx.S32) }

func (c choice) position() builder.Value {
	return kernels.Over(c.Bitcast(ptx.S32), choicePosition).Neg().Add(MaxBlock)
}

// pivot is the outcome of a search, the same in all lanes but for the rows' flags.
type pivot struct {
	choice
	magnitude  builder.Value
	candidates []builder.Pred // the rows that had not been pivots
	chosen     []builder.Pred
}

// signed gives the pivot's sign to a number that has none.
func (tm team) signed(p pivot, v builder.Value) builder.Value {
	if tm.t.IsDouble() {
		low, high := v.Split()
		return tm.k.Join(tm.t, low, high.Or(p.Shl(31)))
	}
	return v.Bitcast(ptx.U32).Or(p.Shl(31)).Bitcast(tm.t)
}

// search finds the candidate of greatest magnitude. It compares bits, a word at
// a time, which makes NaN the greatest.
func (tm team) search(column, positions []builder.Value, step builder.Value) pivot {
	p := pivot{candidates: kernels.Unroll(tm.depth, func(r int) builder.Pred { return positions[r].Ge(step) })}
	p.chosen = slices.Clone(p.candidates)
	narrow := func(words []builder.Value) builder.Value {
		best := tm.greatest(tm.column(func(r int) builder.Value { return p.chosen[r].Select(words[r], 0) }))
		for r, word := range words {
			p.chosen[r] = p.chosen[r].And(word.Eq(best))
		}
		return best
	}

	lows, highs := make([]builder.Value, tm.depth), make([]builder.Value, tm.depth)
	for r, v := range column {
		if tm.t.IsDouble() {
			lows[r], highs[r] = v.Split()
		} else {
			highs[r] = v.Bitcast(ptx.U32)
		}
	}
	high := narrow(tm.column(func(r int) builder.Value { return highs[r].And(math.MaxInt32) }))
	if tm.t.IsDouble() {
		p.magnitude = tm.k.Join(tm.t, narrow(lows), high)
	} else {
		p.magnitude = high.Bitcast(tm.t)
	}
	p.Value = narrow(tm.column(func(r int) builder.Value { return newChoice(positions[r], tm.row(r), highs[r].Shr(31)).Value }))
	return p
}

// greatest returns the team's maximum of a column of 32-bit integers.
func (tm team) greatest(words []builder.Value) builder.Value {
	best := words[0]
	for _, word := range words[1:] {
		best = best.Max(word)
	}
	if tm.uniform {
		return tm.wholeWarp().Max(best)
	}
	return tm.k.Reduce(best, tm.lanes, tile.Max)
}

// swap returns the rows' positions once the pivot's has changed places with the one at step.
func (tm team) swap(p pivot, positions []builder.Value, step builder.Value) []builder.Value {
	vacated := p.position()
	return tm.column(func(r int) builder.Value {
		return p.chosen[r].Select(step, positions[r].Eq(step).Select(vacated, positions[r]))
	})
}

// divide returns how much of the pivot's row each row must lose, which is zero
// for those that the job spares, and the column as LU leaves it.
func (tm team) divide(p pivot, column []builder.Value) (multipliers, factored []builder.Value) {
	for r, quotient := range tm.quotients(p, column) {
		cleared := p.chosen[r].Not()
		if tm.job == Factor {
			cleared = cleared.And(p.candidates[r])
			factored = append(factored, cleared.Select(quotient, column[r]))
		}
		multipliers = append(multipliers, cleared.Select(quotient, 0))
	}
	return multipliers, factored
}

// quotients returns a column divided by its pivot.
func (tm team) quotients(p pivot, column []builder.Value) []builder.Value {
	scale, reciprocal := scaledReciprocal(tm.k, p.magnitude)
	reciprocal = tm.signed(p, reciprocal)
	return tm.column(func(r int) builder.Value { return column[r].Mul(scale).Mul(reciprocal) })
}

// isExtreme returns whether the magnitude with that top word, or its reciprocal, may be no normal number.
func isExtreme(t ptx.Type, word builder.Value) builder.Pred {
	least, most := ieee.TopWordOf(t, t.SmallestNormal()), ieee.TopWordOf(t, 1/t.SmallestNormal())
	return word.Bitcast(ptx.U32).Sub(least).Ge(most - least)
}

// scaledReciprocal returns 1/x as the product of a power of two and a normal
// number, since that of a subnormal x could overflow. It gives 0 for x = 0, below
// which all is zero already. Unlike Recip it has no branch, so that it overlaps
// the end of the search.
func scaledReciprocal(k *builder.Kernel, x builder.Value) (scale, reciprocal builder.Value) {
	t := x.Type()
	smallest := t.SmallestNormal()
	scale = x.Lt(smallest).Select(1/t.Epsilon(), x.Ge(1/smallest).Select(0.25, k.Const(t, 1)))
	return scale, x.Eq(0).Or(x.Eq(math.Inf(1))).Select(0, ieee.Recip(x.Mul(scale)))
}

// unit returns the column of the identity that has its 1 in the pivot's row.
func (tm team) unit(p pivot) []builder.Value {
	return tm.column(func(r int) builder.Value { return p.chosen[r].Select(tm.k.Const(tm.t, 1), 0) })
}

// rowScale returns what turns a row that Gauss-Jordan has finished into one of
// the inverse. Rows are not divided by their pivots before, which keeps the step LU's.
// A pivot that has overflowed gives NaN, since its reciprocal would pass for a row of zeros.
func rowScale(pivot builder.Value, singular builder.Pred) builder.Value {
	return singular.Or(pivot.Abs().Eq(math.Inf(1))).Select(math.NaN(), pivot.Recip())
}
