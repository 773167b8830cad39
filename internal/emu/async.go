package emu

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
)

// asyncQueue holds a thread's asynchronous copies. They land as late as they
// may, at the wait, and until then any access to their destination is a race.
type asyncQueue struct {
	copies    []asyncCopy
	committed int // groups so far
}

type asyncCopy struct {
	to    location
	words [4]uint32
	group int
}

func (q *asyncQueue) reset() { q.copies, q.committed = q.copies[:0], 0 }

func asyncAction(o operation) action {
	return func(w *warp, mask uint32) {
		r := resolver{warp: w}
		for lane := range eachLane(mask) {
			switch o.Op {
			case ptx.OpCopyAsync:
				r.startCopy(&o, lane)
			case ptx.OpCommitAsync:
				w.copies[lane].committed++
			default:
				w.finishCopies(lane, o.Index)
			}
		}
	}
}

func (r *resolver) startCopy(o *operation, lane int) {
	q, size := &r.copies[lane], o.Index
	c := asyncCopy{to: r.resolve(o, lane, size), group: q.committed}
	valid := int(lanesOf[int32](r.warp, o.src[2])[lane])
	if valid < 0 || valid > size {
		r.fail(lane, "an asynchronous copy of %d bytes cannot have %d valid", size, valid)
	}
	if source := lanesOf[uint64](r.warp, o.src[1])[lane]; valid > 0 {
		copy(c.words[:], r.global(lane, source, valid, size))
	} else if source%uint64(size) != 0 {
		r.fail(lane, "misaligned: %d bytes at global address %#x", size, source)
	}
	now := r.stamp(lane, false)
	for i := range c.to.words {
		r.noteWrite(now, c.to.array, c.to.word+i, true)
		c.to.array.shadows[c.to.word+i].write.time = inFlight
	}
	q.copies = append(q.copies, c)
}

func (w *warp) finishCopies(lane, pending int) {
	q, done := &w.copies[lane], 0
	for ; done < len(q.copies) && q.copies[done].group < q.committed-pending; done++ {
		c := &q.copies[done]
		for i := range c.to.words {
			c.to.words[i] = c.words[i]
			c.to.array.shadows[c.to.word+i].write.time = w.clocks.seen[w.index]
		}
	}
	q.copies = slices.Delete(q.copies, 0, done)
}
