package gemm

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Problem is a batch of products of an M×K and a K×N matrix, on some device.
type Problem struct {
	DType          ptx.Type
	Batch, M, N, K int
	TransA, TransB kernels.Trans // Transposed if neighbours down a column are the nearer ones

	// Whether those neighbours adjoin, in lines that start at multiples of 16 bytes.
	AlignedA, AlignedB, AlignedC bool

	SingleA, SingleB bool // whether one matrix serves all members

	Class           ptx.Class
	Multiprocessors int
}

// Plan is a launch of a kernel that multiplies. With several parts it leaves partial products, for [Sum] to add up.
type Plan struct {
	Variant              kernels.Variant
	Blocks               int
	Parts, PartDepth     int
	Threads, SharedBytes int           // for Fitted
	Teams                kernels.Teams // for Dots
	BlockBatch, BlockM   int           // for Tiny
}

// costs are what blocks of one kind take of a multiprocessor, roughly, to compare plans by.
type costs struct {
	resident     int // how many fit on it
	step, update int // cycles for one column of A, and for updating C
	stall        int // cycles more for a column, that blocks which run together hide from each other
}

const (
	sumCost    = 16000 // cycles to allocate the partial products and launch Sum
	negligible = 6000  // cycles beside a launch, which a better plan would not repay the search for
)

// choice is the best plan so far.
type choice struct {
	Plan
	cycles float64
}

// PrefersTranspose reports whether an m×n×k product is better computed as Cᵀ = Bᵀ·Aᵀ.
// [Tiny] wants the long side down C, and the other kernels want C's rows contiguous.
func PrefersTranspose(m, n, k int, c kernels.Trans) bool {
	if max(min(m, n), k) <= 16 {
		return n > m
	}
	return n > 1 && (m == 1 || c == kernels.Transposed)
}

// PlanFor chooses the kernel and its grid.
func PlanFor(p Problem) Plan {
	if p.suitsTiny() {
		return p.planTiny()
	}
	if p.suitsDots() {
		return p.planDots()
	}
	best, size := choice{cycles: math.Inf(1)}, 0
	for _, t := range tilings(p.DType, p.Class) {
		if p.improve(&best, t.rows, t.cols, p.costs(t)) {
			size = t.rows
		}
	}
	best.Variant = Tiled{p.DType, p.TransA, p.TransB, size}
	if hasTall(p.Class) && p.DType == ptx.F64 && p.TransA == kernels.NoTrans && p.TransB == kernels.NoTrans &&
		p.improve(&best, tall.rows, tall.cols, p.costs(tall)) {
		best.Variant = Tall{}
	}
	if p.Class.HasFloat64MMA() && best.cycles > negligible {
		p.tryFitted(&best)
	}
	return best.Plan
}

// suitsTiny reports whether B is small, and there are enough rows of A to keep [Tiny] busy.
func (p *Problem) suitsTiny() bool {
	const fewElements = 1024
	return p.K > 0 && max(p.N, p.K) <= 16 && p.Batch*p.M*(p.N+p.K) >= fewElements*p.Multiprocessors
}

// planTiny gives a block as much as its shared memory holds, unless that leaves multiprocessors idle.
func (p *Problem) planTiny() Plan {
	room := 32 << 10 / p.DType.Size()
	rows := kernels.CeilDiv(p.M, kernels.CeilDiv(p.M*((p.K|1)+(p.N|1)), room))
	rows = min(rows, max(64, kernels.CeilDiv(p.Batch*p.M, 4*p.Multiprocessors)))
	once, each := 0, stagedLen(rows, p.N)
	for i, single := range []bool{p.SingleA, p.SingleB} {
		if length := stagedLen([]int{rows, p.N}[i], p.K); single {
			once += length
		} else {
			each += length
		}
	}
	members := max(1, min(room/each, p.Batch/(4*p.Multiprocessors)))
	if members > 8 { // so that blocks start at whole sectors of packed operands
		members &^= 7
	}
	return Plan{
		Variant: Tiny{p.DType}, Blocks: kernels.CeilDiv(p.Batch, members) * kernels.CeilDiv(p.M, rows), Parts: 1,
		SharedBytes: (once + members*each) * p.DType.Size(), BlockBatch: members, BlockM: rows,
	}
}

// suitsDots reports whether tiles would reuse too little: for vectors, and tiny matrices but for many of the larger ones.
func (p *Problem) suitsDots() bool {
	const tiny, fewProducts, fewMembers = 16, 1000, 8
	if max(p.M, p.N, p.K) <= tiny && (p.M*p.N*p.K <= fewProducts || p.Batch < fewMembers*p.Multiprocessors || !p.Class.HasFloat64MMA()) {
		return true
	}
	return p.K == 0 || p.N == 1 || p.M*p.N <= tiny
}

