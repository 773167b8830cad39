package tuning

// Definite is the table of solves and inverses by Cholesky factors.
var Definite = Table[DefiniteRows]{H100: &DefiniteRows{
	SmallColumns:   Row{16, 16, 16, 16},
	Strips:         Row{4, 4, 4, 4},
	FillingColumns: Row{2048, 2048, 2048, 2048},
}}

// DefiniteRows are the rows of [Definite].
type DefiniteRows struct {
	// Up to SmallColumns right-hand sides, a member that fits in registers is solved there.
	SmallColumns Row

	// An inverse is solved for in that many Strips of columns, or in fewer if a strip
	// of the whole batch would have less than the FillingColumns that keep the card busy.
	Strips, FillingColumns Row
}
