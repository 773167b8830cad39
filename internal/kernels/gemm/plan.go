package gemm

import (
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Problem is a batch of products of an M×K and a K×N matrix. Only K may be 0.
type Problem struct {
	DType            ptx.Type
	Batch, M, N, K   int
	TransA, TransB   kernels.Trans // Transposed if neighbours down a column are the nearer ones
	ConjA, ConjB     bool
	SingleA, SingleB bool // whether one matrix serves all members

	// Whether the nearer neighbours adjoin, in lines that start at multiples of 16 bytes.
	AlignedA, AlignedB, AlignedC bool

	// With OneTriangle, C is square and only a triangle of it is wanted. With Triangular, A is a square's triangle.
	OneTriangle, Triangular bool
}

func (p *Problem) hasTriangles() bool { return p.OneTriangle || p.Triangular }

// PrefersTranspose reports whether an m×n×k product is better computed as Cᵀ = Bᵀ·Aᵀ.
// [Tiny] wants the long side down C, and the other kernels want C's rows contiguous.
func PrefersTranspose(card tuning.Card, m, n, k int, c kernels.Trans) bool {
	if max(min(m, n), k) <= tuning.Gemm.For(card).TinySide {
		return n > m
	}
	return n > 1 && (m == 1 || c == kernels.Transposed)
}

// Plan chooses the kernel and its grid. If the plan has several "parts", it leaves partial products for [Problem.PlanSum].
func (p *Problem) Plan(card tuning.Card) kernels.Plan {
	table := tuning.Gemm.For(card)
	switch {
	case p.hasTriangles():
		plan, _ := p.PlanTriangleTiles(card)
		return plan
	case p.K > 0 && max(p.N, p.K) <= table.TinySide && p.Batch*p.M*(p.N+p.K) >= table.TinyElements*card.Multiprocessors:
		return planTiny(Tiny{p.DType}, p, card)
	case max(p.M, p.N, p.K) <= table.DotSide || p.K == 0 || p.N == 1 || p.M*p.N <= table.DotSide:
		return p.planDots(card)
	}
	return p.planTiles(card)
}

func plan[V kernels.Variant](v V, p *Problem, partDepth int) kernels.Plan {
	return kernels.NewPlan(v, "batch", p.Batch, "m", p.M, "n", p.N, "k", p.K, "part_k", partDepth,
		"conj_a", p.ConjA, "conj_b", p.ConjB, "parts", kernels.CeilDiv(p.K, max(1, partDepth)))
}

// partDepth splits the inner dimension into at most so many parts, of about shortest or more.
func (p *Problem) partDepth(parts, shortest int) int {
	const granule = 32 // keeps the parts aligned, and their slices whole
	if parts = min(parts, p.K/shortest); parts > 1 {
		return kernels.CeilDiv(p.K, parts*granule) * granule
	}
	return p.K
}

// planTiny gives a block as much as its share of shared memory holds, unless that leaves multiprocessors idle.
func planTiny[V kernels.Variant](v V, p *Problem, card tuning.Card) kernels.Plan {
	table := tuning.Gemm.For(card)
	resident, threads := table.TinyBlocks.Of(p.DType), table.TinyThreads.Of(p.DType)
	room, blocks := (card.SharedBytes/resident-1<<10)/p.DType.Size(), resident*card.Multiprocessors
	fitting := (room - stagedLen(p.N, p.K)) / ((p.K | 1) + (p.N | 1))
	parts := kernels.CeilDiv(p.M, min(fitting, max(threads, p.Batch*p.M/blocks)))
	rows := kernels.CeilDiv(p.M, parts)
	each := stagedLen(rows, p.N)
	add := func(length int, single bool) {
		if single {
			room -= length
		} else {
			each += length
		}
	}
	add(stagedLen(rows, p.K), p.SingleA)
	add(stagedLen(p.N, p.K), p.SingleB)
	members := max(1, min(room/each, p.Batch/blocks))
	if members > 1 { // a thread for each element of a member, so that the copies are set up once
		threads = min(max(threads, rows*p.K, p.K*p.N, rows*p.N), maxTinyWarps*builder.WarpSize)
	}
	held := func(single bool) int {
		if single {
			return 1
		}
		return members
	}
	return plan(v, p, p.K).With("block_batch", members, "block_m", rows, "m_blocks", kernels.CeilDiv(p.M, rows),
		"warps", kernels.CeilDiv(threads, builder.WarpSize), "a_members", held(p.SingleA), "b_members", held(p.SingleB))
}

func (p *Problem) planDots(card tuning.Card) kernels.Plan {
	teams := p.teams(card, p.M*p.N, p.K, p.TransA == kernels.NoTrans && p.N == 1)
	parts := dotThreads(card) / kernels.TeamBlock / teams.Blocks(p.Batch*p.M*p.N)
	return plan(Dots{p.DType}, p, p.partDepth(parts, 4*dotLoads<<teams.Bits)).With("team_bits", teams.Bits, "gap_bits", teams.GapBits)
}

// PlanSum plans the sum of so many partial products.
func (p *Problem) PlanSum(card tuning.Card, parts int) kernels.Plan {
	teams := p.teams(card, p.Batch*p.M*p.N, parts, false)
	plan := kernels.NewPlan(Sum{p.DType})
	if p.OneTriangle {
		plan = kernels.NewPlan(TriangleSum{p.DType})
	}
	return plan.With("batch", p.Batch, "m", p.M, "n", p.N, "parts", parts, "team_bits", teams.Bits, "gap_bits", teams.GapBits)
}

func dotThreads(card tuning.Card) int {
	return min(card.ResidentThreads(), tuning.Gemm.For(card).DotThreads*card.Multiprocessors)
}

// teams makes teams as large as it takes to read whole sectors of memory and to
// fill the device. The terms of one sum adjoin, or else those of a run of sums.
func (p *Problem) teams(card tuning.Card, run, length int, termsAdjoin bool) kernels.Teams {
	filling := kernels.CeilLog2(kernels.CeilDiv(dotThreads(card), p.Batch*p.M*p.N))
	if termsAdjoin {
		return kernels.Teams{Bits: min(max(filling, kernels.WarpBits), kernels.TeamBlockBits, kernels.CeilLog2(kernels.CeilDiv(length, 4)))}
	}
	gap := min(kernels.WarpBits, kernels.CeilLog2(run))
	return kernels.Teams{Bits: min(filling, kernels.TeamBlockBits-gap, kernels.CeilLog2(kernels.CeilDiv(length, dotLoads))), GapBits: gap}
}

// search looks for the tile and the split with which the busiest multiprocessor takes the fewest cycles.
type search struct {
	*Problem
	card  tuning.Card
	table *tuning.GemmRows

	cycles, bestDepth int
}

func (p *Problem) newSearch(card tuning.Card) search {
	return search{Problem: p, card: card, table: tuning.Gemm.For(card), cycles: math.MaxInt}
}

// trySquares returns the size of the best square tile.
func (s *search) trySquares() (size int) {
	for _, t := range s.table.Tilings(s.DType) {
		if s.improve(s.squares(t.Block.Rows), s.costs(&t)) {
			size = t.Block.Rows
		}
	}
	return size
}

// tiles returns how many cover a member of C.
func (p *Problem) tiles(tile tuning.Tile) int {
	return kernels.CeilDiv(p.M, tile.Rows) * kernels.CeilDiv(p.N, tile.Cols)
}

// squares returns how many square tiles cover what is wanted of a member of C.
func (p *Problem) squares(size int) int {
	if down := kernels.CeilDiv(p.M, size); p.OneTriangle {
		return down * (down + 1) / 2
	}
	return p.tiles(tuning.Tile{Rows: size, Cols: size})
}

func (p *Problem) planTiles(card tuning.Card) kernels.Plan {
	s := p.newSearch(card)
	size := s.trySquares()
	tall := s.table.Tall
	isTall := tall != nil && p.DType == ptx.F64 && p.TransA == kernels.NoTrans && p.TransB == kernels.NoTrans && s.improve(p.tiles(tall.Block), s.costs(tall))
	switch v, warps := s.tryFitted(); {
	case warps > 0:
		return plan(v, p, s.bestDepth).With("warps", warps)
	case isTall:
		return plan(Tall{}, p, s.bestDepth)
	}
	return plan(Tiled{p.DType, p.TransA, p.TransB, size}, p, s.bestDepth)
}

// costs adds to a tiling's costs that of moving operands one element at a time.
func (s *search) costs(t *tuning.Tiling) tuning.Costs {
	c := t.Costs
	if !s.AlignedA {
		c.Term += t.Block.Rows / s.table.UnalignedElements
	}
	if !s.AlignedB {
		c.Term += t.Block.Cols / s.table.UnalignedElements
	}
	if !s.AlignedC {
		c.Epilogue += t.Block.Rows * t.Block.Cols * s.DType.Size() / s.table.UnalignedBytes
	}
	return c
}

// tryFitted tries the narrowest tiles that cover C's columns with no more blocks than
// the widest, in two heights. It returns no warps unless one of them is the best so far.
func (s *search) tryFitted() (v Fitted, bestWarps int) {
	widths := fittedWidths(s.card.Class, s.DType)
	if len(widths) == 0 || s.cycles <= s.table.NegligibleCycles {
		return v, 0
	}
	if s.OneTriangle && s.DType == ptx.C128 { // wider tiles leave too few warps resident to make up for the idle ones
		widths = widths[:1]
	}
	share := func(n, most int) int { return kernels.CeilDiv(n, kernels.CeilDiv(n, most)) }
	i, _ := slices.BinarySearch(widths, share(s.N, slices.Max(widths)))
	v = Fitted{s.DType, widths[i]}
	for _, most := range []int{maxFittedWarps, maxFittedWarps / 2} {
		warps := max(v.minWarps(), share(kernels.CeilDiv(s.M, fittedWarpRows), most))
		tile := tuning.Tile{Rows: warps * fittedWarpRows, Cols: v.Width}
		if s.Triangular && tile.Rows < s.M { // the gain is that one block can work in place
			break
		}
		c := s.table.FittedCosts(s.DType, tile, warps)
		if s.Triangular { // for the products that it skips
			c.Term -= c.Term / 3
		} else if s.OneTriangle && s.DType.IsComplex() {
			c.Term -= c.Term / 4
		}
		if c.Resident = min(c.Resident, s.card.BlocksWithShared(v.sharedBytes(warps, s.K))); c.Resident > 0 && s.improve(s.tiles(tile), c) {
			bestWarps = warps
		}
	}
	return v, bestWarps
}

// improve tries so many tiles for each member, with and without split-K, and reports whether that is the best so far.
func (s *search) improve(perMember int, c tuning.Costs) (improved bool) {
	table, tiles := s.table, s.Batch*perMember
	for _, wanted := range []int{0, 1, c.Resident} { // blocks on each multiprocessor
		if s.cycles <= table.NegligibleCycles || wanted > 0 && (s.cycles <= table.SplitCycles || s.Triangular) {
			break
		}
		depth := s.partDepth(wanted*s.card.Multiprocessors/tiles, table.ShortestPart)
		blocks := kernels.CeilDiv(tiles*kernels.CeilDiv(s.K, depth), s.card.Multiprocessors)
		cycles := blocks*(c.Term*depth+c.Epilogue) + kernels.CeilDiv(blocks, c.Resident)*(table.Latency+(table.StepLatency+c.Stall)*depth)
		if depth < s.K {
			cycles += table.SplitCycles + blocks*c.Epilogue
		}
		if cycles < s.cycles {
			s.cycles, s.bestDepth, improved = cycles, depth, true
		}
	}
	return improved
}
