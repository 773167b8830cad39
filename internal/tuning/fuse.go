package tuning

// Fuse is the table of package fuse's small-matrix programs.
var Fuse = Table[FuseRows]{H100: &FuseRows{LeastWarps: Row{6, 6, 6, 6}}}

// FuseRows are the rows of [Fuse].
type FuseRows struct {
	// A member gets the fewest lanes that leave a multiprocessor room for LeastWarps warps.
	LeastWarps Row
}
