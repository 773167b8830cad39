package gemm

import (
	"math"
	"math/bits"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/tile"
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

// Plan is a launch that solves a problem, or with several parts leaves that to [Sum].
type Plan struct {
	Variant          kernels.Variant
	Blocks           int
	Parts, PartDepth int
	Teams            Teams // for Dots
}

// Plan chooses the kernel and its grid.
func (p Problem) Plan() Plan {
	const tiny = 16
	if p.K == 0 || p.N == 1 || p.M*p.N <= tiny || max(p.M, p.N, p.K) <= tiny {
		return p.planDots()
	}
	var best Plan
	least := math.Inf(1)
	for _, size := range tileSizes(p.DType, p.Target) {
		if forced := tile.Knob("SIZE", size); forced != size {
			continue
		}
		whole := Plan{
			Variant: Tiled{p.DType, p.TransA, p.TransB, size},
			Blocks:  p.Batch * kernels.CeilDiv(p.M, size) * kernels.CeilDiv(p.N, colsOf(size)),
		}
		resident := tilingFor(p.DType, size, p.Target).resident
		for _, blocksEach := range []int{0, 1, resident} {
			plan := p.split(whole, blocksEach*p.Multiprocessors/whole.Blocks, 128)
			if cycles := p.cycles(plan, size, resident); cycles < least {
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
func (p Problem) cycles(plan Plan, size, resident int) float64 {
	const (
		latency = 2500  // from a block's start to its first product, and from its last to its end
		sumCost = 10000 // of allocating the partial products and launching Sum
	)
	// Smaller tiles wait for their operands, the more so if a block is alone.
	perStep := map[int]float64{32: 16, 64: 40, 128: 136}[size]
	perTile := float64(size*size*p.DType.Size()) / 24
	blocks := kernels.CeilDiv(plan.Blocks*plan.Parts, p.Multiprocessors)
	cycles := float64(blocks)*(perStep*float64(plan.PartDepth)+perTile) +
		float64(kernels.CeilDiv(blocks, resident))*(latency+8*float64(plan.PartDepth))
	if plan.Parts > 1 {
		cycles += sumCost + float64(blocks)*perTile
	}
	return cycles
}

func (p Problem) planDots() Plan {
	count := p.Batch * p.M * p.N
	plan := Plan{Variant: Dots{p.DType}, Teams: p.teams(p.M*p.N, p.K, p.TransA == kernels.NoTrans && p.N == 1)}
	plan.Blocks = plan.Teams.Blocks(count)
	return p.split(plan, p.residentThreads()/dotThreads/plan.Blocks, 4*dotLoads<<plan.Teams.Bits)
}

// SumTeams returns the teams with which [Sum] adds up so many parts.
func (p Problem) SumTeams(parts int) Teams { return p.teams(p.Batch*p.M*p.N, parts, false) }

func (p Problem) residentThreads() int { return 1536 * p.Multiprocessors }

// teams makes teams as large as it takes to read whole sectors of memory and to
// fill the device. The terms of one sum adjoin, or else those of a run of sums.
func (p Problem) teams(run, length int, termsAdjoin bool) Teams {
	const blockBits, warpBits = 8, 5
	filling := ceilLog2(kernels.CeilDiv(p.residentThreads(), p.Batch*p.M*p.N))
	if termsAdjoin {
		return Teams{Bits: min(max(filling, warpBits), blockBits, ceilLog2(kernels.CeilDiv(length, 4)))}
	}
	spacing := min(warpBits, ceilLog2(run))
	return Teams{min(filling, blockBits-spacing, ceilLog2(kernels.CeilDiv(length, dotLoads))), spacing}
}

func ceilLog2(n int) int { return bits.Len(uint(max(n, 1) - 1)) }
