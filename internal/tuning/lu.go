package tuning

// SmallLU is the table of the factorizations and inverses that give each member a block or less.
var SmallLU = Table[SmallLURows]{H100: &SmallLURows{
	OneBlockOrder: Row{128, 128, 128, 128},
	FewShare:      Row{16, 16, 16, 16},
	PanelsOrder:   Row{192, 192, 192, 192},
	BorderedOrder: Row{512, 512, 160, 108},
	EnoughWarps:   Row{8, 12, 12, 8},
	SharingWarps:  Row{8, 8, 8, 8},
	FusedCols:     Row{8, 8, 8, 8},
	RefactorOrder: Row{8, 8, 8, 8},
	RefactorWarps: Row{4, 4, 4, 4},
}}

// SmallLURows are the rows of [SmallLU].
type SmallLURows struct {
	// Beyond OneBlockOrder, members are faster spread over the card if each can have FewShare multiprocessors.
	OneBlockOrder, FewShare Row
	// Up to PanelsOrder, a batch that fills the card is faster in lu-block than in two parts on the tensor cores.
	PanelsOrder Row
	// Beyond BorderedOrder, the border round an inverted corner is most of the work, and Getri does that as fast.
	BorderedOrder Row
	// EnoughWarps keep a multiprocessor busy while a block of lu-tiled waits for its pivots.
	// Two blocks that share one get spare warps only up to SharingWarps each.
	EnoughWarps, SharingWarps Row
	// FusedCols is the most right-hand sides for lu-warp, which takes them one after another.
	FusedCols Row
	// Systems that share one A each factor it anew up to RefactorOrder, where that takes less
	// than further passes over B, or up to RefactorWarps of them for each multiprocessor.
	RefactorOrder, RefactorWarps Row
}

// LU is the table of the blocked factorization.
var LU = Table[LURows]{H100: &LURows{
	LeastPanel:    Row{64, 64, 64, 64},
	DeepPanel:     Row{256, 256, 256, 256},
	HugeRows:      Row{8192, 8192, 8192, 8192},
	HugePanel:     Row{768, 768, 512, 512},
	WaitElements:  Row{1 << 17, 1 << 17, 1 << 17, 1 << 17},
	LeastBandCols: Row{16, 16, 16, 16},

	InverseRows:     Row{1024, 1024, 1024, 1024},
	InverseElements: Row{1 << 15, 1 << 15, 1 << 14, 1 << 14},
}}

// LURows are the rows of [LU].
type LURows struct {
	// A panel has at least LeastPanel columns. From DeepPanel on, Gemm runs at full speed.
	LeastPanel, DeepPanel Row
	// Beyond HugeRows the update takes all the time, and gains a little more from HugePanel columns.
	HugeRows, HugePanel Row
	// With fewer than WaitElements left for each multiprocessor, a panel takes longer than the update.
	WaitElements Row
	// LeastBandCols is the width of the narrowest band of getrf-slabs that is worth keeping in shared memory.
	LeastBandCols Row
	// With InverseElements for each multiprocessor, Getri gains by leaving out the zeros of L⁻¹, for InverseRows at a time.
	InverseRows, InverseElements Row
}

// Laswp is the table of row interchanges.
var Laswp = Table[LaswpRows]{H100: &LaswpRows{
	Blocks:        Row{2, 2, 2, 2},
	ComposeSwaps:  Row{8, 8, 8, 8},
	TileSwaps:     Row{3, 3, 3, 3},
	SerialMembers: Row{8, 8, 8, 8},
	FollowSwaps:   Row{32, 32, 32, 32},
	FollowThreads: Row{256, 256, 256, 256},
}}

// LaswpRows are the rows of [Laswp]. Counts of blocks, members and threads are for each multiprocessor.
type LaswpRows struct {
	// Blocks keep the card busy.
	Blocks Row
	// Moving many rows at once takes as long as ComposeSwaps interchanges one by one, and TileSwaps
	// more for each tile that a block moves. From SerialMembers on it never pays.
	ComposeSwaps, TileSwaps, SerialMembers Row
	// A thread may follow each element through FollowSwaps interchanges, or through more if there are at most FollowThreads.
	FollowSwaps, FollowThreads Row
}
