package tuning

// Fuse is the table of package fuse's small-matrix programs.
var Fuse = Table[FuseRows]{H100: &FuseRows{
	LeastWarps:     Row{6, 6, 6, 6},
	GroupRegisters: Row{100, 160, 200, 200},
}}

// FuseRows are the rows of [Fuse].
type FuseRows struct {
	// A member gets the fewest lanes that leave a multiprocessor room for LeastWarps warps.
	LeastWarps Row

	// A group whose lanes would need more than GroupRegisters each is slower than a larger one, and its code is longer.
	GroupRegisters Row
}
