package jacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// laneRows is how many rows of W a lane takes, if the team has room for
	// enough lanes. It keeps that many in registers from the dot products to the rotation.
	laneRows = 8
	// maxTeam leaves a thread 128 registers.
	maxTeam = 512
	// bankChunks is how many 16-byte pieces span the banks of shared memory.
	bankChunks = 8
	// After its columns, a member's memory has notes elements for each: its norm, start and
	// two factors. Then come flags pieces of 16 bytes, for its extent and whether it has failed.
	notes, flags = 4, 1
)

// maxTeamCols is the width beyond which block Jacobi is faster, since it moves less through shared memory.
var maxTeamCols = map[ptx.Type]int{ptx.F32: 96, ptx.F64: 76}

// Plan lays a [Team] kernel's members out in a block. Lengths count elements.
type Plan struct {
	Variant Team
	Threads int // in a block
	Members int // in a block

	WHeight int // of a column of W with its padding, which V's follows
	Height  int // of both
	Stride  int // from one column to the next
	Size    int // of a member's memory
}

// PlanFor returns the plan for rows×cols, if a member is narrow enough and fits in that much shared memory.
func PlanFor(t ptx.Type, rows, cols int, vectors bool, sharedBytes int) (Plan, bool) {
	chunk, pairs := kernels.VectorLength(t), max(1, cols/2)
	lanes := 1
	for lanes*laneRows < rows && lanes < builder.WarpSize && 2*lanes*pairs <= maxTeam {
		lanes *= 2
	}
	p, team := Plan{Variant: Team{t, lanes}, WHeight: kernels.RoundUp(rows, lanes*chunk)}, pairs*lanes
	if p.Height = p.WHeight; vectors {
		p.Height += kernels.RoundUp(cols, lanes*chunk)
	}

	// Neighbouring groups work on neighbouring columns, and should start in different banks.
	if p.Stride = p.Height + chunk; lanes < bankChunks {
		p.Stride = (p.Height/(lanes*chunk) | 1) * lanes * chunk
	}
	p.Size = kernels.RoundUp(cols*(p.Stride+notes), chunk) + flags*chunk
	for (p.Size-pairs*p.Stride)%(bankChunks*chunk) != 0 {
		p.Size += chunk
	}
	bytes := p.Size * t.Size()
	if cols > maxTeamCols[t] || bytes > sharedBytes {
		return p, false
	}

	// A block is the fewest warps that whole teams nearly fill.
	for p.Threads = kernels.RoundUp(team, builder.WarpSize); p.Threads%team*5 > p.Threads; {
		p.Threads += builder.WarpSize
	}
	p.Members = max(1, min(p.Threads/team, sharedBytes/4/bytes))
	p.Threads = kernels.RoundUp(p.Members*team, builder.WarpSize)
	return p, true
}

// Blocks returns the grid.
func (p Plan) Blocks(batch int) int { return kernels.CeilDiv(batch, p.Members) }

// SharedBytes returns the dynamic shared memory of a block.
func (p Plan) SharedBytes() int { return p.Members * p.Size * p.Variant.DType.Size() }
