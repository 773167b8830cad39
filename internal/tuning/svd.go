package tuning

// SVD is the table of the singular value decomposition.
var SVD = Table[SVDRows]{H100: &SVDRows{
	NarrowCols:           Row{16, 16, 16, 16},
	WideCols:             Row{192, 192, 192, 192},
	TeamAspect:           Row{4, 4, 4, 4},
	RecoverElements:      Row{1536 * 1536, 1536 * 1536, 1536 * 1536, 1536 * 1536},
	PreconditionCols:     Row{80, 80, 64, 52},
	PreconditionElements: Row{1200 * 1200, 768 * 768, 512 * 512, 384 * 384},

	TeamColsFew:  Row{52, 52, 48, 48},
	TeamColsMany: Row{80, 80, 80, 56},
	SpareRows:    Row{3, 3, 3, 3},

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
	// Beyond PreconditionCols columns, and from PreconditionElements in the batch's right vectors, starting from
	// the eigenvectors of a Gram matrix saves a flat spectrum more than it costs a graded one, which keeps most of its sweeps.
	PreconditionCols, PreconditionElements Row

	// A team of threads beats block Jacobi up to TeamColsMany columns. If half the multiprocessors would
	// be idle that is TeamColsFew, since the blocks of block Jacobi can share a member.
	TeamColsFew, TeamColsMany Row
	// SpareRows is how many rows of a lane may go through shared memory before twice the lanes cost less.
	SpareRows Row

	// Block Jacobi takes wide panel pairs beyond WidePairCols columns in a member and WidePairTotal in the batch.
	WidePairCols, WidePairTotal Row
}
