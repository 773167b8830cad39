package emu

import (
	"slices"
	"unsafe"

	"github.com/ptxla/ptxla/ptx"
)

// pollRecord tells a warp that spins from one that reads its way through memory, or computes between its polls.
type pollRecord struct {
	addresses map[int]uint64 // for each instruction, a digest of what it last polled
	last      *step
	repeats   int
	since     uint64 // the launch's progress when repeats began

	// A warp that comes back to an earlier state, in memory that has not changed, will do so for ever.
	registers []uint64
	paths     []path
	spins     bool
}

// spinPolls is how many polls lie between the states that are compared: enough for every lane of a divergent warp to have run.
const spinPolls = 1 << 10

// polled notes an ordered access that changed nothing, and lets other warps run.
func (w *warp) polled(digest uint64) {
	r := &w.polls
	if r.since != w.launch.progress {
		r.since, r.repeats, r.spins = w.launch.progress, 0, false
	}
	if r.addresses[w.pc] == digest {
		r.repeats++
		w.yield = true
		w.compareStates()
	}
	r.addresses[w.pc], r.last = digest, &w.launch.steps[w.pc]
}

// compareStates saves the warp's state, and in every other stretch of spinPolls looks for it again.
func (w *warp) compareStates() {
	r, registers := &w.polls, unsafe.Slice((*uint64)(w.file), len(w.launch.file.initial))
	switch stretch := r.repeats / spinPolls; {
	case r.spins || stretch == 0:
	case stretch%2 == 1 && r.repeats%spinPolls == 0:
		r.registers, r.paths = append(r.registers[:0], registers...), append(r.paths[:0], w.paths...)
	case stretch%2 == 0:
		r.spins = slices.Equal(r.paths, w.paths) && slices.Equal(r.registers, registers)
	}
}

func (w *warp) isPolling() bool { return w.polls.repeats > 1 && w.polls.since == w.launch.progress }

func (w *warp) isStuck() bool { return w.polls.spins && w.polls.since == w.launch.progress }

// steeringRegisters returns the registers that branches and returns depend on. A
// loop cannot be waiting for any other, such as the result of an atomic maximum.
// One that waits by way of memory is left to the limit of stuckSteps.
func steeringRegisters(body []ptx.Instr) map[int]bool {
	steering := map[int]bool{}
	for before := -1; len(steering) != before; {
		before = len(steering)
		for pc := range slices.Backward(body) {
			if in := &body[pc]; in.Op == ptx.OpBranch || in.Op == ptx.OpReturn || writesAny(in, steering) {
				steering[in.Guard.Reg] = true
				for _, src := range in.Src {
					steering[src.Reg] = true
				}
			}
		}
	}
	return steering
}

func writesAny(in *ptx.Instr, registers map[int]bool) bool {
	return slices.ContainsFunc(in.Dst, func(dst ptx.Operand) bool { return registers[dst.Reg] })
}