// costs adds to a tiling's costs that of moving operands one element at a time.
func (p *Problem) costs(t tiling) costs {
	const elementsPerCycle, storedBytesPerCycle = 24, 16
	if !p.AlignedA {
		t.step += t.rows / elementsPerCycle
	}
	if !p.AlignedB {
		t.step += t.cols / elementsPerCycle
	}
	if !p.AlignedC {
		t.update += t.rows * t.cols * p.DType.Size() / storedBytesPerCycle
	}
	return t.costs
}

// tryFitted tries the narrowest tiles that cover C's columns with no more blocks than the widest, in two heights.
func (p *Problem) tryFitted(best *choice) {
	share := func(n, most int) int { return kernels.CeilDiv(n, kernels.CeilDiv(n, most)) }
	width, _ := slices.BinarySearch(fittedWidths, share(p.N, slices.Max(fittedWidths)))
	v := Fitted{p.DType, fittedWidths[width]}
	for _, most := range []int{maxFittedWarps, maxFittedWarps / 2} {
		warps := max(v.minWarps(), share(kernels.CeilDiv(p.M, fittedWarpRows), most))
		if p.improve(best, warps*fittedWarpRows, v.Width, v.costs(warps, p.K)) {
			best.Variant, best.Threads, best.SharedBytes = v, warps*builder.WarpSize, v.SharedBytes(warps, best.PartDepth)
		}
	}
}

// improve tries rows×cols tiles, with and without a split. It reports whether they
// do better than the best plan, whose grid it has then replaced.
func (p *Problem) improve(best *choice, rows, cols int, c costs) (improved bool) {
	const shortestPart = 128
	whole := Plan{Blocks: p.Batch * kernels.CeilDiv(p.M, rows) * kernels.CeilDiv(p.N, cols)}
	for _, blocksEach := range []int{0, 1, c.resident} {
		if best.cycles <= negligible || blocksEach > 0 && best.cycles <= sumCost {
			break
		}
		plan := p.split(whole, blocksEach*p.Multiprocessors/whole.Blocks, shortestPart)
		if cycles := p.cycles(plan, c); cycles < best.cycles {
			*best, improved = choice{plan, cycles}, true
		}
	}
	return improved
}

// split cuts the inner dimension into at most so many parts, of about shortest or more.
func (p *Problem) split(plan Plan, parts, shortest int) Plan {
	const granule = 32 // keeps the parts aligned, and their slabs whole
	plan.Parts, plan.PartDepth = 1, p.K
	if parts = min(parts, p.K/shortest); parts > 1 {
		plan.PartDepth = kernels.CeilDiv(p.K, parts*granule) * granule
		plan.Parts = kernels.CeilDiv(p.K, plan.PartDepth)
	}
	return plan
}

// cycles estimates how long the busiest multiprocessor takes over a tiled plan.
func (p *Problem) cycles(plan Plan, c costs) float64 {
	const latency, stepLatency = 700, 7 // that blocks which run together hide from each other
	blocks := kernels.CeilDiv(plan.Blocks*plan.Parts, p.Multiprocessors)
	cycles := float64(blocks)*float64(c.step*plan.PartDepth+c.update) +
		float64(kernels.CeilDiv(blocks, c.resident))*float64(latency+(stepLatency+c.stall)*plan.PartDepth)
	if plan.Parts > 1 {
		cycles += float64(sumCost + blocks*c.update)
	}
	return cycles
}

func (p *Problem) planDots() Plan {
	count := p.Batch * p.M * p.N
	plan := Plan{Variant: Dots{p.DType}, Teams: p.teams(p.M*p.N, p.K, p.TransA == kernels.NoTrans && p.N == 1)}
	plan.Blocks = plan.Teams.Blocks(count)
	return p.split(plan, p.residentThreads()/kernels.TeamBlock/plan.Blocks, 4*dotLoads<<plan.Teams.Bits)
}

// SumTeams returns the teams with which [Sum] adds up so many parts.
func (p *Problem) SumTeams(parts int) kernels.Teams { return p.teams(p.Batch*p.M*p.N, parts, false) }

func (p *Problem) residentThreads() int { return 1536 * p.Multiprocessors }

// teams makes teams as large as it takes to read whole sectors of memory and to
// fill the device. The terms of one sum adjoin, or else those of a run of sums.
func (p *Problem) teams(run, length int, termsAdjoin bool) kernels.Teams {
	filling := kernels.CeilLog2(kernels.CeilDiv(p.residentThreads(), p.Batch*p.M*p.N))
	if termsAdjoin {
		return kernels.Teams{Bits: min(max(filling, kernels.WarpBits), kernels.TeamBlockBits, kernels.CeilLog2(kernels.CeilDiv(length, 4)))}
	}
	gap := min(kernels.WarpBits, kernels.CeilLog2(run))
	return kernels.Teams{Bits: min(filling, kernels.TeamBlockBits-gap, kernels.CeilLog2(kernels.CeilDiv(length, dotLoads))), GapBits: gap}
}
