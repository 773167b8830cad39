package tuning

// Fuse is the table of package fuse's small-matrix programs.
var Fuse = Table[FuseRows]{H100: &FuseRows{
	ThreadWarps: Row{8, 8, 8, 8},
	GroupWarps:  Row{12, 12, 12, 12},
}}

// FuseRows are the rows of [Fuse].
type FuseRows struct {
	// A thread takes a whole member if a multiprocessor then has room for ThreadWarps warps.
	// Otherwise the smallest group does that leaves room for GroupWarps.
	ThreadWarps, GroupWarps Row
}
