package emu

import (
	"math/bits"
	"slices"

	"github.com/ptxla/ptxla/ptx"
)

// A barrier or warp operation does not wait for threads that have ended. But a thread
// that goes past one and on with its work has not returned: it is absent, even though
// it ends in time for the others to be released. The two are told apart by the thread's last
// write to memory. It was absent if that lies ahead of the threads that wait.

// place is a point in a thread's run.
type place struct {
	pc   int32
	turn int32 // of the outermost loop around pc, or 0
}

// departure is the last write of a thread that has ended.
type departure struct {
	place
	thread int
}

// span is the instructions of a loop, with the branch that closes it. The zero span is no loop.
type span struct{ top, end int }

func (s span) holds(pc int) bool { return s.top <= pc && pc < s.end }

// markLoops gives each step the outermost loop around it, and the outermost within that.
func markLoops(steps []step) {
	for pc := range steps { // inner loops close first
		if s := &steps[pc]; s.Op == ptx.OpBranch && s.target <= pc {
			loop := span{s.target, pc + 1}
			for i := loop.top; i < loop.end; i++ {
				steps[i].outer, steps[i].nested = loop, steps[i].outer
			}
		}
	}
}

// laneHistory is what a warp keeps of its lanes' runs.
type laneHistory struct {
	loops     [warpSize]int32 // the end of the outermost loop that each lane last went round
	turns     [warpSize]int32
	lastWrite [warpSize]place
	departed  []departure
}

// placeOf returns the place of a lane that is at the current instruction.
func (w *warp) placeOf(lane int) place {
	here := place{pc: int32(w.pc)}
	if h := &w.history; int(h.loops[lane]) == w.launch.steps[w.pc].outer.end {
		here.turn = h.turns[lane]
	}
	return here
}

// noteTurn counts a turn of the outermost loop, which the current instruction closes.
func (w *warp) noteTurn(mask uint32) {
	for lane := range eachLane(mask) {
		w.history.turns[lane], w.history.loops[lane] = w.placeOf(lane).turn+1, int32(w.pc+1)
	}
}

// noteDepartures keeps the last writes of lanes that end, once for each place.
func (w *warp) noteDepartures(mask uint32) {
	var previous place
	for lane := range eachLane(mask) {
		if last := w.history.lastWrite[lane]; last != previous && last != (place{}) {
			d := departure{last, w.thread(lane)}
			w.history.departed, w.block.departed, previous = withDeparture(w.history.departed, d), withDeparture(w.block.departed, d), last
		}
	}
}

func withDeparture(all []departure, d departure) []departure {
	if slices.ContainsFunc(all, func(other departure) bool { return other.place == d.place }) {
		return all
	}
	return append(all, d)
}

// checkAbsence fails if one of the departed threads went past the collective instruction that the warp is at.
func (w *warp) checkAbsence(departed []departure) {
	lane := bits.TrailingZeros32(w.live)
	for _, d := range departed {
		if w.launch.isAhead(d.place, w.placeOf(lane)) {
			w.fail(lane, "divergent barrier or warp operation: thread %d neither reaches it nor returns, but goes on to %v",
				d.thread, w.launch.steps[d.pc].Pos)
		}
	}
}

// isAhead reports whether a thread must have passed waiting to get to other.
func (l *launch) isAhead(other, waiting place) bool {
	here := &l.steps[waiting.pc]
	if here.outer.holds(int(other.pc)) {
		if other.turn != waiting.turn {
			return other.turn > waiting.turn
		}
		if here.nested.holds(int(other.pc)) {
			return false // its turns are not counted, so the write may be of an earlier one
		}
	}
	return other.pc > waiting.pc && l.reachableFrom(int(waiting.pc))[other.pc]
}

// reachableFrom returns which instructions can run after that at pc, without another turn of a loop around it.
func (l *launch) reachableFrom(pc int) []bool {
	reached, ok := l.reachable[pc]
	if ok {
		return reached
	}
	reached = make([]bool, len(l.steps)+1)
	reached[pc] = true
	for i := pc; i < len(l.steps); i++ {
		s := &l.steps[i]
		if !reached[i] {
			continue
		}
		jumps := s.Op == ptx.OpBranch && s.target > i
		if jumps {
			reached[s.target] = true
		}
		if s.guard != scratch || !jumps && s.Op != ptx.OpReturn {
			reached[i+1] = true
		}
	}
	if l.reachable == nil {
		l.reachable = map[int][]bool{}
	}
	l.reachable[pc] = reached
	return reached
}
