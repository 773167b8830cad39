package gemm

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
)

// Problem is a batch of products of an M×K and a K×N matrix, on some device.
type Problem struct {
	DType          ptx.Type
	Batch, M, N, K int
	TransA, TransB kernels.Trans // Transposed if neighbours down a column are the nearer ones

	Target          ptx.Target
	Multiprocessors int
}

// Plan is a launch of [Tiled] or [Dots]. With several parts it leaves partial products, for [Sum] to add up.
type Plan struct {
	Variant          kernels.Variant
	Blocks           int
	Parts, PartDepth int
	Teams            kernels.Teams // for Dots
}

// PlanFor chooses the kernel and its grid.
func PlanFor(p Problem) Plan {
	const tiny, shortestPart = 16, 128
	if p.K == 0 || p.N == 1 || p.M*p.N <= tiny || max(p.M, p.N, p.K) <= tiny {
		return p.planDots()
	}
	var best Plan
	least := math.Inf(1)
	for _, t := range tilings(p.DType, p.Target) {
		whole := Plan{
			Variant: Tiled{p.DType, p.TransA, p.TransB, t.size},
			Blocks:  p.Batch * kernels.CeilDiv(p.M, t.size) * kernels.CeilDiv(p.N, t.size),
		}
		for _, blocksEach := range []int{0, 1, t.resident} {
			plan := p.split(whole, blocksEach*p.Multiprocessors/whole.Blocks, shortestPart)
			if cycles := p.cycles(plan, t); cycles < least {
				best, least = plan, cycles
			}
		}
	}
	return best
}

// split cuts the inner dimension into at most so many parts, of about shortest or more.
func (p Problem) split(plan Plan, parts, shortest int) Plan {
	const granule = 32 // keeps the parts aligned, and their slabs whole
	plan.Parts, plan.PartDepth = 1, p.K
	if parts = min(parts, p.K/shortest); parts > 1 {
		plan.PartDepth = kernels.CeilDiv(p.K, parts*granule) * granule
		plan.Parts = kernels.CeilDiv(p.K, plan.PartDepth)
	}
	return plan
}

// cycles estimates how long the busiest multiprocessor takes over a tiled plan.
func (p Problem) cycles(plan Plan, t tiling) float64 {
	const (
		latency, stepLatency = 2500, 8 // that blocks which run together hide from each other
		sumCost              = 10000   // of allocating the partial products and launching Sum
	)
	blocks := kernels.CeilDiv(plan.Blocks*plan.Parts, p.Multiprocessors)
	cycles := float64(blocks)*float64(t.stepCycles*plan.PartDepth+t.updateCycles) +
		float64(kernels.CeilDiv(blocks, t.resident))*float64(latency+stepLatency*plan.PartDepth)
	if plan.Parts > 1 {
		cycles += float64(sumCost + blocks*t.updateCycles)
	}
	return cycles
}

func (p Problem) planDots() Plan {
	count := p.Batch * p.M * p.N
	plan := Plan{Variant: Dots{p.DType}, Teams: p.teams(p.M*p.N, p.K, p.TransA == kernels.NoTrans && p.N == 1)}
	plan.Blocks = plan.Teams.Blocks(count)
	return p.split(plan, p.residentThreads()/kernels.TeamBlock/plan.Blocks, 4*dotLoads<<plan.Teams.Bits)
}

// SumTeams returns the teams with which [Sum] adds up so many parts.
func (p Problem) SumTeams(parts int) kernels.Teams { return p.teams(p.Batch*p.M*p.N, parts, false) }

func (p Problem) residentThreads() int { return 1536 * p.Multiprocessors }

// teams makes teams as large as it takes to read whole sectors of memory and to
// fill the device. The terms of one sum adjoin, or else those of a run of sums.
func (p Problem) teams(run, length int, termsAdjoin bool) kernels.Teams {
	filling := kernels.CeilLog2(kernels.CeilDiv(p.residentThreads(), p.Batch*p.M*p.N))
	if termsAdjoin {
		return kernels.Teams{Bits: min(max(filling, kernels.WarpBits), kernels.TeamBlockBits, kernels.CeilLog2(kernels.CeilDiv(length, 4)))}
	}
	gap := min(kernels.WarpBits, kernels.CeilLog2(run))
	return kernels.Teams{Bits: min(filling, kernels.TeamBlockBits-gap, kernels.CeilLog2(kernels.CeilDiv(length, dotLoads))), GapBits: gap}
}
