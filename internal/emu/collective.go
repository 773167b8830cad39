package emu

import (
	"math/bits"

	"github.com/ptxla/ptxla/ptx"
)

// warpAction carries out the operations in which all of a warp's lanes take part.
func warpAction(o operation) action {
	switch o.Op {
	case ptx.OpShuffle, ptx.OpShuffleUp, ptx.OpShuffleDown, ptx.OpShuffleXor:
		return shuffleAction(o)
	case ptx.OpVoteAll, ptx.OpVoteAny:
		return func(w *warp, mask uint32) {
			var result uint32
			if votes := *w.pred(o.src[0]) & mask; votes == mask || o.Op == ptx.OpVoteAny && votes != 0 {
				result = allLanes
			}
			w.setPred(o.dst[0], mask, result)
		}
	case ptx.OpBallot:
		return func(w *warp, mask uint32) { broadcast(w, o.dst[0], mask, *w.pred(o.src[0])&mask) }
	case ptx.OpMatch:
		if o.Type.Size() == 4 {
			return matchAction[uint32](o)
		}
		return matchAction[uint64](o)
	case ptx.OpWarpAdd:
		return reduceAction(o, atomicUpdate(ptx.OpAtomicAdd, o.Type))
	case ptx.OpWarpMin:
		return reduceAction(o, atomicUpdate(ptx.OpAtomicMin, o.Type))
	case ptx.OpWarpMax:
		return reduceAction(o, atomicUpdate(ptx.OpAtomicMax, o.Type))
	case ptx.OpMMA8x8x4, ptx.OpMMA16x8x4, ptx.OpMMA16x8x8, ptx.OpMMA16x8x16:
		return mmaAction(o)
	case ptx.OpMMAF16K8, ptx.OpMMAF16K16:
		return mixedMMAAction(o, 16, f16.widen)
	case ptx.OpMMABF16K8, ptx.OpMMABF16K16:
		return mixedMMAAction(o, 16, bf16.widen)
	case ptx.OpMMATF32K4, ptx.OpMMATF32K8:
		return mixedMMAAction(o, 32, widenTF32)
	}
	return nil
}

func shuffleAction(o operation) action {
	op, inGroup := o.Op, o.Index-1
	return func(w *warp, mask uint32) {
		values, selectors, result := lanesOf[uint32](w, o.src[0]), lanesOf[uint32](w, o.src[1]), lanesOf[uint32](w, scratch)
		for lane := range result {
			selector, first, last := int(selectors[lane]%warpSize), lane&^inGroup, lane|inGroup
			from := lane
			switch {
			case op == ptx.OpShuffle:
				from = first | selector&inGroup
			case op == ptx.OpShuffleUp && lane-selector >= first:
				from = lane - selector
			case op == ptx.OpShuffleDown && lane+selector <= last:
				from = lane + selector
			case op == ptx.OpShuffleXor && lane^selector <= last:
				from = lane ^ selector
			}
			if result[lane] = values[from]; mask>>from&1 == 0 {
				result[lane] = poison
			}
		}
		blend(w, o.dst[0], mask, result)
	}
}

func matchAction[T word](o operation) action {
	return func(w *warp, mask uint32) {
		values := lanesOf[T](w, o.src[0])
		var result [warpSize]uint32
		for lane := range eachLane(mask) {
			for other := range eachLane(mask) {
				if values[other] == values[lane] {
					result[lane] |= 1 << other
				}
			}
		}
		blend(w, o.dst[0], mask, &result)
	}
}

func reduceAction(o operation, combine func(a, b, _ uint64) uint64) action {
	return func(w *warp, mask uint32) {
		values := lanesOf[uint32](w, o.src[0])
		result := values[bits.TrailingZeros32(mask)]
		for lane := range eachLane(mask & (mask - 1)) {
			result = uint32(combine(uint64(result), uint64(values[lane]), 0))
		}
		broadcast(w, o.dst[0], mask, result)
	}
}
