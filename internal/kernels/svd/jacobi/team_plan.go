package jacobi

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// laneRows is how many rows of W a lane takes, if the team has room for
	// enough lanes. It keeps that many in registers.
	laneRows = 8
	// maxTeam leaves a thread 128 registers.
	maxTeam = 512
	// bankChunks is how many 16-byte pieces span the banks of shared memory.
	bankChunks = 8
	// After its columns, a member's memory has notes elements for each: its norm, start and
	// two factors. Then come flags pieces of 16 bytes, for its extent and whether it has failed.
	notes, flags = 4, 1
)

// deepLanes lists the [Team] variants that may be Deep. Only float32 has the registers.
var deepLanes = []int{2, 4}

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

// teamFor returns the variant for a batch. Work that fills the device
// is done soonest by few lanes, since each repeats the choice of the angle.
func teamFor(t ptx.Type, batch, rows, cols, multiprocessors int) Team {
	const spareRows = 3 // these go through shared memory, which costs less than twice the lanes
	v, pairs := Team{DType: t, Lanes: 1}, max(1, cols/2)
	fillsDevice := func() bool { return batch*pairs*v.Lanes >= maxTeam*multiprocessors }
	for v.Lanes*laneRows < rows && v.Lanes < builder.WarpSize && 2*v.Lanes*pairs <= maxTeam {
		if fillsDevice() && v.Lanes*(laneRows+spareRows) >= rows {
			break
		}
		v.Lanes *= 2
	}
	if !t.IsDouble() && slices.Contains(deepLanes, v.Lanes/2) && fillsDevice() && rows+cols <= 2*laneRows*v.Lanes {
		return Team{t, v.Lanes / 2, true}
	}
	return v
}

// isNarrow reports whether a team beats block Jacobi, which moves less through shared memory,
// and whose blocks share a member if there are few.
func isNarrow(batch, cols, multiprocessors int) bool {
	if batch <= multiprocessors/2 {
		return cols <= 52
	}
	return cols <= 80
}

// PlanFor returns the plan for a batch of rows×cols, if a member is narrow enough and fits in that much shared memory.
func PlanFor(t ptx.Type, batch, rows, cols int, vectors bool, sharedBytes, multiprocessors int) (Plan, bool) {
	chunk, pairs := kernels.VectorLength(t), max(1, cols/2)
	p := Plan{Variant: teamFor(t, batch, rows, cols, multiprocessors), WHeight: kernels.RoundUp(rows, chunk)}
	lanes, team := p.Variant.Lanes, pairs*p.Variant.Lanes
	if p.Height = p.WHeight; vectors {
		p.Height += kernels.RoundUp(cols, chunk)
	}

	// Neighbouring groups work on neighbouring columns, and should start in different banks.
	if p.Stride = (p.Height/chunk | 1) * chunk; lanes < bankChunks {
		p.Stride = (kernels.CeilDiv(p.Height, lanes*chunk) | 1) * lanes * chunk
	}
	p.Size = kernels.RoundUp(cols*(p.Stride+notes), chunk) + flags*chunk
	for (p.Size-pairs*p.Stride)%(bankChunks*chunk) != 0 {
		p.Size += chunk
	}
	bytes := p.Size * t.Size()
	if !isNarrow(batch, cols, multiprocessors) || bytes > sharedBytes {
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
