package emu

import (
	"math"
	"unsafe"

	"github.com/ptxla/ptxla/ptx"
)

// moveAction carries out what moves, selects or converts values, and the logic of predicates.
func moveAction(o operation) action {
	switch {
	case o.Type == ptx.Pred:
		return predicateAction(o)
	case o.Op == ptx.OpConvert:
		return convertActions[o.Src[0].Type](o)
	case o.Op == ptx.OpSplit:
		return func(w *warp, mask uint32) {
			var low, high [warpSize]uint32
			for i, v := range lanesOf[uint64](w, o.src[0]) {
				low[i], high[i] = uint32(v), uint32(v>>32)
			}
			blend(w, o.dst[0], mask, &low)
			blend(w, o.dst[1], mask, &high)
		}
	case o.Op == ptx.OpJoin:
		return binary(o, func(d *[warpSize]uint64, low, high *[warpSize]uint32) {
			for i := range d {
				d[i] = uint64(high[i])<<32 | uint64(low[i])
			}
		})
	case o.Type.Size() == 4:
		return copyAction[uint32](o)
	}
	return copyAction[uint64](o)
}

func copyAction[T word](o operation) action {
	switch o.Op {
	case ptx.OpMove, ptx.OpBitcast, ptx.OpToGlobal:
		return func(w *warp, mask uint32) { blend(w, o.dst[0], mask, lanesOf[T](w, o.src[0])) }
	case ptx.OpSelect:
		return func(w *warp, mask uint32) {
			a, b, choice, result := lanesOf[T](w, o.src[0]), lanesOf[T](w, o.src[1]), *w.pred(o.src[2]), lanesOf[T](w, scratch)
			for i := range result {
				chosen := -T(choice >> i & 1)
				result[i] = a[i]&chosen | b[i]&^chosen
			}
			blend(w, o.dst[0], mask, result)
		}
	}
	return nil
}

func predicateAction(o operation) action {
	logic, ok := map[ptx.Op]func(a, b uint32) uint32{
		ptx.OpMove: func(a, _ uint32) uint32 { return a },
		ptx.OpNot:  func(a, _ uint32) uint32 { return ^a },
		ptx.OpAnd:  func(a, b uint32) uint32 { return a & b },
		ptx.OpOr:   func(a, b uint32) uint32 { return a | b },
		ptx.OpXor:  func(a, b uint32) uint32 { return a ^ b },
	}[o.Op]
	if !ok {
		return nil
	}
	a, b := o.src[0], o.src[len(o.src)-1]
	return func(w *warp, mask uint32) { w.setPred(o.dst[0], mask, logic(*w.pred(a), *w.pred(b))) }
}

var convertActions = [...]func(operation) action{
	ptx.S32: convertFrom[int32], ptx.U32: convertFrom[uint32],
	ptx.S64: convertFrom[int64], ptx.U64: convertFrom[uint64],
	ptx.F32: convertFrom[float32], ptx.F64: convertFrom[float64],
}

func convertFrom[S number](o operation) action {
	switch o.Type {
	case ptx.S32:
		return toInteger[S, int32](o, math.MinInt32, math.MaxInt32)
	case ptx.U32:
		return toInteger[S, uint32](o, 0, math.MaxUint32)
	case ptx.S64:
		return toInteger[S, int64](o, math.MinInt64, math.MaxInt64)
	case ptx.U64:
		return toInteger[S, uint64](o, 0, math.MaxUint64)
	case ptx.F32:
		return cast[S, float32](o)
	}
	return cast[S, float64](o)
}

func cast[S, D number](o operation) action {
	return unary(o, func(d *[warpSize]D, a *[warpSize]S) {
		for i := range d {
			d[i] = D(a[i])
		}
	})
}

func toInteger[S number, D integer](o operation, lowest, highest D) action {
	if o.Src[0].Type.IsInt() {
		return cast[S, D](o)
	}
	var ofNaN D // 0 between 32-bit types, and else the top bit alone
	if size := unsafe.Sizeof(ofNaN); size == 8 || o.Src[0].Type == ptx.F64 {
		ofNaN = 1 << (8*size - 1)
	}
	return scalar(o, func(v S) D {
		switch x := float64(v); {
		case math.IsNaN(x):
			return ofNaN
		case x <= float64(lowest):
			return lowest
		case x >= float64(highest):
			return highest
		}
		return D(v)
	})
}
