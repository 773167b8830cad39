package tuning

// SVD is the table of the singular value decomposition.
var SVD = Table[SVDRows]{H100: &SVDRows{
	NarrowCols:      Row{16, 16, 16, 16},
	WideCols:        Row{192, 192, 192, 192},
	TeamAspect:      Row{4, 4, 4, 4},
	RecoverElements: Row{1536 * 1536, 1536 * 1536, 1536 * 1536, 1536 * 1536},

	TeamColsFew:  Row{52, 52, 52, 52},
	TeamColsMany: Row{80, 80, 80, 80},
	SpareRows:    Row{3, 3, 3, 3},
	DeepLanes:    Row{4, 4, 4, 4},

	WidePairCols:  Row{256, 256, 256, 256},
	WidePairTotal: Row{768, 768, 768, 768},
}}

// SVDRows are the rows of [SVD].
type SVDRows struct {
	// Up to NarrowCols columns, sweeps cost less than the launches that would save some. Beyond
	// WideCols, QR first saves a square matrix more on a graded spectrum than it costs on a flat one.
	NarrowCols, WideCols Row
	// TeamAspect is the rows for each column from which QR first pays, though a team of threads could hold the matrix.
	TeamAspect Row
	// From RecoverElements in the batch's right vectors, a second QR costs less than gathering the rotations.
	RecoverElements Row

	// A team of threads beats block Jacobi up to TeamColsMany columns. If half the multiprocessors would
	// be idle that is TeamColsFew, since the blocks of block Jacobi can share a member.
	TeamColsFew, TeamColsMany Row
	// SpareRows is how many rows of a lane may go through shared memory before twice the lanes cost less.
	SpareRows Row
	// In a batch that fills the device, groups of up to DeepLanes lanes gain from holding their rows of V in registers too.
	DeepLanes Row

	// Block Jacobi takes wide panel pairs beyond WidePairCols columns in a member and WidePairTotal in the batch.
	WidePairCols, WidePairTotal Row
}
