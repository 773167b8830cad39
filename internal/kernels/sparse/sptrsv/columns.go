package sptrsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// SolveColumns is [Solve] with several neighbouring columns in a lane, which share its record and
// its polls. Each column gets the same bits as from Solve.
type SolveColumns struct {
	DType   ptx.Type
	Entries int
}

// Name implements [kernels.Variant].
func (SolveColumns) Name() string { return "sparse-solve-columns" }

// Write implements [kernels.Variant].
func (v SolveColumns) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc(solveSummary, solveGrid)
	store := writeSolve(k, class, solveShape{v.DType, v.Entries, widthOf(v.DType)})
	store()
}

// widthOf returns the columns of a lane in [SolveColumns], which take no more than a sector of memory.
func widthOf(t ptx.Type) int { return min(4, 32/t.Size()) }

// PlanSolve plans a solve for members with cols columns, and returns how many columns make one system.
// The launcher adds the systems. Sharing a lane makes each level slower, so it pays only if the levels are wide.
func PlanSolve(card tuning.Card, t ptx.Type, l Layout, slots, levels, members, cols int) (plan kernels.Plan, width int) {
	width = widthOf(t)
	if cols > width/2 && slots*members*cols/(card.Multiprocessors*tuning.Sparse.For(card).WideLevel.Of(t)) >= levels {
		return kernels.NewPlan(SolveColumns{t, l.Entries}, "slots", slots), width
	}
	return kernels.NewPlan(Solve{t, l.Entries}, "slots", slots), 1
}

// columns has a number for each of a lane's columns.
type columns []builder.Var

func (c columns) arePublished() builder.Pred {
	return kernels.Fold(kernels.Unroll(len(c), func(i int) builder.Pred { return mailbox.IsPublished(c[i].Get()) }), builder.Pred.And)
}

func (s *solver) blanks() columns { return kernels.Filled(s.k, s.t, s.width, mailbox.Blank(s.k, s.t)) }

// fetch reads a slot's place into dst where wanted holds.
func (s *solver) fetch(dst columns, slot builder.Value, wanted builder.Pred) {
	if s.width == 1 {
		dst[0].Set(s.published.When(wanted).LoadOr(slot, dst[0]))
		return
	}
	s.k.If(wanted, func() { kernels.Set(dst, kernels.LoadRun(s.published.Offset(slot, s.width), s.width)) })
}

// publish writes the slot's own place where post holds.
func (s *solver) publish(results []builder.Value, post builder.Pred) {
	if s.width == 1 {
		s.place.When(post).Store(0, results[0])
		return
	}
	kernels.StoreRun(s.place.When(post), results)
}

// loadRow loads the lane's part of b, if it is a home, and returns how to store the solution there.
func (s *solver) loadRow(class ptx.Class, b tile.View, system, cols, row builder.Value) (store func()) {
	k := s.k
	if s.width == 1 {
		x := b.Member(system.Div(cols)).At(row, system.Rem(cols)).When(row.Ge(0))
		s.start = columns{k.Var(s.t, x.Load(0))}
		return func() { x.Store(0, s.result[0]) }
	}
	member, part := kernels.DivMod(system, cols.Sub(1).Div(s.width).Add(1))
	b.Cols = cols.Bitcast(ptx.S32)
	x := b.Member(member).From(row.Max(0), part.Bitcast(ptx.S32).Mul(s.width))
	x.Rows = row.Ge(0).Select(1, 0)
	held := tile.Lanes(k, class, 1).Load(x, tile.Blocked(tile.Spread{Size: 1}, tile.Spread{Size: s.width, Run: kernels.VectorLength(s.t)}))
	s.start = held.Vars()[0]
	return func() {
		kernels.Set(s.start, kernels.Get(s.result))
		held.Store(x)
	}
}
