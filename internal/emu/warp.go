package emu

import (
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/ptxla/ptxla/ptx"
)

// path is a set of a warp's lanes that are at the same instruction.
type path struct {
	pc     int
	lanes  uint32
	parked bool // at a collective instruction, until the other lanes come
}

type warp struct {
	launch *launch
	block  *block
	index  int
	file   unsafe.Pointer

	live    uint32
	paths   []path // the first one runs
	pc      int    // of the instruction being carried out
	waiting *step  // the barrier that holds the warp, if any
	yield   bool   // set by an instruction to end the warp's turn

	history laneHistory
	polls   pollRecord
	clocks  warpClocks
	copies  [warpSize]asyncQueue
}

func (w *warp) thread(lane int) int { return w.index*warpSize + lane }

// fail stops the launch with a fault of the current instruction in the given lane.
func (w *warp) fail(lane int, format string, args ...any) {
	panic(fault{w.launch.steps[w.pc].Pos.Errorf("block %v, thread %d: %s", w.block.id, w.thread(lane), fmt.Sprintf(format, args...))})
}

// run gives the warp a turn of at most the given number of instructions.
func (w *warp) run(turn int) {
	steps := w.launch.steps
	w.yield = false
	for ; turn > 0 && !w.yield; turn-- {
		w.launch.clock++
		p := &w.paths[0]
		w.pc = p.pc
		s := &steps[p.pc]
		mask := p.lanes
		if s.guard != scratch {
			mask &= *w.pred(s.guard) ^ s.flip
		}
		switch {
		case s.collective && p.lanes != w.live:
			p.parked = true
			w.choosePath()
		case s.act != nil:
			p.pc++
			if mask != 0 {
				if s.collective && len(w.history.departed) > 0 {
					w.checkAbsence(w.history.departed)
				}
				s.act(w, mask)
			}
		default:
			w.steer(s, mask)
		}
	}
	if len(w.paths) > 1 {
		w.choosePath()
	}
}

// steer carries out control flow for the lanes of mask.
func (w *warp) steer(s *step, mask uint32) {
	p := &w.paths[0]
	p.pc++
	if p.pc == s.outer.end {
		w.noteTurn(mask)
	}
	switch {
	case s.Op == ptx.OpBranch && mask == p.lanes:
		p.pc = s.target
	case s.Op == ptx.OpBranch && mask != 0:
		p.lanes &^= mask
		w.paths = append(w.paths, path{pc: s.target, lanes: mask})
	case s.Op == ptx.OpReturn && mask != 0:
		w.launch.progress = w.launch.clock
		w.noteDepartures(mask)
		w.live &^= mask
		if p.lanes &^= mask; p.lanes == 0 {
			w.paths = slices.Delete(w.paths, 0, 1)
		}
		if w.live == 0 {
			w.yield = true
			w.block.retire(w)
			return
		}
		w.choosePath()
	}
	if len(w.paths) > 1 {
		w.choosePath()
	}
}

// choosePath merges paths that have met, and moves the one to run next to the
// front. That is mostly the one furthest behind, so that lanes reconverge, and
// sometimes any: hardware promises no order, and every lane must make progress.
func (w *warp) choosePath() {
	slices.SortFunc(w.paths, func(a, b path) int { return a.pc - b.pc })
	merged := w.paths[:1]
	for _, p := range w.paths[1:] {
		if last := &merged[len(merged)-1]; last.pc == p.pc {
			last.lanes |= p.lanes
			last.parked = last.parked || p.parked
		} else {
			merged = append(merged, p)
		}
	}
	w.paths = merged
	if len(merged) == 1 {
		merged[0].parked = false
		return
	}

	start := 0
	if w.launch.random.IntN(8) == 0 {
		start = w.launch.random.IntN(len(merged))
	}
	for i := range merged {
		if next := (start + i) % len(merged); !merged[next].parked {
			merged[0], merged[next] = merged[next], merged[0]
			return
		}
	}
	w.pc = merged[0].pc
	w.fail(bits.TrailingZeros32(merged[0].lanes), "divergent barrier or warp operation: lanes %#08x wait here and lanes %#08x at %v",
		merged[0].lanes, merged[1].lanes, w.launch.steps[merged[1].pc].Pos)
}
