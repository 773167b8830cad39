package tuning

// Tridiag is the table of the reduction to tridiagonal form.
var Tridiag = Table[TridiagRows]{H100: &TridiagRows{
	SpreadBlocks:  Row{4, 4, 4, 4},
	SpreadOrder:   Row{192, 144, 144, 96},
	LastOrder:     Row{128, 96, 96, 64},
	BlockElements: Row{2048, 2048, 2048, 1024},
	FewElements:   Row{4096, 4096, 4096, 2048},
	BusyWarps:     Row{32, 32, 32, 16},
	FewBlocks:     Row{4, 4, 4, 4},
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
}
