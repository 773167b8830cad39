package emu

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
)

// pollRecord tells a warp that spins from one that reads its way through memory.
type pollRecord struct {
	addresses map[int]uint64 // for each instruction, a digest of what it last polled
	last      *step
	repeats   int
	since     uint64 // the launch's progress when repeats began
}

// polled notes an ordered access that changed nothing, and lets other warps run.
func (w *warp) polled(digest uint64) {
	r := &w.polls
	if r.since != w.launch.progress {
		r.since, r.repeats = w.launch.progress, 0
	}
	if r.addresses[w.pc] == digest {
		r.repeats++
		w.yield = true
	}
	r.addresses[w.pc], r.last = digest, &w.launch.steps[w.pc]
}

func (w *warp) hasRepeated(polls int) bool {
	return w.polls.repeats > polls && w.polls.since == w.launch.progress
}

func (w *warp) isPolling() bool { return w.hasRepeated(1) }

func (w *warp) isStuck() bool { return w.hasRepeated(stuckPolls) }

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
