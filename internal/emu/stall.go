package emu

// Even turns keep warps nearly in step, and so hide the races of a kernel that
// counts on one warp finishing a short job before another finishes a long one. On a
// busy GPU any warp can fall far behind. So now and then a warp that has just signalled
// to others stalls, and they go as far as they can without it.
const (
	stallOdds    = 4       // one signal in this many starts a stall, unless one is on
	longestStall = 1 << 10 // rounds, in case the others wait in a way that is not seen as polling
)

// stall is the one warp that gets no turns, if any.
type stall struct {
	warp   *warp
	rounds int
}

// signalled notes an ordered write to global memory.
func (w *warp) signalled() {
	if l := w.launch; l.stall.warp == nil && l.random.IntN(stallOdds) == 0 {
		l.stall, w.yield = stall{warp: w}, true
	}
}

// endRound ends the stall once no other warp has work to do.
func (s *stall) endRound(othersWork bool) {
	if s.rounds++; !othersWork || s.rounds > longestStall {
		s.warp = nil
	}
}
