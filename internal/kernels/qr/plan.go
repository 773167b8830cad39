package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// streamWidth weighs a streamed panel's passes over itself against those over the columns after it.
	streamWidth = 8
	// minBatchWidth is the narrowest panel that is worth taking to keep a member in one block.
	minBatchWidth = 16
)

// Team is the shape of the threads that share a tile.
type Team struct {
	Lanes, Groups int // of one block
	Span          int // how many blocks it has
}

// Width returns the number of columns that the team holds.
func (t Team) Width() int { return threadCols * t.Lanes }

// Threads returns the size of a block.
func (t Team) Threads() int {
	if t.scope() == Warp {
		return packedThreads
	}
	return t.Lanes * t.Groups
}

// Blocks returns the grid for the given number of teams.
func (t Team) Blocks(teams int) int {
	return t.Span * kernels.CeilDiv(teams, t.Threads()/(t.Lanes*t.Groups))
}

func (t Team) scope() Scope {
	if t.Lanes*t.Groups <= builder.WarpSize {
		return Warp
	}
	return Block
}

// teamFor returns the smallest team in one block that holds rows×cols, however many threads that takes.
func teamFor(rows, cols, threadRows int) Team {
	cover := func(n, each int) int { return kernels.CeilPow2(kernels.CeilDiv(n, each)) }
	return Team{Lanes: cover(cols, threadCols), Groups: cover(rows, threadRows), Span: 1}
}

// fitsWarp reports whether a [Warp] team holds the leading columns of a matrix. Several may then share a warp.
func fitsWarp(rows, cols int) bool {
	return teamFor(rows, min(cols, MaxWidth), shortRows).scope() == Warp
}

// PanelFor returns the kernel and team that factor as many leading columns of a
// batch of rows×cols matrices as is wise, on a device that runs resident blocks at once.
func PanelFor(t ptx.Type, batch, rows, cols, resident int) (Panel, Team) {
	cols = min(cols, MaxWidth)
	if team := teamFor(rows, cols, shortRows); team.Threads() <= maxThreads {
		return Panel{t, team.scope(), shortRows}, team
	}
	team := teamFor(rows, cols, tallRows)
	if team.Groups = max(team.Groups, team.Lanes); team.Threads() <= maxThreads {
		return Panel{t, Block, tallRows}, team
	}
	if lanes := maxThreads / team.Groups; batch >= resident && lanes*threadCols >= minBatchWidth {
		// The batch fills the device, which is better spent on more panels than on waiting.
		return Panel{t, Block, tallRows}, Team{lanes, team.Groups, 1}
	}
	spread := func(lanes, threadRows int) Team {
		groups := maxThreads / lanes
		return Team{lanes, groups, kernels.CeilDiv(rows, groups*threadRows)}
	}
	// Every block reads every other's sums, which limits their number to a few for each group.
	narrowest := min(team.Lanes, streamWidth/threadCols)
	for lanes := team.Lanes; lanes >= narrowest; lanes /= 2 {
		if team = spread(lanes, mediumRows); team.Span <= min(resident/batch, team.Groups) {
			return Panel{t, Grid, mediumRows}, team
		}
		if team = spread(lanes, tallRows); team.Span <= min(resident, 4*team.Groups) {
			return Panel{t, Grid, tallRows}, team
		}
	}
	team.Span = min(team.Span, resident)
	return Panel{t, Stream, mediumRows}, team
}

// ApplyFor returns the kernel and team for a rows×cols matrix of at most [MaxApplyRows] rows.
func ApplyFor(t ptx.Type, rows, cols int) (Apply, Team) {
	team := teamFor(rows, min(cols, MaxWidth), shortRows)
	team.Lanes = min(team.Lanes, maxThreads/team.Groups)
	return Apply{t, team.scope()}, team
}

// UnpackFor returns the kernel and team for count reflectors of that many rows. Its blocks do not wait for each other.
func UnpackFor(t ptx.Type, rows, count int) (Unpack, Team) {
	lanes := teamFor(rows, count, shortRows).Lanes
	groups := maxThreads / lanes
	return Unpack{t}, Team{lanes, groups, kernels.CeilDiv(rows, groups*shortRows)}
}
