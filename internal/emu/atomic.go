package emu

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
)

func atomicAction[T word](o operation) action {
	update := atomicUpdate(o.Op, o.Type)
	if update == nil {
		return nil
	}
	if add := update; o.Op == ptx.OpAtomicAdd && o.Type == ptx.F32 && o.Space == ptx.Global {
		update = func(old, a, _ uint64) uint64 { return flushed(add(flushed(old), flushed(a), 0)) }
	}
	return func(w *warp, mask uint32) {
		r, changed := resolver{warp: w}, false
		a, b := lanesOf[T](w, o.src[1]), lanesOf[T](w, o.src[len(o.src)-1])
		var words [2]uint32
		// Lanes take turns from a random one on: hardware promises no order.
		first := w.launch.random.IntN(warpSize)
		for i := range warpSize {
			if lane := (first + i) % warpSize; mask>>lane&1 != 0 {
				at := r.resolve(&o, lane, o.Type.Size())
				old := *element[T](at.words, 0)
				*element[T](words[:], 0) = T(update(uint64(old), uint64(a[lane]), uint64(b[lane])))
				changed = w.write(at, lane, true, words[:len(at.words)]) || changed
				lanesOf[T](w, o.dst[0])[lane] = old
			}
		}
		if !changed && w.launch.steps[w.pc].heeded {
			w.polled(r.digest)
		}
	}
}

// flushed returns the bits of a float32, with a zero for a subnormal number.
func flushed(bits uint64) uint64 {
	const sign, exponent = 1 << 31, 0xff << 23
	if bits&exponent == 0 {
		return bits & sign
	}
	return bits
}

// atomicUpdate returns the new bits as a function of the old ones and the operands'.
func atomicUpdate(op ptx.Op, t ptx.Type) func(old, a, b uint64) uint64 {
	var sign uint64 // flipping it makes signed integers compare as unsigned ones
	if t == ptx.S32 || t == ptx.S64 {
		sign = 1 << (8*t.Size() - 1)
	}
	switch {
	case op == ptx.OpAtomicAdd && t == ptx.F32:
		return func(old, a, _ uint64) uint64 {
			return uint64(math.Float32bits(math.Float32frombits(uint32(old)) + math.Float32frombits(uint32(a))))
		}
	case op == ptx.OpAtomicAdd && t == ptx.F64:
		return func(old, a, _ uint64) uint64 {
			return math.Float64bits(math.Float64frombits(old) + math.Float64frombits(a))
		}
	case op == ptx.OpAtomicAdd:
		return func(old, a, _ uint64) uint64 { return old + a }
	case op == ptx.OpAtomicMin:
		return func(old, a, _ uint64) uint64 { return min(old^sign, a^sign) ^ sign }
	case op == ptx.OpAtomicMax:
		return func(old, a, _ uint64) uint64 { return max(old^sign, a^sign) ^ sign }
	case op == ptx.OpAtomicAnd:
		return func(old, a, _ uint64) uint64 { return old & a }
	case op == ptx.OpAtomicOr:
		return func(old, a, _ uint64) uint64 { return old | a }
	case op == ptx.OpAtomicSwap:
		return func(_, a, _ uint64) uint64 { return a }
	case op == ptx.OpAtomicCAS:
		return func(old, expected, replacement uint64) uint64 {
			if old == expected {
				return replacement
			}
			return old
		}
	}
	return nil
}
