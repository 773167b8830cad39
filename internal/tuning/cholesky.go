package tuning

// Cholesky is the table of Cholesky factorizations.
var Cholesky = Table[CholeskyRows]{H100: &CholeskyRows{
	MediumBatch:  Row{2, 2, 2, 2},
	MediumBlocks: Row{4, 4, 4, 3},
	RaggedOrder:  88, RaggedShare: 2,
	LongBatch: 8, LongBlocks: Row{4, 4, 2, 2},
	PairedOrder: Row{1024, 1024, 1024, 1024},
	LargeOrder:  Row{4000, 5000, 5000, 5000},
}}

// CholeskyRows are the rows of [Cholesky].
type CholeskyRows struct {
	// A warp for each member pays for more than MediumBatch members on each
	// multiprocessor, if the shared memory of that holds MediumBlocks of them.
	MediumBatch, MediumBlocks Row
	// Up to RaggedOrder, a second row of tiles is mostly empty, and a member for every RaggedShare multiprocessors is enough.
	RaggedOrder, RaggedShare int
	// For more than LongBatch members a last wave that is nearly empty matters little, and room for LongBlocks is enough.
	LongBatch  int
	LongBlocks Row
	// Above PairedOrder, two columns of the smaller tiles go together, and share their rows of L in the cache.
	// Above LargeOrder the time goes to products and not to the chain along the diagonal, so the larger tiles pay.
	PairedOrder, LargeOrder Row
}
