package tuning

// QR is the table of the QR factorization, and of products with Q.
var QR = Table[QRRows]{H100: &QRRows{
	StripRows:     Row{256, 256, 256, 256},
	StripCols:     Row{384, 384, 384, 384},
	StripElements: Row{48 << 10, 48 << 10, 48 << 10, 48 << 10},
	IdleWarps:     Row{8, 8, 8, 8},
	CrowdedWarps:  Row{20, 20, 20, 20},

	WideCols:     Row{32, 32, 32, 32},
	WideElements: Row{24 << 10, 12 << 10, 12 << 10, 12 << 10},
	BatchCols:    Row{16, 16, 16, 8},
	StreamCols:   Row{8, 8, 8, 8},
	Group:        Row{4, 4, 4, 4},
	MediumBlocks: Row{1, 1, 1, 2},
	SideElements: Row{8192, 8192, 8192, 2048},
	WaitElements: Row{160 << 10, 160 << 10, 48 << 10, 48 << 10},

	ApplyRows:     Row{512, 256, 256, 192},
	ApplyElements: Row{16 << 10, 8 << 10, 8 << 10, 8 << 10},
	FewReflectors: Row{4, 4, 4, 4},
	FewSteps:      Row{64, 64, 64, 64},
	RunLength:     Row{128, 128, 128, 128},
	LongRunSide:   Row{2048, 2048, 2048, 2048},
}}

// QRRows are the rows of [QR]. Counts of warps and elements are for each multiprocessor.
type QRRows struct {
	// Beyond all three, matrix products save more on the columns after a panel than
	// their launches cost, and the matrix is not factored by strips.
	StripRows, StripCols, StripElements Row
	// Up to IdleWarps, strips are shaped for few and short waits for those to their left. Above
	// CrowdedWarps they are narrow, since finished warps hold their registers.
	IdleWarps, CrowdedWarps Row

	// A panel of WideCols columns or more is slow if the batch has more than WideElements, which the registers hold at once.
	WideCols, WideElements Row
	// BatchCols is the narrowest panel that is worth taking to keep a member in one block.
	BatchCols Row
	// StreamCols weighs a streamed panel's passes over itself against those over the columns after it.
	StreamCols Row
	// Group is how many narrow panels update the columns after them together.
	Group Row
	// MediumBlocks is the most blocks, for each thread down a team, over which a panel is spread to halve a thread's rows.
	MediumBlocks Row
	// SideElements is the least update that is worth a second stream, beside the next panel.
	SideElements Row
	// WaitElements is the update that takes as long as the panel beside it.
	WaitElements Row

	// Beyond both, Q is applied by matrix products and not by strips.
	ApplyRows, ApplyElements Row
	// Reflectors are applied one at a time if there are at most FewReflectors, when loading and
	// storing take most of the time, or if a multiprocessor has at most FewSteps to apply.
	FewReflectors, FewSteps Row
	// RunLength is how many reflectors are applied together. A matrix whose rows and columns both reach LongRunSide takes twice as many.
	RunLength, LongRunSide Row
}
