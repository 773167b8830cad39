package tuning

import "github.com/ptxla/ptxla/ptx"

// Gemm is the table of matrix products.
var Gemm = Table[GemmRows]{
	H100: &GemmRows{tilings: mmaTilings, Tall: &tallTiling, GemmCommon: gemmCommon},
	A100: &GemmRows{tilings: mmaTilings, GemmCommon: gemmCommon},
	FMA:  &GemmRows{tilings: fmaTilings, GemmCommon: gemmCommon},
}

// GemmRows are the rows of [Gemm].
type GemmRows struct {
	tilings map[ptx.Type][]Tiling
	// Tall is the tiling for float64 of which two blocks fit a multiprocessor, or nil.
	Tall *Tiling
	GemmCommon
}

// Tilings lists the square tilings that pay for t.
func (r *GemmRows) Tilings(t ptx.Type) []Tiling { return r.tilings[t] }

// GemmCommon has the numbers that do not depend on a tiling. Counts are for each multiprocessor.
type GemmCommon struct {
	// Products with no more than TinySide columns and terms are staged through shared memory if their rows have
	// TinyElements elements. Fewer are done sooner as dot products. TinyBlocks blocks of TinyThreads share the memory.
	TinySide, TinyElements  int
	TinyBlocks, TinyThreads Row
	// Tiles reuse too little if no side, or the count of C's elements, is above DotSide.
	// DotThreads threads of dot products keep the memory busy.
	DotSide, DotThreads int
	// JoinedVectors or more vectors that meet one matrix are multiplied as a matrix.
	JoinedVectors int
	// ShortestPart is the least of the inner dimension that split-K gives a tile.
	ShortestPart int
	// Cycles to allocate the partial products of split-K and launch their sum, and those
	// that are negligible beside a launch, so that a better plan would not repay the search for it.
	SplitCycles, NegligibleCycles int
	// Cycles that a block waits at its start and in each step, unless other blocks hide them.
	Latency, StepLatency int
	// Operands out of alignment are loaded and stored at these rates, for each cycle.
	UnalignedElements, UnalignedBytes int
}

var gemmCommon = GemmCommon{
	TinySide: 20, TinyElements: 4096, TinyBlocks: Row{5, 4, 4, 4}, TinyThreads: Row{128, 256, 256, 128},
	DotSide: 16, DotThreads: 1536,
	JoinedVectors: 8, ShortestPart: 128,
	SplitCycles: 16000, NegligibleCycles: 6000,
	Latency: 700, StepLatency: 7,
	UnalignedElements: 24, UnalignedBytes: 16,
}

// Tiling is how a block goes about its tile of C.
type Tiling struct {
	Block, Warp Tile
	// Each of the Stages in shared memory holds Depth columns of A and rows of B.
	// A warp reads Step of them into registers at a time, or fewer if its MMA takes no more.
	Stages, Depth, Step int
	Costs
}

// Tile is the shape of a part of C.
type Tile struct{ Rows, Cols int }

// Costs are roughly what blocks of one kind take of a multiprocessor, to compare plans by.
type Costs struct {
	Resident       int // how many fit on it
	Term, Epilogue int // cycles for one column of A, and for updating C
	Stall          int // cycles more for a column, which blocks that run together hide from each other
}

