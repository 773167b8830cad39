package panel

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// noSign masks a top word down to its magnitude.
const noSign = math.MaxInt32

// pivotMark is about the magnitude that a published column holds in the pivot's own row.
// Followers know it by its exponent, since no multiplier is much above 1, and no complex one much above 2.
func (s *strip) pivotMark() float64 { return 3 * float64(s.t.Parts()) }

func (s *strip) isMarked(r int, multiplier builder.Value) builder.Pred {
	return ieee.TopWord(multiplier.Real()).And(s.masks[r]).And(ieee.TopWordOf(s.t, math.Inf(1))).Eq(ieee.TopWordOf(s.t, s.pivotMark()/1.5))
}

// lead factors the strip's own columns. Each step shifts the rest to the left,
// so that the pivot's column is always the first and the loop can stay rolled.
// It returns how many steps are done then.
func (s *strip) lead() builder.Value {
	s.k.Comment("Factor the strip's own columns.")
	steps := s.k.Var(ptx.S32, s.firstCol)
	s.k.While(func() builder.Pred { return s.colsLeft.Get().Gt(0) }, func() {
		step := steps.Get()
		s.searchRoughly(step)
		row := s.readPivotRow(step)
		u := kernels.Vars(s.k, row)
		undecided := s.k.Any(s.pivotTag(step).Load(1).Ne(step))
		factor := s.k.Var(s.t, reciprocal(row[0]))
		s.k.If(undecided, func() {
			kernels.Set(u, s.searchExactly(step))
			factor.Set(1)
		})

		s.k.Comment("Publish the multipliers, and eliminate.")
		multipliers := kernels.Unroll(len(s.elements), func(r int) builder.Value { return s.elements[r][0].Get().Mul(factor) })
		column, below := s.columns.At(step.MulAdd(s.pitch, s.firstRow())), s.rows.Sub(s.firstRow())
		for r := 0; r < len(multipliers); r += s.length {
			mailbox.PublishVec(column.At(s.offset(r)).When(below.Gt(s.offset(r))), multipliers[r:r+s.length]...)
		}
		s.eliminate(multipliers, kernels.Get(u), 1)
		s.finishStep(step, 1)
		steps.Set(step.Add(1))
	})
	return steps.Get()
}

// reciprocal inverts a pivot that [strip.searchRoughly] has found.
func reciprocal(pivot builder.Value) builder.Value {
	if pivot.Type().IsComplex() {
		return ieee.Recip(pivot)
	}
	return pivot.Recip()
}

// topWord returns that of a complex element's magnitude, or of a real element with its sign.
func topWord(element builder.Value) builder.Value {
	if element.Type().IsComplex() {
		element = element.Abs1()
	}
	return ieee.TopWord(element)
}

// searchRoughly compares only the elements' top words, which takes one reduction in the warps and one
// across them. Unlike [tile.Group.GuessArgMaxAbs] it gives up no bits for the row, of which there are thousands.
// If a single row wins, and its element is of
// moderate size, that row is shared and the element replaced to yield the mark.
func (s *strip) searchRoughly(step builder.Value) {
	s.k.Comment("Search the column by its top words.")
	warps := s.threads / builder.WarpSize
	tops := s.k.Shared("tops", ptx.S32, warps)
	words := kernels.Unroll(len(s.elements), func(r int) builder.Value { return topWord(s.elements[r][0].Get()).And(s.masks[r]) })
	own := kernels.Fold(words, tile.Max)
	tops.When(s.k.Lane().Eq(0)).Store(s.k.Warp(), s.block.Warp().Max(own))
	s.k.Barrier()

	rival := tops.Load(s.k.Lane().And(warps - 1))
	top := s.block.Warp().Max(rival)
	lanes := s.k.Ballot(own.Eq(top))
	s.k.If(lanes.Ne(0), func() {
		rows := kernels.Sum(kernels.Unroll(len(words), func(r int) builder.Value { return words[r].Eq(top).Select(1, 0) })...)
		alone := rows.Eq(1).And(lanes.And(lanes.Sub(1)).Eq(0)).And(s.k.Ballot(rival.Eq(top)).OnesCount().Eq(builder.WarpSize / warps))
		least, most := ieee.ModerateWords(s.t)
		wanted := alone.And(top.Ge(least)).And(top.Lt(most)).Select(top, -1)
		isPivot := func(r int) builder.Pred { return words[r].Eq(wanted) }
		s.sharePivotRow(step, isPivot)
		s.markPivot(top, isPivot)
	})
	s.k.Barrier()
}

// markPivot replaces the pivot, whose magnitude has that top word, by what gives the mark once it is divided by the pivot.
func (s *strip) markPivot(top builder.Value, isPivot func(r int) builder.Pred) {
	if s.t.IsComplex() {
		for r, row := range s.elements {
			row[0].Set(isPivot(r).Select(s.k.Const(s.t.Real(), s.pivotMark()), 1).Mul(row[0]))
		}
		return
	}
	marked := ieee.FromTopWord(s.k, s.t, top).Mul(s.pivotMark())
	for r, row := range s.elements {
		row[0].Set(isPivot(r).Select(marked, row[0]))
	}
}

// searchExactly settles ties, and pivots that are zero, extreme or not finite. It
// returns the pivot's row, and turns the first column into the multipliers itself.
func (s *strip) searchExactly(step builder.Value) []builder.Value {
	s.k.Comment("Search the column exactly.")
	own := s.placeOfRow.At(s.firstRow())
	place := func(r int) builder.Value { return own.When(s.masks[r].Get().Ne(0)).LoadOr(s.offset(r), -1) }
	column := kernels.Unroll(len(s.elements), func(r int) builder.Value { return s.elements[r][0].Get() })
	magnitude, pivotPlace := s.block.ArgMaxAbs(column, kernels.Unroll(len(column), place))
	s.sharePivotRow(step, func(r int) builder.Pred { return place(r).Eq(pivotPlace) })
	s.k.Barrier()

	u, pivotOffset := s.readPivotRow(step), s.pivotTag(step).Load(0).Sub(s.firstRow())
	divide := divideBy(s.k, magnitude, u[0])
	for r, row := range s.elements {
		row[0].Set(pivotOffset.Eq(s.offset(r)).Select(s.pivotMark(), divide(row[0].Get())))
	}
	return u
}
