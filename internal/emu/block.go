package emu

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/ptxla/ptxla/ptx"
)

// block is a multiprocessor's state, which one block after another uses.
type block struct {
	id        [3]int
	warps     []*warp
	liveWarps int
	barriers  [16]barrier
	departed  []departure
	shared    []sharedArray
	released  vectorClock // what ordered stores to shared memory have published
}

type barrier struct {
	arrived int // warps
	needed  int // warps, or 0 for all that live
	count   uint32
	first   *step
	waiters []*warp
	clock   vectorClock
}

func newBlock(l *launch) *block {
	b := &block{}
	for i := range (l.Threads + warpSize - 1) / warpSize {
		file := slices.Clone(l.file.initial)
		b.warps = append(b.warps, &warp{launch: l, block: b, index: i, file: unsafe.Pointer(&file[0]), polls: pollRecord{addresses: map[int]uint64{}}})
	}
	for _, array := range l.kernel.Shared {
		bytes := array.Bytes
		if bytes == 0 {
			bytes = l.DynamicBytes - l.shared.Dynamic
		}
		b.shared = append(b.shared, sharedArray{array.Name, make([]uint32, bytes/4), make([]shadow, bytes/4)})
	}
	return b
}

func (b *block) start(id [3]int) {
	b.id, b.liveWarps, b.released = id, len(b.warps), vectorClock{}
	b.departed = b.departed[:0]
	clear(b.barriers[:])
	for _, array := range b.shared {
		fill(array.words, poison)
		clear(array.shadows)
	}
	for _, w := range b.warps {
		w.live = 1<<min(warpSize, w.launch.Threads-w.thread(0)) - 1
		w.paths = append(w.paths[:0], path{lanes: w.live})
		w.history = laneHistory{departed: w.history.departed[:0]}
		w.clocks = warpClocks{}
		w.clocks.seen[w.index] = 1
		clear(w.polls.addresses)
		for lane := range w.copies {
			w.copies[lane].reset()
		}
	}
}

// retire takes an ended warp out of the count of barrier 0, which it thereby reaches.
func (b *block) retire(w *warp) {
	b.liveWarps--
	b.barriers[0].clock.join(&w.clocks.seen)
	b.releaseIfComplete(&b.barriers[0])
}

func barrierAction(o operation) action {
	switch o.Op {
	case ptx.OpSyncWarp:
		return func(w *warp, _ uint32) { w.tick() }
	case ptx.OpBarrier, ptx.OpBarrierArrive, ptx.OpBarrierCount:
		return func(w *warp, mask uint32) { w.arrive(o, mask) }
	}
	return nil
}

func (w *warp) arrive(o operation, mask uint32) {
	lane, here, bar := bits.TrailingZeros32(mask), &w.launch.steps[w.pc], &w.block.barriers[o.Index]
	needed := 0
	if o.Op == ptx.OpBarrierCount {
		bar.count += uint32(bits.OnesCount32(*w.pred(o.src[0]) & mask))
	} else if len(o.src) > 0 {
		threads := int(lanesOf[int32](w, o.src[0])[lane])
		if needed = threads / warpSize; needed < 1 || threads%warpSize != 0 {
			w.fail(lane, "a barrier joins whole warps, not %d threads", threads)
		}
	}
	if bar.arrived == 0 {
		bar.first, bar.needed = here, needed
	} else if needed != bar.needed || needed == 0 && bar.first != here {
		w.fail(lane, "divergent barrier: another warp of the block is at %v", bar.first.Pos)
	}

	bar.arrived++
	bar.clock.join(&w.clocks.seen)
	w.tick()
	if o.Op != ptx.OpBarrierArrive {
		w.waiting, w.yield = here, true
		bar.waiters = append(bar.waiters, w)
	}
	w.block.releaseIfComplete(bar)
}

func (b *block) releaseIfComplete(bar *barrier) {
	if bar.needed > 0 && bar.arrived < bar.needed || bar.needed == 0 && bar.arrived < b.liveWarps {
		return
	}
	if bar.needed == 0 && len(bar.waiters) > 0 {
		bar.waiters[0].checkAbsence(b.departed)
	}
	for _, w := range bar.waiters {
		if w.waiting.Op == ptx.OpBarrierCount {
			broadcast(w, w.launch.file.slot(w.waiting.Dst[0]), w.live, bar.count)
		}
		w.clocks.seen.join(&bar.clock)
		w.waiting = nil
	}
	*bar = barrier{waiters: bar.waiters[:0]}
}
