package emu

// Even turns keep warps nearly in step, and so hide the races of a kernel that
// counts on one warp finishing a short job before another finishes a long one. On a
// busy GPU any warp can fall far behind. So now and then a warp that has just written
// to global memory stalls, and the others go as far as they can without it.
const (
	// One in this many ordered writes, or plain ones, starts a stall unless one is on.
	oddsAfterSignal, oddsAfterStore = 4, 32

	longestStall = 1 << 10 // rounds, in case the others wait in a way that is not seen as polling
)

// stall is the one warp that gets no turns, if any.
type stall struct {
	warp   *warp
	rounds int
}

func (w *warp) mayStall(odds int) {
	if l := w.launch; l.stall.warp == nil && l.random.IntN(odds) == 0 {
		l.stall, w.yield = stall{warp: w}, true
	}
}

// endRound ends the stall once no other warp has work to do.
func (s *stall) endRound(othersWork bool) {
	if s.rounds++; !othersWork || s.rounds > longestStall {
		s.warp = nil
	}
}
