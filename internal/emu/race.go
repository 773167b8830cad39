package emu

import "math"

// Races on shared memory are found with a vector clock for each warp. A warp's
// own entry advances whenever its lanes synchronise, so that they are not taken
// to be in order merely because the emulator runs them together.

type vectorClock [1024 / warpSize]uint32

func (c *vectorClock) join(other *vectorClock) {
	for i, t := range other {
		c[i] = max(c[i], t)
	}
}

type warpClocks struct {
	seen     vectorClock // accesses up to these times happen before the warp's next
	fenced   vectorClock // seen at the last fence, which an ordered store publishes
	observed vectorClock // published by what ordered loads read, and seen after a fence
}

func (w *warp) tick() { w.clocks.seen[w.index]++ }

func (w *warp) acquire() {
	own := w.clocks.seen[w.index]
	w.clocks.seen.join(&w.clocks.observed)
	w.clocks.seen[w.index] = own
}

func (w *warp) release() {
	w.clocks.fenced = w.clocks.seen
	w.tick()
}

// inFlight is the time of an asynchronous copy that has not been waited for.
const inFlight = math.MaxUint32

// stamp records an access. The zero stamp is before everything.
type stamp struct {
	time    uint32
	pc      int32
	thread  uint16
	ordered bool
}

// shadow holds the accesses to a word that a later one could race with. Of the
// readers it keeps the latest and one other, which finds nearly all races at a fixed cost.
type shadow struct{ write, read, otherRead stamp }

func (w *warp) stamp(lane int, ordered bool) stamp {
	return stamp{w.clocks.seen[w.index], int32(w.pc), uint16(w.thread(lane)), ordered}
}

// follows reports whether now happens after earlier.
func (w *warp) follows(now, earlier stamp) bool {
	other := int(earlier.thread / warpSize)
	if other != w.index {
		return earlier.time <= w.clocks.seen[other%len(vectorClock{})]
	}
	return earlier.time < now.time || earlier.thread == now.thread && earlier.time != inFlight
}

func (w *warp) conflicts(now, earlier stamp) bool {
	return !w.follows(now, earlier) && (!now.ordered || !earlier.ordered)
}

func (w *warp) noteRead(now stamp, array *sharedArray, word int) {
	s := &array.shadows[word]
	if w.conflicts(now, s.write) {
		w.failRace(now, array, word, "read", s.write, "write")
	}
	if !w.follows(now, s.read) && (int(s.read.thread/warpSize) != w.index || w.follows(now, s.otherRead)) {
		s.otherRead = s.read
	}
	s.read = now
}

func (w *warp) noteWrite(now stamp, array *sharedArray, word int, changes bool) {
	s := &array.shadows[word]
	// Threads may store one value together: which of them wins is of no account.
	if together := !changes && s.write.pc == now.pc; !together && w.conflicts(now, s.write) {
		w.failRace(now, array, word, "write", s.write, "write")
	}
	for _, read := range [...]stamp{s.read, s.otherRead} {
		if w.conflicts(now, read) {
			w.failRace(now, array, word, "write", read, "read")
		}
	}
	s.write = now
}

func (w *warp) failRace(now stamp, array *sharedArray, word int, doing string, earlier stamp, did string) {
	if earlier.time == inFlight {
		did = "unfinished asynchronous copy"
	}
	w.fail(int(now.thread%warpSize), "race: %s of byte %d of shared array %q is not ordered with thread %d's %s at %v",
		doing, 4*word, array.name, earlier.thread, did, w.launch.steps[earlier.pc].Pos)
}
