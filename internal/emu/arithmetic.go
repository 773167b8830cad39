package emu

import "github.com/ptxla/ptxla/ptx"

func arithmeticAction(o operation) action {
	switch o.Type {
	case ptx.S32:
		return integerAction[int32, int64](o)
	case ptx.U32:
		return integerAction[uint32, uint64](o)
	case ptx.S64:
		return integerAction[int64, int64](o)
	case ptx.U64:
		return integerAction[uint64, uint64](o)
	case ptx.F32:
		return floatAction[float32](o)
	case ptx.F64:
		return floatAction[float64](o)
	}
	return nil
}

// numberAction carries out what integers and floats do alike.
func numberAction[T number](o operation) action {
	switch o.Op {
	case ptx.OpAdd:
		return binary(o, func(d, a, b *[warpSize]T) {
			for i := range d {
				d[i] = a[i] + b[i]
			}
		})
	case ptx.OpSub:
		return binary(o, func(d, a, b *[warpSize]T) {
			for i := range d {
				d[i] = a[i] - b[i]
			}
		})
	case ptx.OpMul:
		return binary(o, func(d, a, b *[warpSize]T) {
			for i := range d {
				d[i] = a[i] * b[i]
			}
		})
	case ptx.OpNeg:
		return unary(o, func(d, a *[warpSize]T) {
			for i := range d {
				d[i] = -a[i]
			}
		})
	case ptx.OpEq, ptx.OpNe:
		return compareAction(o, o.src[0], o.src[1], o.Op == ptx.OpNe, equalLanes[T])
	case ptx.OpLt:
		return compareAction(o, o.src[0], o.src[1], false, lessLanes[T])
	case ptx.OpGt:
		return compareAction(o, o.src[1], o.src[0], false, lessLanes[T])
	case ptx.OpLe:
		return compareAction(o, o.src[0], o.src[1], false, atMostLanes[T])
	case ptx.OpGe:
		return compareAction(o, o.src[1], o.src[0], false, atMostLanes[T])
	}
	return nil
}

func compareAction[T number](o operation, a, b slot, negated bool, holds func(a, b *[warpSize]T) uint32) action {
	return func(w *warp, mask uint32) {
		result := holds(lanesOf[T](w, a), lanesOf[T](w, b))
		if negated {
			result = ^result
		}
		w.setPred(o.dst[0], mask, result)
	}
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

func equalLanes[T number](a, b *[warpSize]T) (lanes uint32) {
	for i := range a {
		lanes |= bit(a[i] == b[i]) << i
	}
	return lanes
}

func lessLanes[T number](a, b *[warpSize]T) (lanes uint32) {
	for i := range a {
		lanes |= bit(a[i] < b[i]) << i
	}
	return lanes
}

func atMostLanes[T number](a, b *[warpSize]T) (lanes uint32) {
	for i := range a {
		lanes |= bit(a[i] <= b[i]) << i
	}
	return lanes
}
