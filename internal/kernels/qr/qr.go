package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// MaxWidth is the most columns that a [Panel] factors.
	MaxWidth = 64
	// maxApplyRows is the most rows that [Apply] takes.
	maxApplyRows = maxThreads * shortRows

	threadCols = 4
	maxThreads = 256
	maxWarps   = maxThreads / builder.WarpSize
	// shortRows is the fewest rows that a thread holds.
	shortRows = 4
	// headRows is how many of a thread's rows of a panel can lie on or above the diagonal.
	headRows = threadCols
	// packedThreads is the size of a block of [Warp] teams.
	packedThreads = 128
)

// tallRows returns the most rows of a panel that a thread holds. They fill half of its registers, or a quarter in float32.
func tallRows(t ptx.Type) int { return min(16, 128/t.Size()) }

func mediumRows(t ptx.Type) int { return tallRows(t) / 2 }

// Scope is how far a team reaches.
type Scope string

// The scopes.
const (
	Warp   Scope = "warp"   // a warp, or a part of one
	Block  Scope = "block"  // a block
	Grid   Scope = "grid"   // several blocks, each with its own rows
	Stream Scope = "stream" // as Grid, and rows that the registers cannot hold stay in memory
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		all = append(all,
			Panel{t, Warp, shortRows}, Panel{t, Block, shortRows}, Panel{t, Block, tallRows(t)},
			Panel{t, Grid, mediumRows(t)}, Panel{t, Grid, tallRows(t)}, Panel{t, Stream, mediumRows(t)},
			Apply{t, Warp}, Apply{t, Block}, Unpack{t})
		for _, order := range kernels.Doublings(leastSmall, mostSmall(t)) {
			all = append(all, Small{t, order})
		}
		for rows := 2 * stripRowsStep(t); rows <= mostStripRows(t); rows += stripRowsStep(t) {
			all = append(all, FactorStrips{t, rows}, ApplyStrips{t, rows})
		}
	}
	return all
}

// grid describes the launch of the given number of teams.
func (s Scope) grid(teams string) string {
	switch s {
	case Warp:
		return fmt.Sprintf("ceil(%s * across * down / %d) x 1 x 1 blocks\nof %[2]d threads\nwhere across * down is at most 32", teams, packedThreads)
	case Block:
		return fmt.Sprintf("%s x 1 x 1 blocks\nof across * down threads\nwhere those are from 64 to %d", teams, maxThreads)
	}
	return fmt.Sprintf("%s * blocks x 1 x 1 blocks, launched cooperatively\nwhere across * down is %d", teams, maxThreads)
}
