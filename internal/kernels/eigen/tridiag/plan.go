package tridiag

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
)

// Problem is a batch of matrices of order N, at least 1, on a card.
type Problem struct {
	Card     tuning.Card
	DType    ptx.Type
	Batch, N int
}

// Stage is the next part of a reduction.
type Stage struct {
	Plan    kernels.Plan // which lacks the batch
	Members int          // the most that one launch takes
	Left    int          // the order of the matrix that is left to reduce, or 0
	Sums    int          // the partial sums that a member needs if the kernel is a [Panel], and else 0
}

func (p Problem) table() *tuning.TridiagRows { return tuning.Tridiag.For(p.Card) }

func (p Problem) groups() int { return kernels.CeilDiv(p.N, groupRows) }

// Stage plans the next stage. As the matrices shrink they move from global memory to
// the shared memory of many blocks, then of fewer if others wait for those, and at last of one.
func (p Problem) Stage() Stage {
	held := p.groups()
	for held > 0 && residentBytes(p.DType, p.N, held) > p.Card.SharedBytes {
		held--
	}
	multiprocessors := p.Card.Multiprocessors
	switch spare := p.Batch*p.table().SpreadBlocks.Of(p.DType) <= multiprocessors; {
	case held == p.groups() && (!spare || p.N <= p.table().SpreadOrder.Of(p.DType)):
		return p.inOneBlock()
	case held*multiprocessors >= p.groups():
		return p.spread(kernels.CeilDiv(p.groups(), held))
	}
	members := p.evenly(multiprocessors)
	blocks := min(multiprocessors/members, panelThreads)
	kept := min(keptScale, keptScale*p.table().KeptBytes/(members*p.N*p.N/2*p.DType.Size()))
	return Stage{kernels.NewPlan(Panel{p.DType}, "n", p.N, "blocks", blocks, "kept", kept), members, p.N - PanelWidth, PanelSums(p.DType, p.N, blocks)}
}

// evenly returns the size of the fewest equal parts of the batch that have at most so many members.
func (p Problem) evenly(most int) int {
	return kernels.CeilDiv(p.Batch, kernels.CeilDiv(p.Batch, most))
}

// shrunk returns the order at which a member takes about half of the memory.
func (p Problem) shrunk() int { return p.N * 7 / 10 / groupRows * groupRows }

func (p Problem) inOneBlock() Stage {
	t, table := p.DType, p.table()
	waiting, room := kernels.CeilDiv(p.Batch, p.Card.Multiprocessors), max(1, p.Card.BlocksWithShared(residentBytes(t, p.N, p.groups())))
	warps := min(mostWarps, kernels.CeilPow2(p.groups()), kernels.CeilPow2(kernels.CeilDiv(table.BusyWarps.Of(t), min(waiting, room))))
	left := 0
	if waiting > room && room < table.FewBlocks.Of(t) {
		left = p.shrunk()
	}
	return p.resident(Resident{t, false}, p.Batch, 1, warps, left)
}

func (p Problem) spread(fewestBlocks int) Stage {
	t, table := p.DType, p.table()
	members := p.evenly(p.Card.Multiprocessors / fewestBlocks)
	blocks := max(fewestBlocks, min(p.Card.Multiprocessors/members, kernels.CeilDiv(p.N*p.N, table.BlockElements.Of(t))))
	left := p.shrunk()
	if members == p.Batch {
		left = min(left, table.LastOrder.Of(t))
	}
	warps := mostWarps
	if p.N*p.N <= blocks*table.FewElements.Of(t) {
		warps /= 2
	}
	return p.resident(Resident{t, true}, members, blocks, warps, left)
}

func (p Problem) resident(v Resident, members, blocks, warps, left int) Stage {
	groups := kernels.CeilDiv(p.groups(), blocks)
	plan := kernels.NewPlan(v, "n", p.N, "count", p.N-max(left, 1), "pitch", residentPitch(p.DType, p.N),
		"groups", groups, "blocks", kernels.CeilDiv(p.groups(), groups), "warps", warps)
	return Stage{Plan: plan, Members: members, Left: left}
}
