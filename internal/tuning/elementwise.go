package tuning

// Copy is the table of copies that read against the grain.
var Copy = Table[CopyRows]{H100: &CopyRows{
	FastSpan:   Row{512, 512, 512, 512},
	CachedSpan: Row{8192, 8192, 8192, 8192},
}}

// CopyRows are the rows of [Copy].
type CopyRows struct {
	// Such reads come from the L1 cache while they span few elements: as fast as a tile
	// in shared memory up to FastSpan, and faster than a half-empty one up to CachedSpan.
	FastSpan, CachedSpan Row
}

// Reduce is the table of reductions.
var Reduce = Table[ReduceRows]{H100: &ReduceRows{
	Waves:      Row{4, 4, 4, 4},
	PartTurns:  Row{4, 4, 4, 4},
	ShortTurns: Row{3, 3, 3, 3},
	LeastTeam:  Row{4, 4, 4, 4},
}}

// ReduceRows are the rows of [Reduce].
type ReduceRows struct {
	// Teams are made smaller while their blocks would still fill the card Waves times.
	Waves Row
	// PartTurns is the turns of its loop that a part of a row must take to be worth a second launch.
	PartTurns Row
	// A team is narrower than a warp where it has at least LeastTeam threads, and takes at most ShortTurns for a row.
	// With elements of four bytes, whose reading costs the least, it goes below that to keep its threads from idling.
	ShortTurns, LeastTeam Row
}

// Kron is the table of the Kronecker and Khatri-Rao products.
var Kron = Table[KronRows]{H100: &KronRows{
	ShortVector: Row{64, 64, 64, 64},
	LongWalk:    Row{32, 32, 32, 32},
	BurstBytes:  Row{32 << 10, 32 << 10, 32 << 10, 32 << 10},
}}

// KronRows are the rows of [Kron].
type KronRows struct {
	// ShortVector is the length below which a vector B cannot keep a warp's stores together.
	ShortVector Row
	// LongWalk is the most elements for a thread of the flat kernel. Long walks save
	// divisions, but blocks that read much must be short to stay in order.
	LongWalk Row
	// BurstBytes is how much to prefetch at once for each multiprocessor. The L2 cache of any card has twice that.
	BurstBytes Row
}
