package jacobi

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	// laneRows is how many rows of W a lane takes, if the team has room for
	// enough lanes. It keeps that many in registers.
	laneRows = 8
	// maxTeam leaves a thread teamRegisters.
	maxTeam, teamRegisters = 512, 128
	// bankVectors is how many vectors of 16 bytes span the banks of shared memory.
	bankVectors = 8
	// perMember is the bytes that end a member's memory: its two exponents, and whether it has failed.
	perMember = 12
)

// perColumn returns the bytes that a member's memory has for each column, after them all: its norm, two factors and start.
func (v Team) perColumn() int { return 3*v.DType.Real().Size() + 4 }

// The [Team] variants of these types and lanes may be Deep.
var (
	deepTypes = []ptx.Type{ptx.F32, ptx.F64, ptx.C64}
	deepLanes = []int{2, 4}
)

// deepRows is laneRows for a Deep variant, whose lanes hold as many rows of V besides.
const deepRows = 2 * laneRows

// wholeRows returns how many rows of W, and of V, fill the registers of a Deep variant's group.
func (v Team) wholeRows() int { return v.Lanes * deepRows }

// isAlwaysWhole reports whether W and V must be padded to wholeRows. Only float32 has the registers for other heights.
func (v Team) isAlwaysWhole() bool { return v.Deep && v.DType != ptx.F32 }

// padsToWhole reports whether W and V are so near to a Deep variant's wholeRows that padding costs less than guards.
func (p Problem) padsToWhole(v Team) bool {
	return v.Deep && p.Rows <= v.wholeRows() && 4*p.Cols > 3*v.wholeRows()
}

// registers returns the limit for a thread, or 0 where the assembler needs none.
func (v Team) registers() int {
	switch {
	case v.isAlwaysWhole():
		return 168 // three warps for each scheduler
	case v.Deep || v.DType.IsComplex():
		return teamRegisters
	}
	return 0
}

// Problem is a batch of matrices that is not empty, with at least as many rows as columns, on a card.
type Problem struct {
	Card              tuning.Card
	DType             ptx.Type
	Batch, Rows, Cols int
	Vectors           bool // the rotations are gathered into V
}

// Plan plans a launch of any kernel of this package that needs no more than p's shape.
func Plan[V kernels.Variant](v V, p Problem) kernels.Plan {
	return kernels.NewPlan(v, "batch", p.Batch, "rows", p.Rows, "cols", p.Cols)
}

// Tiny plans for a thread to each member, if they are small enough.
func (p Problem) Tiny() (_ kernels.Plan, ok bool) {
	if p.Rows > maxTiny || p.Cols == 1 {
		return kernels.Plan{}, false
	}
	return Plan(Tiny{p.DType, p.Rows, p.Cols}, p), true
}

// teamFor returns the variant for a batch. Work that fills the device
// is done soonest by few lanes, since each repeats the choice of the angle.
func (p Problem) teamFor() Team {
	t, rows, cols, spareRows := p.DType, p.Rows, p.Cols, tuning.SVD.For(p.Card).SpareRows.Of(p.DType)
	v, pairs := Team{DType: t, Lanes: 1}, max(1, cols/2)
	fillsDevice := func() bool { return p.Batch*pairs*v.Lanes >= maxTeam*p.Card.Multiprocessors }
	for v.Lanes*laneRows < rows && v.Lanes < builder.WarpSize && 2*v.Lanes*pairs <= maxTeam {
		if fillsDevice() && v.Lanes*(laneRows+spareRows) >= rows {
			break
		}
		v.Lanes *= 2
	}
	deep := Team{t, v.Lanes / 2, true}
	suits := p.padsToWhole(deep) || !deep.isAlwaysWhole() && rows+cols <= 2*deep.wholeRows()
	if suits && slices.Contains(deepLanes, deep.Lanes) && slices.Contains(deepTypes, t) && fillsDevice() {
		return deep
	}
	return v
}

// isNarrow reports whether a team beats block Jacobi, which moves less through shared memory.
func (p Problem) isNarrow() bool {
	table := tuning.SVD.For(p.Card)
	if p.Batch <= p.Card.Multiprocessors/2 {
		return p.Cols <= table.TeamColsFew.Of(p.DType)
	}
	return p.Cols <= table.TeamColsMany.Of(p.DType)
}

// Team lays members out in a block, if one is narrow enough and fits in shared memory. Lengths count elements.
func (p Problem) Team() (_ kernels.Plan, ok bool) {
	v, vector, pairs := p.teamFor(), kernels.VectorLength(p.DType), max(1, p.Cols/2)
	wHeight, vHeight := kernels.RoundUp(p.Rows, vector), kernels.RoundUp(p.Cols, vector)
	if p.padsToWhole(v) {
		wHeight, vHeight = v.wholeRows(), v.wholeRows()
	}
	height := wHeight
	if p.Vectors {
		height += vHeight
	}
	// Neighbouring groups work on neighbouring columns, and should start in different banks.
	stride := (height/vector | 1) * vector
	if v.Lanes < bankVectors {
		stride = (kernels.CeilDiv(height, v.Lanes*vector) | 1) * v.Lanes * vector
	}
	size := kernels.RoundUp(p.Cols*stride+kernels.CeilDiv(p.Cols*v.perColumn()+perMember, p.DType.Size()), vector)
	for (size-pairs*stride)%(bankVectors*vector) != 0 {
		size += vector
	}
	bytes := size * p.DType.Size()
	if !p.isNarrow() || bytes > p.Card.SharedBytes {
		return kernels.Plan{}, false
	}

	// A block is the fewest warps that whole teams nearly fill.
	team := pairs * v.Lanes
	threads := kernels.RoundUp(team, builder.WarpSize)
	for threads%team*5 > threads {
		threads += builder.WarpSize
	}
	members := max(1, min(threads/team, p.Card.SharedBytes/4/bytes))
	return Plan(v, p).With("members", members, "w_height", wHeight, "height", height, "stride", stride, "size", size), true
}
