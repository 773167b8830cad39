package tuning

// Definite is the table of solves and inverses by Cholesky factors.
var Definite = Table[DefiniteRows]{H100: &DefiniteRows{
	SmallColumns:   Row{16, 16, 16, 16},
	LoneOrder:      Row{64, 64, 56, 56},
	InverseBlocks:  Row{4, 4, 4, 4},
	Strips:         Row{4, 4, 4, 4},
	FillingColumns: Row{2048, 2048, 2048, 2048},
}}

// DefiniteRows are the rows of [Definite].
type DefiniteRows struct {
	// Up to SmallColumns right-hand sides, a member that fits in registers is solved there.
	SmallColumns Row

	// A warp inverts each member up to LoneOrder in any batch. Beyond that, the batch must fill
	// the card, and the shared memory of a multiprocessor must hold InverseBlocks members.
	LoneOrder, InverseBlocks Row

	// Any other inverse is solved for in that many Strips of columns, or in fewer if a strip
	// of the whole batch would have less than the FillingColumns that keep the card busy.
	Strips, FillingColumns Row
}
