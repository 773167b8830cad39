package tuning

// Krylov is the table of the iterative solvers.
var Krylov = Table[KrylovRows]{H100: &KrylovRows{
	Blocks:        Row{4, 3, 3, 2},
	GMRESBlocks:   Row{4, 2, 2, 2},
	RowsPerBlock:  512,
	TurnEntries:   1 << 20,
	LaunchEntries: 1 << 32,
}}

// KrylovRows are the rows of [Krylov].
type KrylovRows struct {
	// Blocks share a multiprocessor. More keep more loads in flight, but have fewer registers and take longer to meet.
	Blocks, GMRESBlocks Row
	// RowsPerBlock is the least that pays for another block at the barriers.
	RowsPerBlock int
	// A turn's barriers take as long as TurnEntries entries of a product. A launch ends after the time
	// of LaunchEntries, some tens of milliseconds, so that a caller can cancel and a display stays alive.
	TurnEntries, LaunchEntries int
}
