package tuning

// Sparse is the table of sparse triangular solves.
var Sparse = Table[SparseRows]{H100: &SparseRows{
	BandBits: Row{3, 3, 3, 3},
}}

// SparseRows are the rows of [Sparse].
type SparseRows struct {
	// BandBits is the base-2 logarithm of the levels that share a band, if the usual row needs at most two others.
	BandBits Row
}
