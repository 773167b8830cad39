package tuning

// Trsv is the table of triangular solves for one vector.
var Trsv = Table[TrsvRows]{H100: &TrsvRows{
	OrderPerWarp: Row{96, 160, 160, 160},
	CheckedOrder: Row{96, 96, 96, 96},
}}

// TrsvRows are the rows of [Trsv].
type TrsvRows struct {
	// OrderPerWarp is the order at which a warp for each system breaks even with a block
	// for each tile's rows, for each such warp on a multiprocessor.
	OrderPerWarp Row
	// CheckedOrder is the order up to which even a lone warp is quicker than
	// those blocks with a launch to copy b and another to inspect A.
	CheckedOrder Row
}

// Trsm is the table of triangular solves for many columns.
var Trsm = Table[TrsmRows]{
	H100: &TrsmRows{
		VectorCols:   Row{0, 16, 32, 24},
		VectorOrder:  Row{128, 128, 128, 128},
		VectorBlocks: Row{6, 6, 16, 12},

		MediumWarps: Row{2, 2, 2, 2},
		MediumSmall: Row{24, 32, 32, 32},
		MediumCopy:  0.6,

		ChainBlocks: Row{4, 4, 4, 4},
		RelayShare:  Row{2, 2, 2, 2},

		ProductOrder:    Row{512, 512, 512, 512},
		ProductElements: Row{1 << 16, 1 << 15, 1 << 14, 1 << 14},
	},
	// Only float32 was measured, on an H100 with the kernels of sm_89. This class has no medium kernel.
	FMA: &TrsmRows{
		VectorCols:   Row{16, 16, 16, 16},
		VectorOrder:  Row{128, 128, 128, 128},
		VectorBlocks: Row{12, 12, 12, 12},

		ChainBlocks: Row{4, 4, 4, 4},
		RelayShare:  Row{2, 2, 2, 2},

		ProductOrder:    Row{512, 512, 512, 512},
		ProductElements: Row{1 << 14, 1 << 14, 1 << 14, 1 << 14},
	},
}

// TrsmRows are the rows of [Trsm]. Counts of blocks, warps and elements are for each multiprocessor.
type TrsmRows struct {
	// Trsv's shorter steps make up for reading A once for each column, for at most VectorCols columns
	// of an order above VectorOrder, and at most VectorBlocks columns times tiles. Not so for
	// float32 on tensor cores, which Trsv would solve less accurately, without widening it.
	VectorCols, VectorOrder, VectorBlocks Row
	// The medium kernel needs MediumWarps warps to hide its latency. Of the orders that the
	// small kernel takes too, it is the faster up to MediumSmall.
	MediumWarps, MediumSmall Row
	// MediumCopy is the time that one warp takes to copy A, over that for its columns.
	MediumCopy float64
	// The chain widens its strips while it has more than ChainBlocks blocks. It relays
	// X through the mailbox if each strip has RelayShare multiprocessors or more.
	ChainBlocks, RelayShare Row
	// Above ProductOrder and ProductElements elements of B, a solve's time goes to
	// arithmetic that Gemm does faster, and not to the chain from the first row to the last.
	ProductOrder, ProductElements Row
}
