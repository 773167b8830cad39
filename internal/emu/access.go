package emu

import (
	"math/bits"
	"unsafe"

	"github.com/ptxla/ptxla/ptx"
)

// sharedArray is kept apart from its neighbours, so that an access past its end is found.
type sharedArray struct {
	name    string
	words   []uint32
	shadows []shadow
}

const sharedRangeBits = 22

func sharedStart(array int) uint64 { return uint64(array+1)<<sharedRangeBits + 1<<(sharedRangeBits-1) }

// resolver checks and translates the addresses of one instruction.
type resolver struct {
	*warp
	id     uint64 // of the allocation in words, which most lanes share
	words  []uint32
	digest uint64 // the sum of the addresses
}

func (r *resolver) global(lane int, address uint64, bytes, alignment int) []uint32 {
	id, offset := locate(address)
	if id != r.id {
		r.id, r.words = id, r.launch.memory.allocations[id]
	}
	switch {
	case r.words == nil:
		r.fail(lane, "out of bounds: global address %#x is in no live allocation", address)
	case offset < 0 || offset+bytes > 4*len(r.words):
		r.fail(lane, "out of bounds: %d bytes at offset %d of a global allocation of %d", bytes, offset, 4*len(r.words))
	case offset&(alignment-1) != 0:
		r.fail(lane, "misaligned: %d bytes at offset %d of a global allocation", alignment, offset)
	}
	r.digest += address
	return r.words[offset/4 : (offset+bytes)/4]
}

func (r *resolver) shared(lane int, address uint32, bytes int) (array *sharedArray, word int) {
	index := int(address>>sharedRangeBits) - 1
	if index < 0 || index >= len(r.block.shared) {
		r.fail(lane, "out of bounds: shared address %#x is in no array", address)
	}
	array = &r.block.shared[index]
	offset := int(address) - int(sharedStart(index))
	if offset < 0 || offset+bytes > 4*len(array.words) {
		r.fail(lane, "out of bounds: %d bytes at offset %d of shared array %q of %d", bytes, offset, array.name, 4*len(array.words))
	} else if offset&(bytes-1) != 0 {
		r.fail(lane, "misaligned: %d bytes at offset %d of shared array %q", bytes, offset, array.name)
	}
	r.digest += uint64(address)
	return array, offset / 4
}

// location is the memory that one lane accesses.
type location struct {
	words []uint32
	array *sharedArray // nil in global memory
	word  int          // of words[0] in array
}

func (r *resolver) resolve(o *operation, lane, bytes int) location {
	if o.Space == ptx.Global {
		return location{words: r.global(lane, lanesOf[uint64](r.warp, o.src[0])[lane]+uint64(o.Offset), bytes, bytes)}
	}
	array, word := r.shared(lane, lanesOf[uint32](r.warp, o.src[0])[lane]+uint32(o.Offset), bytes)
	return location{array.words[word : word+bytes/4], array, word}
}

func (w *warp) read(at location, lane int, ordered bool) {
	if at.array != nil {
		now := w.stamp(lane, ordered)
		for i := range at.words {
			w.noteRead(now, at.array, at.word+i)
		}
	}
}

func (w *warp) write(at location, lane int, ordered bool, words []uint32) (changed bool) {
	w.history.lastWrite[lane] = w.placeOf(lane)
	for i, word := range words {
		changes := at.words[i] != word
		if at.array != nil {
			w.noteWrite(w.stamp(lane, ordered), at.array, at.word+i, changes)
		}
		at.words[i], changed = word, changed || changes
	}
	if changed {
		w.launch.progress = w.launch.clock
	}
	return changed
}

// word is the bits of a register.
type word interface{ uint32 | uint64 }

func element[T word](words []uint32, i int) *T {
	return (*T)(unsafe.Pointer(&words[i*int(unsafe.Sizeof(T(0)))/4]))
}

func memoryAction(o operation) action {
	var act action
	switch {
	case o.Op == ptx.OpPrefetch:
		return func(*warp, uint32) {}
	case o.Op == ptx.OpSleep:
		return func(w *warp, _ uint32) { w.yield = true }
	case o.Op == ptx.OpTrap:
		return func(w *warp, mask uint32) { w.fail(bits.TrailingZeros32(mask), "trap") }
	case o.Op == ptx.OpFence:
		return func(w *warp, _ uint32) { w.acquire(); w.release() }
	case o.Op == ptx.OpCopyAsync, o.Op == ptx.OpCommitAsync, o.Op == ptx.OpWaitAsync:
		return asyncAction(o)
	case o.Type.Size() == 4:
		act = accessAction[uint32](o)
	default:
		act = accessAction[uint64](o)
	}
	if act == nil || o.Order == ptx.Weak {
		return act
	}
	return synchronising(o, act)
}

// synchronising adds to an ordered access its effect on the race detector's clocks.
func synchronising(o operation, access action) action {
	return func(w *warp, mask uint32) {
		if o.Order == ptx.Release || o.Order == ptx.AcquireRelease {
			w.release()
		}
		access(w, mask)
		if o.Op != ptx.OpStore {
			w.clocks.observed.join(&w.block.released)
		}
		if o.Op != ptx.OpLoad {
			w.block.released.join(&w.clocks.fenced)
			if o.Space == ptx.Global {
				w.mayStall(oddsAfterSignal)
			}
		}
		if o.Order == ptx.Acquire || o.Order == ptx.AcquireRelease {
			w.acquire()
		}
	}
}

func accessAction[T word](o operation) action {
	size, ordered := o.Type.Size(), o.Order != ptx.Weak
	switch o.Op {
	case ptx.OpLoad:
		return func(w *warp, mask uint32) {
			r := resolver{warp: w}
			for lane := range eachLane(mask) {
				at := r.resolve(&o, lane, size*len(o.dst))
				w.read(at, lane, ordered)
				for i, dst := range o.dst {
					lanesOf[T](w, dst)[lane] = *element[T](at.words, i)
				}
			}
			if ordered && w.launch.steps[w.pc].heeded {
				w.polled(r.digest)
			}
		}
	case ptx.OpStore:
		values := o.src[1:]
		return func(w *warp, mask uint32) {
			r := resolver{warp: w}
			var words [4]uint32
			for lane := range eachLane(mask) {
				at := r.resolve(&o, lane, size*len(values))
				for i, src := range values {
					*element[T](words[:], i) = lanesOf[T](w, src)[lane]
				}
				w.write(at, lane, ordered, words[:len(at.words)])
			}
			if o.Space == ptx.Global && !ordered {
				w.mayStall(oddsAfterStore)
			}
		}
	}
	return atomicAction[T](o)
}
