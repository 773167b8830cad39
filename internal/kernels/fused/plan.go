package fused

import (
	"slices"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	maxRegisters   = 255 // of a thread
	spareRegisters = 32  // for addresses, counters and the temporaries of scalar functions
	maxWarps       = 4   // of a block
)

// Plan says how a class of card runs a finished [Graph].
//
// Each member has an arena in shared memory, in which a value lies at the same offset for all members.
// Values whose lives do not overlap share a place.
type Plan struct {
	*Graph
	class        ptx.Class
	lanes, warps int // for each member, and in a block

	offsets       map[*value]int // in an arena, or among the common inputs
	arena, common int            // their lengths, in elements
	registers     int            // that a thread needs, by estimate

	// The lines at which the arena and the registers are fullest, and what happens there.
	arenaPos, registersPos ptx.Pos
	registersFor           string
}

// NewPlan gives a member the fewest lanes that leave a multiprocessor enough warps to hide latency. Fewer
// lanes exchange and repeat less. It refuses a program for which a whole warp has no room.
func NewPlan(g *Graph, class ptx.Class) (*Plan, error) {
	table, registers := tuning.Fuse.For(tuning.Card{Class: class}), maxRegisters
	var p *Plan
	for _, lanes := range kernels.Doublings(1, builder.WarpSize) {
		if p = planFor(g, class, lanes); p.registers <= registers && p.residentWarps() >= table.LeastWarps.Of(g.Type) {
			return p, nil
		}
		registers = table.GroupRegisters.Of(g.Type)
	}
	return p, p.checkRoom()
}

func (p *Plan) checkRoom() error {
	if p.registers > maxRegisters {
		return p.registersPos.Errorf("%w", bad.Shape("the program is too large for registers: at %s, each of %d lanes needs about %d, and has %d",
			p.registersFor, p.lanes, p.registers, maxRegisters))
	}
	if p.sharedBytes() > p.class.MaxSharedBytes() {
		return p.arenaPos.Errorf("%w", bad.Shape("the program is too large for shared memory: the values that live at once take %d bytes, and %v has %d",
			p.sharedBytes(), p.class.Target, p.class.MaxSharedBytes()))
	}
	return nil
}

func planFor(g *Graph, class ptx.Class, lanes int) *Plan {
	p := &Plan{Graph: g, class: class, lanes: lanes, offsets: map[*value]int{}}
	p.allocate()
	p.countRegisters()
	best, most := 1, 0
	for _, p.warps = range kernels.Doublings(1, maxWarps) {
		if resident := p.residentWarps(); resident >= max(most, 1) {
			best, most = p.warps, resident
		}
	}
	p.warps = best
	return p
}

// Blocks returns the grid for a batch.
func (p *Plan) Blocks(batch int) int { return kernels.CeilDiv(batch, p.warps*p.perWarp()) }

// perWarp returns how many members a warp has.
func (p *Plan) perWarp() int { return builder.WarpSize / p.lanes }

func (p *Plan) sharedBytes() int {
	const alignment = 16
	return kernels.RoundUp(p.common*p.Type.Size(), alignment) + p.warps*p.perWarp()*p.arena*p.Type.Size()
}

// residentWarps returns for how many warps a multiprocessor has registers and shared memory.
func (p *Plan) residentWarps() int {
	const schedulers, registersOfEach = 4, 16 << 10
	const leastBlocks = 16 // that any card holds, if they are small
	card := tuning.Card{Class: p.class, SharedBytes: p.class.MaxSharedBytes()}
	byRegisters := schedulers * (registersOfEach / (builder.WarpSize * min(p.registers, maxRegisters)))
	return p.warps * min(leastBlocks, card.BlocksWithShared(p.sharedBytes()), byRegisters/p.warps)
}

func (p *Plan) inRegisters(v *value) bool { return !v.staged && (p.lanes == 1 || v.handedOn) }

// pitch returns the elements from one row of v to the next in shared memory. For a group it is odd, so that a column lies in different banks.
func (p *Plan) pitch(v *value) int {
	if p.lanes == 1 {
		return v.cols
	}
	return v.cols | 1
}

func (p *Plan) length(v *value) int { return v.rows * p.pitch(v) }

// allocate gives each value in shared memory the first gap that is long enough.
func (p *Plan) allocate() {
	var live []*value // in the order of their offsets
	place := func(v *value, pos ptx.Pos) {
		offset, i := 0, 0
		for ; i < len(live) && p.offsets[live[i]]-offset < p.length(v); i++ {
			offset = p.offsets[live[i]] + p.length(live[i])
		}
		p.offsets[v], live = offset, slices.Insert(live, i, v)
		if end := offset + p.length(v); end > p.arena {
			p.arena, p.arenaPos = end, pos
		}
	}
	for _, o := range p.Operands {
		if o.Role == Common && o.value.uses > 0 {
			p.offsets[o.value], p.common, p.arenaPos = p.common, p.common+p.length(o.value), o.Pos
		} else if o.Role == Input && o.value.uses > 0 {
			place(o.value, o.Pos)
		}
	}
	for i, n := range p.nodes {
		live = slices.DeleteFunc(live, func(v *value) bool { return v.dies <= i })
		for _, v := range n.results {
			if v.uses > 0 && !p.inRegisters(v) {
				place(v, n.pos)
			}
		}
	}
	// With an odd multiple of the lanes, the members of a warp start in different banks.
	p.arena = (kernels.CeilDiv(p.arena, p.lanes) | 1) * p.lanes
}

// countRegisters finds the node that needs the most. Its work takes over the registers of the operands that die in it.
func (p *Plan) countRegisters() {
	var live []*value
	p.registers = spareRegisters
	for i, n := range p.nodes {
		surviving, dying := 0, 0
		for _, v := range live {
			if count := share(v.whole())(p); v.dies > i {
				surviving += count
			} else {
				dying += count
			}
		}
		if need := (surviving+max(dying, n.elements(p)))*p.Type.Size()/4 + spareRegisters; need > p.registers {
			p.registers, p.registersPos, p.registersFor = need, n.pos, n.name
		}
		live = slices.DeleteFunc(append(live, n.results...), func(v *value) bool { return v.dies <= i || !p.inRegisters(v) })
	}
}
