package tuning

// KronMul is the table of products and solves with a Kronecker product.
var KronMul = Table[KronMulRows]{
	H100: &KronMulRows{
		Multiply: []KronTiling{
			{Order: 4, Threads: 256, Fibers: Row{128, 64, 64, 32}, Resident: Row{4, 4, 4, 4}},
			{Order: 8, Threads: 512, Fibers: Row{32, 32, 0, 0}, Resident: Row{2, 2, 0, 0}},
			{Order: 16, Threads: 256, Fibers: Row{32, 32, 16, 16}, Resident: Row{3, 2, 2, 2}},
			{Order: 32, Threads: 256, Fibers: Row{16, 16, 16, 16}, Resident: Row{2, 2, 1, 1}},
			{Order: 64, Threads: 256, Fibers: Row{32, 32, 0, 0}, Resident: Row{1, 1, 0, 0}, Prefetches: Row{1, 2, 0, 0}, Stagger: Row{10000, 7000, 0, 0}},
		},
		Substitute:     KronTiling{Threads: 256, Fibers: Row{32, 32, 32, 32}, Resident: Row{2, 2, 1, 1}},
		MergedElements: 4096,
		StaggeredTiles: 8,
	},
	FMA: &KronMulRows{
		Multiply: []KronTiling{
			{Order: 4, Threads: 256, Fibers: Row{128, 64, 64, 32}, Resident: Row{2, 2, 2, 2}},
			{Order: 8, Threads: 256, Fibers: Row{64, 32, 0, 0}, Resident: Row{2, 2, 0, 0}},
			{Order: 16, Threads: 256, Fibers: Row{64, 32, 32, 32}, Resident: Row{2, 2, 2, 1}},
			{Order: 32, Threads: 128, Fibers: Row{64, 32, 32, 32}, Resident: Row{2, 2, 2, 1}},
			{Order: 64, Threads: 128, Fibers: Row{32, 32, 0, 0}, Resident: Row{2, 1, 0, 0}},
		},
		Substitute:     KronTiling{Threads: 128, Fibers: Row{32, 32, 32, 32}, Resident: Row{2, 1, 2, 1}},
		MergedElements: 4096,
	},
}

// KronMulRows are the rows of [KronMul].
type KronMulRows struct {
	Multiply   []KronTiling // by rising order
	Substitute KronTiling
	// Factors of order 2 are merged if X has MergedElements for each multiprocessor, which repay the launches for that.
	MergedElements int
	// StaggeredTiles belongs to [KronTiling.Stagger].
	StaggeredTiles int
}

// KronTiling is how a block applies factors of up to some order.
type KronTiling struct {
	Order, Threads int
	// Fibers is how many vectors a warp applies a factor to at once, or 0 if the type has no such kernel.
	Fibers Row
	// Resident is how many blocks share a multiprocessor. More hide each other's copies, but fewer fuse more factors.
	Resident Row
	// Prefetches is how many sectors of the next tile a thread asks for in each turn of a factor of order above 16.
	Prefetches Row
	// Stagger is about a quarter of the cycles of a tile, or 0. Blocks that are alone on their multiprocessors start in four
	// groups that far apart, so that some copy while the others compute. That pays from StaggeredTiles tiles for each on.
	Stagger Row
}

// MTTKRP is the table of the matricized tensor times Khatri-Rao product.
var MTTKRP = Table[MTTKRPRows]{
	H100: &MTTKRPRows{Stages: 3, Resident: 3},
	FMA:  &MTTKRPRows{Stages: 2, Resident: 2},
}

// MTTKRPRows are the rows of [MTTKRP].
type MTTKRPRows struct {
	Stages   int // of the ring
	Resident int // the most blocks on a multiprocessor
}
