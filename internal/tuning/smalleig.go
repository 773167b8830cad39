package tuning

// SmallEigen is the table of the eigenproblems that take one launch.
var SmallEigen = Table[SmallEigenRows]{H100: &SmallEigenRows{
	Order:          Row{24, 24, 24, 20},
	LongBatchOrder: Row{32, 32, 32, 24},
	LongBatch:      8,
	Warps:          5,
}}

// SmallEigenRows are the rows of [SmallEigen].
type SmallEigenRows struct {
	// QL is a chain of about n² rotations, so above Order it pays only where many members run side by
	// side. It then goes up to LongBatchOrder, for batches of at least LongBatch members a multiprocessor.
	Order, LongBatchOrder Row
	LongBatch             int
	// Warps is the most warps of teams that one producer serves.
	Warps int
}
