// Package qr generates the kernels of the QR factorization.
//
// There are two layouts. Matrices of up to 1024 rows are cut into strips of whole
// columns, which one launch works through: see [strip]. The rest go panel by panel.
// [Small] stands apart: it writes Q and R themselves, for package linalg.
//
// For a panel, a team of threads holds a tile in registers. It is a rectangle of Lanes
// across by Groups down, both powers of two that the launch gives, so that one kernel
// serves many shapes. Thread (g, q) has rows g, g+Groups, ... of the four columns
// q, q+Lanes, ... A reflection costs the team one sum down the columns.
package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
)

const (
	// MaxWidth is the most columns that a [Panel] factors.
	MaxWidth = 64
	// maxApplyRows is the most rows that [Apply] takes.
	maxApplyRows = maxThreads * shortRows

	threadCols = 4
	maxThreads = 256
	// Rows that a thread holds.
	shortRows, mediumRows, tallRows = 4, 8, 16
	// packedThreads is the size of a block of [Warp] teams.
	packedThreads = 128
)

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
	for _, t := range kernels.Floats {
		all = append(all,
			Panel{t, Warp, shortRows}, Panel{t, Block, shortRows}, Panel{t, Block, tallRows},
			Panel{t, Grid, mediumRows}, Panel{t, Grid, tallRows}, Panel{t, Stream, mediumRows},
			Apply{t, Warp}, Apply{t, Block}, Unpack{t})
		for _, order := range kernels.Doublings(leastSmall, mostSmall) {
			all = append(all, Small{t, order})
		}
		for rows := fewestStripRows; rows <= mostStripRows; rows += stripRowsStep {
			all = append(all, FactorStrips{t, rows}, ApplyStrips{t, rows})
		}
	}
	return all
}

// grid describes the launch of the given number of teams.
func (s Scope) grid(teams string) string {
	switch s {
	case Warp:
		return fmt.Sprintf("ceil(%s * lanes * groups / %d) x 1 x 1 blocks\nof %[2]d threads\nwhere lanes * groups is at most 32", teams, packedThreads)
	case Block:
		return fmt.Sprintf("%s x 1 x 1 blocks\nof lanes * groups threads\nwhere those are from 64 to %d", teams, maxThreads)
	}
	return fmt.Sprintf("%s * blocks x 1 x 1 blocks, launched cooperatively\nwhere lanes * groups is %d", teams, maxThreads)
}
