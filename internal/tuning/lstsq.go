package tuning

// Lstsq is the table of least squares, and of the scaling that it shares with the other routines of package linalg.
var Lstsq = Table[LstsqRows]{H100: &LstsqRows{
	RidingSides:  Row{16, 16, 16, 16},
	TightenShare: Row{8, 8, 8, 8},

	GramRows:     Row{2048, 2048, 2048, 2048},
	GramCols:     Row{32, 32, 32, 32},
	GramAspect:   Row{8, 8, 8, 8},
	GramElements: Row{24 << 10, 24 << 10, 24 << 10, 24 << 10},

	BlockScales:   Row{16 << 10, 16 << 10, 16 << 10, 16 << 10},
	ScaleElements: Row{16 << 10, 16 << 10, 16 << 10, 16 << 10},
}}

// LstsqRows are the rows of [Lstsq].
type LstsqRows struct {
	// RidingSides is the most right-hand sides that go through the factorization as further columns of A.
	RidingSides Row
	// Tighter bounds are found for the whole batch, so they pay if they may spare one member in TightenShare its SVD.
	TightenShare Row

	// The Gram matrix is tried first from GramRows rows, GramCols columns, GramAspect times as many rows as
	// columns, and GramElements for each multiprocessor. Householder's panels are narrow there, and make many passes.
	GramRows, GramCols, GramAspect, GramElements Row

	// One kernel finds scales and divides by them, rather than three, if at most BlockScales
	// elements share a scale and each multiprocessor has at most ScaleElements.
	BlockScales, ScaleElements Row
}
