package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Problem is a batch of M×N matrices on a card.
type Problem struct {
	Card        tuning.Card
	DType       ptx.Type
	Batch, M, N int
}

func (p Problem) table() *tuning.QRRows { return tuning.QR.For(p.Card) }

// exceeds reports whether the batch has more than that many elements for each multiprocessor.
func (p Problem) exceeds(elements int) bool { return p.Batch*p.M*p.N > elements*p.Card.Multiprocessors }

// Team is the shape of the threads that share a tile.
type Team struct {
	Across, Down int // threads of one block, in a [cyclic] layout
	Span         int // how many blocks it has
}

// Width returns the number of columns that the team holds.
func (t Team) Width() int { return threadCols * t.Across }

func (t Team) threads() int { return t.Across * t.Down }

// Blocks returns how many blocks that many teams take.
func (t Team) Blocks(teams int) int {
	if t.scope() == Warp {
		return kernels.CeilDiv(teams, packedThreads/t.threads())
	}
	return teams * t.Span
}

// Plan plans a launch of v in such teams, on p's matrices.
func Plan[V kernels.Variant](v V, t Team, p Problem) kernels.Plan {
	return kernels.NewPlan(v, "across", t.Across, "down", t.Down, "batch", p.Batch, "m", p.M, "n", p.N, "blocks", t.Span)
}

func (t Team) scope() Scope {
	if t.threads() <= builder.WarpSize {
		return Warp
	}
	return Block
}

// teamFor returns the smallest team in one block that holds rows×cols, however many threads that takes.
func teamFor(rows, cols, threadRows int) Team {
	cover := func(n, each int) int { return kernels.CeilPow2(kernels.CeilDiv(n, each)) }
	return Team{Across: cover(cols, threadCols), Down: cover(rows, threadRows), Span: 1}
}

// fitsWarp reports whether a [Warp] team holds the leading columns of a matrix. Several may then share a warp.
func fitsWarp(rows, cols int) bool {
	return teamFor(rows, min(cols, MaxWidth), shortRows).scope() == Warp
}

// Panel returns the kernel and team that factor as many leading columns as is wise.
func (p Problem) Panel() (Panel, Team) {
	t, batch, rows, cols, resident := p.DType, p.Batch, p.M, min(p.N, MaxWidth), p.Card.Multiprocessors
	if team := teamFor(rows, cols, shortRows); team.threads() <= maxThreads {
		return Panel{t, team.scope(), shortRows}, team
	}
	medium, tall := mediumRows(t), tallRows(t)
	team := teamFor(rows, cols, tall)
	if team.Down = max(team.Down, team.Across); team.threads() <= maxThreads {
		return Panel{t, Block, tall}, team
	}
	if across := maxThreads / team.Down; batch >= resident && across*threadCols >= p.table().BatchCols.Of(t) {
		// The batch fills the device, which is better spent on more panels than on waiting.
		return Panel{t, Block, tall}, Team{across, team.Down, 1}
	}
	spread := func(across, threadRows int) Team {
		down := maxThreads / across
		return Team{across, down, kernels.CeilDiv(rows, down*threadRows)}
	}
	// Every block reads every other's sums, which limits their number to a few for each thread down the team.
	narrowest := min(team.Across, p.table().StreamCols.Of(t)/threadCols)
	for across := team.Across; across >= narrowest; across /= 2 {
		if team = spread(across, medium); team.Span <= min(resident/batch, p.table().MediumBlocks.Of(t)*team.Down) {
			return Panel{t, Grid, medium}, team
		}
		if team = spread(across, tall); team.Span <= min(resident, 4*team.Down) {
			return Panel{t, Grid, tall}, team
		}
	}
	team.Span = min(team.Span, resident)
	return Panel{t, Stream, medium}, team
}

// Apply plans to apply count reflectors one at a time, in a single launch, or reports that the several launches of matrix products are better.
func (p Problem) Apply(count int) (_ kernels.Plan, ok bool) {
	if p.M > maxApplyRows {
		return kernels.Plan{}, false
	}
	team := teamFor(p.M, min(p.N, MaxWidth), shortRows)
	team.Across = min(team.Across, maxThreads/team.Down)
	waves := kernels.CeilDiv(p.Batch*kernels.CeilDiv(p.N, team.Width()), p.Card.Multiprocessors)
	ok = p.M <= MaxWidth || count <= p.table().FewReflectors.Of(p.DType) || waves*count <= p.table().FewSteps.Of(p.DType)
	return Plan(Apply{p.DType, team.scope()}, team, p).With("count", count), ok
}

// RunLength returns how many reflectors to apply together.
func (p Problem) RunLength() int {
	length := p.table().RunLength.Of(p.DType)
	if min(p.M, p.N) >= p.table().LongRunSide.Of(p.DType) {
		return 2 * length
	}
	return length
}

// Unpack plans to write out N reflectors of M rows.
func (p Problem) Unpack() kernels.Plan {
	across := teamFor(p.M, p.N, shortRows).Across
	return kernels.NewPlan(Unpack{p.DType}, "across", across, "down", maxThreads/across, "m", p.M, "count", p.N, "batch", p.Batch)
}
