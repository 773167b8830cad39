package tuning

// Cholesky is the table of Cholesky factorizations.
var Cholesky = Table[CholeskyRows]{H100: &CholeskyRows{
	TallOrder: Row{6000, 6000, 3000, 3000},
	Span:      Row{2, 2, 2, 2},
}}

// CholeskyRows are the rows of [Cholesky].
type CholeskyRows struct {
	// Above TallOrder the time goes to products, and not to the chain along the diagonal. Tiles are then
	// as high as can be, and groups of Span times so many columns share their rows of L in the cache.
	TallOrder, Span Row
}
