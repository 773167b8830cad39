package tuning

// Definite is the table of solves and inverses by Cholesky factors.
var Definite = Table[DefiniteRows]{H100: &DefiniteRows{
	SmallColumns:   Row{16, 16, 16, 16},
	LoneOrder:      Row{80, 80, 72, 72},
	BatchOrder:     Row{168, 144, 128, 112},
	Strips:         Row{4, 4, 4, 4},
	FillingColumns: Row{2048, 2048, 2048, 2048},
}}

// DefiniteRows are the rows of [Definite].
type DefiniteRows struct {
	// Up to SmallColumns right-hand sides, a member that fits in registers is solved there.
	SmallColumns Row

	// A warp inverts each member up to LoneOrder in any batch, and up to BatchOrder in one that fills the card.
	LoneOrder, BatchOrder Row

	// Any other inverse is solved for in that many Strips of columns, or in fewer if a strip
	// of the whole batch would have less than the FillingColumns that keep the card busy.
	Strips, FillingColumns Row
}
