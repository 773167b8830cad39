package tuning

// Tridiag is the table of the reduction to tridiagonal form.
var Tridiag = Table[TridiagRows]{H100: &TridiagRows{
	SpreadBlocks:  Row{4, 4, 4, 4},
	SpreadOrder:   Row{96, 80, 80, 64},
	LastOrder:     Row{64, 56, 56, 48},
	BlockElements: Row{2048, 2048, 2048, 1024},
	FewElements:   Row{8192, 8192, 8192, 4096},
	BusyWarps:     Row{16, 16, 16, 16},
	FewBlocks:     Row{8, 8, 8, 8},
	KeptBytes:     30 << 20,
}}

// TridiagRows are the rows of [Tridiag].
type TridiagRows struct {
	// A member that one block could hold is spread over several if the card has SpreadBlocks multiprocessors
	// for each, and the order is above SpreadOrder. One block takes over for the last LastOrder columns.
	SpreadBlocks, SpreadOrder, LastOrder Row
	// A spread member gets no more than a block for every BlockElements. With up to FewElements, a block has half as many warps.
	BlockElements, FewElements Row

	// BusyWarps is how many warps a multiprocessor should have when each member has one block.
	BusyWarps Row
	// If it has room for fewer than FewBlocks such blocks while others wait, a new launch takes over once the members have shrunk.
	FewBlocks Row

	// KeptBytes is how much of the matrices that a panel reads again and again stays in the L2 cache.
	KeptBytes int
}
