package tuning

// Solver is the table of linalg's checks around LU and triangular solves.
var Solver = Table[SolverRows]{H100: &SolverRows{RereadElements: 1 << 18, SearchOrder: 64}}

// SolverRows are the rows of [Solver].
type SolverRows struct {
	// Reading RereadElements of a triangle again costs less than the launches that would avoid it.
	RereadElements int
	// Up to SearchOrder, a search for the best scaling takes less time than trying without one first.
	SearchOrder int
}
