package panel

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// slots returns the vectors that hold this thread's multipliers of a step. Rows
// past the last get the last one's: a guard would make the loads wait for each other.
func (s *strip) slots(step builder.Value) []builder.Ptr {
	column, last := s.columns.At(step.Mul(s.pitch)), s.rows.Sub(1).And(-s.length)
	return kernels.Unroll(len(s.elements)/s.length, func(i int) builder.Ptr { return column.At(s.firstRow().Add(s.offset(i * s.length)).Min(last)) })
}

// follow applies the steps of the strips to the left.
func (s *strip) follow() {
	s.k.Comment("Eliminate with the columns to the left as they appear.")
	s.k.For(0, s.firstCol, 1, func(step builder.Value) {
		multipliers := mailbox.AwaitAsWarp(s.k, s.length, s.slots(step)...)
		isPivot := func(r int) builder.Pred { return s.isMarked(r, multipliers[r]) }
		s.k.If(s.k.Any(kernels.Fold(kernels.Unroll(len(multipliers), isPivot), builder.Pred.Or)), func() { s.sharePivotRow(step, isPivot) })
		s.k.Barrier()
		s.eliminate(multipliers, s.readPivotRow(step), 0)
		s.finishStep(step, 0)
	})
}

// pivotRow and pivotTag return a step's buffers.
func (s *strip) pivotRow(step builder.Value) builder.Ptr {
	return s.pivotRows.At(step.And(1).Mul(s.width))
}
func (s *strip) pivotTag(step builder.Value) builder.Ptr { return s.pivotTags.At(step.And(1).Mul(2)) }

// sharePivotRow has the thread that holds the pivot's row put it in shared memory, and count it as finished.
func (s *strip) sharePivotRow(step builder.Value, isPivot func(r int) builder.Pred) {
	buffer, found := s.pivotRow(step), s.k.Const(ptx.S32, -1)
	for r, row := range s.elements {
		holds := isPivot(r)
		kernels.StoreRun(buffer.When(holds), kernels.Get(row))
		s.masks[r].Set(holds.Select(0, s.masks[r]))
		found = holds.Select(s.offset(r), found)
	}
	s.pivotTag(step).When(found.Ge(0)).StoreVec(0, s.firstRow().Add(found), step)
}

func (s *strip) readPivotRow(step builder.Value) []builder.Value {
	return kernels.LoadRun(s.pivotRow(step), s.width)
}

// eliminate subtracts multiples of the pivot row u, and moves the results shift columns to the left.
func (s *strip) eliminate(multipliers, u []builder.Value, shift int) {
	for j := shift; j < s.width; j++ {
		for r, row := range s.elements {
			row[j-shift].Set(multipliers[r].MulSub(u[j], row[j]))
		}
	}
}

// finishStep stores the pivot row, whose successor will start shift columns further
// right, and has the last thread swap it to its place.
func (s *strip) finishStep(step builder.Value, shift int) {
	s.upper.Get().When(s.k.ThreadID().Lt(s.colsLeft)).Store(0, s.pivotRow(step).Load(s.k.ThreadID().And(s.width-1)))
	s.upper.Set(tile.View{First: s.upper.Get(), RowStride: s.a.RowStride, ColStride: s.a.ColStride}.At(1, shift))
	s.colsLeft.Set(s.colsLeft.Get().Sub(shift))

	last := s.k.ThreadID().Eq(s.threads - 1)
	placeOfRow, rowAt := s.placeOfRow.When(last), s.rowAt.When(last)
	row, displaced := s.pivotTag(step).Load(0), rowAt.Load(step)
	place := placeOfRow.Load(row)
	placeOfRow.Store(displaced, place)
	placeOfRow.Store(row, step)
	rowAt.When(place.Lt(s.cols)).Store(place, displaced)
	rowAt.Store(step, place)
}