// The largest tile spares the cache, but if it is alone on its multiprocessor nothing hides its epilogue.
var (
	mmaTilings = map[ptx.Type][]Tiling{
		ptx.F32: {
			{Block: Tile{32, 32}, Warp: Tile{16, 16}, Stages: 3, Depth: 32, Step: 8, Costs: Costs{Resident: 4, Term: 9, Epilogue: 900}},
			{Block: Tile{64, 64}, Warp: Tile{32, 32}, Stages: 3, Depth: 32, Step: 8, Costs: Costs{Resident: 3, Term: 31, Epilogue: 1600}},
		},
		ptx.F64: {
			{Block: Tile{32, 32}, Warp: Tile{16, 16}, Stages: 3, Depth: 32, Step: 8, Costs: Costs{Resident: 4, Term: 13, Epilogue: 500}},
			{Block: Tile{64, 64}, Warp: Tile{32, 32}, Stages: 3, Depth: 16, Step: 8, Costs: Costs{Resident: 3, Term: 33, Epilogue: 1300}},
			{Block: Tile{128, 128}, Warp: Tile{64, 32}, Stages: 4, Depth: 16, Step: 4, Costs: Costs{Resident: 1, Term: 122, Epilogue: 10000}},
		},
		ptx.C64: {
			{Block: Tile{32, 32}, Warp: Tile{16, 16}, Stages: 3, Depth: 16, Step: 8, Costs: Costs{Resident: 4, Term: 33, Epilogue: 900}},
			{Block: Tile{64, 64}, Warp: Tile{32, 32}, Stages: 3, Depth: 16, Step: 4, Costs: Costs{Resident: 2, Term: 122, Epilogue: 3000}},
		},
		ptx.C128: {
			// With registers for 4 resident blocks, ptxas 13.0 loses a product of this on sm_90: see internal/ptxas.
			{Block: Tile{32, 32}, Warp: Tile{16, 16}, Stages: 3, Depth: 16, Step: 4, Costs: Costs{Resident: 3, Term: 34, Epilogue: 900}},
			{Block: Tile{64, 64}, Warp: Tile{32, 32}, Stages: 4, Depth: 8, Step: 4, Costs: Costs{Resident: 2, Term: 124, Epilogue: 3000}},
		},
	}
	tallTiling = Tiling{Block: Tile{128, 64}, Warp: Tile{64, 32}, Stages: 4, Depth: 16, Step: 8, Costs: Costs{Resident: 2, Term: 63, Epilogue: 4000}}

	fmaTilings = map[ptx.Type][]Tiling{
		ptx.F32: {
			{Block: Tile{32, 32}, Warp: Tile{16, 16}, Stages: 2, Depth: 16, Step: 1, Costs: Costs{Resident: 4, Term: 21, Epilogue: 500}},
			{Block: Tile{64, 64}, Warp: Tile{32, 32}, Stages: 2, Depth: 16, Step: 1, Costs: Costs{Resident: 4, Term: 46, Epilogue: 1400}},
			{Block: Tile{128, 128}, Warp: Tile{32, 64}, Stages: 2, Depth: 16, Step: 1, Costs: Costs{Resident: 2, Term: 148, Epilogue: 5000}},
		},
		ptx.F64: {
			{Block: Tile{32, 32}, Warp: Tile{16, 16}, Stages: 2, Depth: 16, Step: 1, Costs: Costs{Resident: 4, Term: 512, Epilogue: 500}},
			{Block: Tile{64, 64}, Warp: Tile{32, 32}, Stages: 2, Depth: 16, Step: 1, Costs: Costs{Resident: 2, Term: 2048, Epilogue: 2000}},
		},
		ptx.C64: {
			{Block: Tile{32, 32}, Warp: Tile{16, 16}, Stages: 3, Depth: 8, Step: 1, Costs: Costs{Resident: 4, Term: 51, Epilogue: 500}},
			{Block: Tile{64, 64}, Warp: Tile{32, 32}, Stages: 3, Depth: 8, Step: 1, Costs: Costs{Resident: 3, Term: 174, Epilogue: 2000}},
		},
		ptx.C128: {
			{Block: Tile{32, 32}, Warp: Tile{16, 16}, Stages: 2, Depth: 8, Step: 1, Costs: Costs{Resident: 4, Term: 2048, Epilogue: 2000}},
		},
	}
)

// FittedCosts returns the costs of a block of gemm-fitted, whose tile the launch chooses.
func (r *GemmRows) FittedCosts(t ptx.Type, tile Tile, warps int) Costs {
	residentWarps := 20 // for which there are registers
	if tile.Cols*t.Parts() > 40 {
		residentWarps = 16
	}
	if t == ptx.C128 && tile.Cols > 24 {
		residentWarps = 12
	}
	elements := tile.Rows * tile.Cols * t.Parts()
	return Costs{
		Resident: residentWarps / warps,
		Term:     elements*t.Parts()/128 + (tile.Rows+tile.Cols)*t.Size()/32,
		Epilogue: elements/3 + 400,
		Stall:    20,
	}
}
