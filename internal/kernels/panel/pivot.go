package panel

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// withdrawn is the key of a row that cannot be the pivot. It is not -1, so that it can be published.
const withdrawn = -2

// candidate is a row that stands for pivot. Its key is the bits of its element's
// magnitude as a signed integer: those are in the order of the magnitudes, with NaN above all.
type candidate struct{ key, place builder.Value }

func keyType(t ptx.Type) ptx.Type {
	if t == ptx.F32 {
		return ptx.S32
	}
	return ptx.S64
}

func newCandidate(element, place builder.Value, stands builder.Pred) candidate {
	t := keyType(element.Type())
	magnitude := element.Bitcast(t).And(int64(math.MaxInt64) >> (64 - 8*t.Size()))
	return candidate{stands.Select(magnitude, withdrawn), place}
}

// message returns c as two integers of one type, to go through memory as a vector.
func (c candidate) message() []builder.Value {
	return []builder.Value{c.key, c.place.Convert(c.key.Type())}
}

func fromMessage(message []builder.Value) candidate {
	return candidate{message[0], message[1].Convert(ptx.S32)}
}

// warp reduces 32-bit integers over a warp in the target's best way.
type warp struct {
	*builder.Kernel
	target ptx.Target
}

func (w warp) max(values ...builder.Value) builder.Value {
	return w.reduce(values, builder.Value.Max, w.WarpMaxInt)
}

func (w warp) min(values ...builder.Value) builder.Value {
	return w.reduce(values, builder.Value.Min, w.WarpMinInt)
}

func (w warp) reduce(values []builder.Value, combine func(builder.Value, builder.Operand) builder.Value, atOnce func(builder.Value) builder.Value) builder.Value {
	for len(values) > 1 {
		values = append(values[2:], combine(values[0], values[1]))
	}
	if w.target >= ptx.SM80 {
		return atOnce(values[0])
	}
	return w.Reduce(values[0], builder.WarpSize, func(a, b builder.Value) builder.Value { return combine(a, b) })
}

// elect returns the best of all lanes' candidates: the largest key and, of equal ones, the lowest place.
func (w warp) elect(candidates ...candidate) candidate {
	n := len(candidates)
	keys := kernels.Unroll(n, func(i int) builder.Value { return candidates[i].key })
	key := w.largest(keys)
	return candidate{key, w.min(kernels.Unroll(n, func(i int) builder.Value {
		return keys[i].Eq(key).Select(candidates[i].place, math.MaxInt32)
	})...)}
}

// largest takes 64-bit keys half by half.
func (w warp) largest(keys []builder.Value) builder.Value {
	if keys[0].Type() == ptx.S32 {
		return w.max(keys...)
	}
	lows, highs := make([]builder.Value, len(keys)), make([]builder.Value, len(keys))
	for i, key := range keys {
		lows[i], highs[i] = key.Split()
		highs[i] = highs[i].Bitcast(ptx.S32)
	}
	high := w.max(highs...)
	low := w.max(kernels.Unroll(len(keys), func(i int) builder.Value { return highs[i].Eq(high).Select(lows[i], 0) })...)
	return w.Join(ptx.S64, low, high.Bitcast(ptx.U32))
}

// afterSwap returns the place of a row once the pivot of a step has been swapped in from its own.
func afterSwap(place, step, pivotPlace builder.Value) builder.Value {
	return place.Eq(pivotPlace).Select(step, place.Eq(step).Select(pivotPlace, place))
}

// divisor divides by a pivot's magnitude with two products. The first is exact,
// and lifts a subnormal pivot to where its reciprocal does not overflow.
// A zero pivot has only zeros below it, which stay as they are.
type divisor struct{ lift, reciprocal builder.Value }

func newDivisor(k *builder.Kernel, t ptx.Type, key builder.Value) divisor {
	magnitude := key.Bitcast(t)
	lift := magnitude.Lt(kernels.SmallestNormal(t)).Select(k.Const(t, 1/kernels.Epsilon(t)), 1)
	return divisor{lift, key.Eq(0).Select(1, magnitude.Mul(lift)).Recip()}
}

// multiplier returns element / pivot.
func (d divisor) multiplier(element, pivot builder.Value) builder.Value {
	return element.Mul(d.lift).Mul(d.reciprocal.CopySign(pivot))
}
