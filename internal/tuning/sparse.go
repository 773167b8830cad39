package tuning

// Sparse is the table of sparse triangular solves and factorizations.
var Sparse = Table[SparseRows]{H100: &SparseRows{
	BandBits:          Row{3, 3, 3, 3},
	WideLevel:         Row{256, 256, 256, 256},
	ScatteredLevel:    Row{24, 24, 24, 24},
	Colours:           Row{16, 16, 16, 16},
	ChainRowsPerLevel: Row{48, 48, 48, 48},
}}

// SparseRows are the rows of [Sparse].
type SparseRows struct {
	// BandBits is the base-2 logarithm of the levels that share a band, if the usual row needs at most two others.
	BandBits Row
	// WideLevel is the least slots times right-hand sides, in the mean level and for each multiprocessor, at which columns share a lane.
	WideLevel Row
	// One solution is collected by a pass of its own if there are more levels than Colours, with ScatteredLevel rows
	// in the mean level for each multiprocessor.
	ScatteredLevel, Colours Row
	// ChainRowsPerLevel is how many rows the kernel for tridiagonal matrices factors while the general one takes a level.
	ChainRowsPerLevel Row
}
