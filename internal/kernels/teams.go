package kernels

import (
	"fmt"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// TeamBlockBits is the base-2 logarithm of TeamBlock.
	TeamBlockBits = 8
	// TeamBlock is the number of threads in a block of [Teams].
	TeamBlock = 1 << TeamBlockBits
)

// Teams says how a block shares out sums. A team of 2^Bits threads takes one. They
// are 2^GapBits apart, and the threads in between have the sums that follow. So a
// warp reads neighbouring elements, whether those are of one sum or of several.
type Teams struct{ Bits, GapBits int }

// Blocks returns the grid along X for count sums.
func (t Teams) Blocks(count int) int { return CeilDiv(count, TeamBlock>>t.Bits) }

// Team is one of the [Teams] as a thread sees it. From the lowest, the bits of the
// thread's index are some of the team's number, its rank, and the rest of the number.
type Team struct {
	Size, Gap builder.Value
	Rank      builder.Value // of the thread in the team
	Number    builder.Value // of the team along X of the grid, an S64
}

// DeclareTeam declares two arguments, the fields of [Teams], and the size of a block.
func DeclareTeam(k *builder.Kernel) Team {
	k.RequireThreads(TeamBlock)
	bits := k.Param("team_bits", ptx.S32, fmt.Sprintf("log2 of the threads that share one result, at most %d", TeamBlockBits))
	gapBits := k.Param("gap_bits", ptx.S32, fmt.Sprintf("log2 of the distance between them, at most %d and %d - team_bits", WarpBits, TeamBlockBits))
	one, id := k.Const(ptx.S32, 1), k.ThreadID()
	t := Team{Size: one.Shl(bits), Gap: one.Shl(gapBits)}
	t.Rank = id.Shr(gapBits).And(t.Size.Sub(1))
	inBlock := id.Shr(gapBits.Add(bits)).Shl(gapBits).Or(id.And(t.Gap.Sub(1)))
	t.Number = k.BlockID(builder.X).MulAddWide(k.Const(ptx.S32, TeamBlock).Shr(bits), inBlock.Convert(ptx.S64))
	return t
}
