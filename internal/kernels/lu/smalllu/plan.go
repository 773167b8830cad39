package smalllu

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Problem is a job on a batch of M×N matrices that is not empty, on a card. Job is Factor or Invert.
type Problem struct {
	Card        tuning.Card
	DType       ptx.Type
	Job         Job
	Batch, M, N int
}

func plan[V kernels.Variant](v V, p Problem) kernels.Plan {
	return kernels.NewPlan(v, "batch", p.Batch, "m", p.M, "n", p.N)
}

func (p Problem) table() *tuning.SmallLURows { return tuning.SmallLU.For(p.Card) }

// FitsWarp reports whether a member takes a warp or less.
func (p Problem) FitsWarp() bool { return max(p.M, p.N) <= MaxWarp(p.DType) }

// Suits reports whether the job is best done by a block or less for each member.
// A few of the largest that would fit are faster spread over the idle multiprocessors.
func (p Problem) Suits() bool {
	few := p.Batch <= max(1, p.Card.Multiprocessors/p.table().FewShare.Of(p.DType))
	if p.Job == Invert && HasTiled(p.Card.Class) { // which makes the way through the factors quick
		few = !p.Card.FilledBy(p.Batch)
	}
	return p.suitsTiles() || max(p.M, p.N) <= p.MaxOrder() && (!few || min(p.M, p.N) <= p.table().OneBlockOrder.Of(p.DType))
}

// MaxOrder returns the greatest order of a square member that [Problem.Suits] can hold for.
func (p Problem) MaxOrder() int {
	if hasBlock(p.Card.Class, p.DType) {
		return slices.Max(Factor.sizes(p.DType))
	}
	order := MaxBlock
	for p.Job == Invert && !p.fitsTiles(order, order) {
		order -= tileSize
	}
	return order
}

func (p Problem) suitsTiles() bool { return !p.FitsWarp() && p.fitsTiles(p.M, p.N) }

// SuitsParts reports whether members that do not quite fit [Tiled] are still best factored by it, in two parts.
func (p Problem) SuitsParts() bool {
	blockIsFaster := hasBlock(p.Card.Class, p.DType) && max(p.M, p.N) <= p.table().PanelsOrder.Of(p.DType) && p.Card.FilledBy(p.Batch)
	return HasTiled(p.Card.Class) && !p.FitsWarp() && !p.suitsTiles() && !blockIsFaster
}

// SuitsBorder reports whether members that are too large for [Problem.Suits] are best inverted round a corner that is not.
func (p Problem) SuitsBorder() bool {
	return p.Card.FilledBy(p.Batch) && p.N <= p.table().BorderedOrder.Of(p.DType)
}

// Plan plans the job in one launch. If workCols is not 0, the kernel needs an N×workCols workspace for each member.
func (p Problem) Plan() (_ kernels.Plan, workCols int) {
	t, n, sizes := p.DType, max(p.M, p.N), p.Job.sizes(p.DType)
	switch {
	case p.FitsWarp():
		return plan(p.warp(), p), 0
	case p.suitsTiles():
		return planTiles(Tiled{t, p.Job}, p), 0
	case p.Job == Invert && n > sizes[len(sizes)-1]:
		size := InvertByPanels.sizeClass(t, n)
		return plan(Block{t, InvertByPanels, size}, p), size
	}
	return plan(Block{t, p.Job, p.Job.sizeClass(t, n)}, p), 0
}

func (p Problem) warp() Warp { return Warp{p.DType, p.Job, p.Job.sizeClass(p.DType, max(p.M, p.N))} }

// PlanCheckedWarp plans a job on members of order 1 to [MaxWarp].
func PlanCheckedWarp(t ptx.Type, job Job, batch, n int) kernels.Plan {
	p := Problem{DType: t, Job: job, Batch: batch, M: n, N: n}
	return plan(CheckedWarp(p.warp()), p)
}

// PlanCheckedTiled plans a job on members of order n, or reports that the kernel does not take them.
func PlanCheckedTiled(card tuning.Card, t ptx.Type, job Job, batch, n int) (_ kernels.Plan, ok bool) {
	p := Problem{card, t, job, batch, n, n}
	if n == 0 || !p.fitsTiles(n, n) {
		return kernels.Plan{}, false
	}
	return planTiles(CheckedTiled{t, job}, p), true
}

// MaxColumns returns the most right-hand sides that [Warp] should solve for.
func MaxColumns(card tuning.Card, t ptx.Type) int { return tuning.SmallLU.For(card).FusedCols.Of(t) }

// RefactoringPays reports whether systems that share one A are quickest if [CheckedWarp] factors it for each.
func RefactoringPays(card tuning.Card, t ptx.Type, batch, n int) bool {
	table := tuning.SmallLU.For(card)
	return n <= table.RefactorOrder.Of(t) || batch <= table.RefactorWarps.Of(t)*card.Multiprocessors
}
