package tuning

// SmallEigen is the table of the eigenproblems that take one launch.
var SmallEigen = Table[SmallEigenRows]{H100: &SmallEigenRows{
	Order:          Row{16, 16, 16, 16},
	LongBatchOrder: Row{28, 28, 28, 24},
	LongBatch:      8,
}}

// SmallEigenRows are the rows of [SmallEigen].
type SmallEigenRows struct {
	// QL is a chain of about n² rotations, so above Order it pays only where many members run side by
	// side. It then goes up to LongBatchOrder, for batches of at least LongBatch members a multiprocessor.
	Order, LongBatchOrder Row
	LongBatch             int
}
