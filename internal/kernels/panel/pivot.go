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
type candidate struct {
	key, place builder.Value
	home       builder.Value // where its holder finds it again; it is not part of a message
}

func keyType(t ptx.Type) ptx.Type {
	if t == ptx.F32 {
		return ptx.S32
	}
	return ptx.S64
}

func newCandidate(element, place, home builder.Value, stands builder.Pred) candidate {
	t := keyType(element.Type())
	magnitude := element.Bitcast(t).And(int64(math.MaxInt64) >> (64 - 8*t.Size()))
	return candidate{stands.Select(magnitude, withdrawn), place, home}
}

// better returns the candidate with the larger key or, of equal ones, the lower place.
func better(a, b candidate) candidate {
	return choose(a.key.Gt(b.key).Or(a.key.Eq(b.key).And(a.place.Lt(b.place))), a, b)
}

func choose(first builder.Pred, a, b candidate) candidate {
	return candidate{first.Select(a.key, b.key), first.Select(a.place, b.place), first.Select(a.home, b.home)}
}

// noSign masks a top word down to its magnitude.
const noSign = math.MaxInt32

// topWord returns the 32 most significant bits of v, as an S32.
func topWord(v builder.Value) builder.Value {
	if v.Type().Size() == 8 {
		_, v = v.Split()
	}
	return v.Bitcast(ptx.S32)
}

// fromTopWord returns the float of type t that has only those bits.
func fromTopWord(k *builder.Kernel, t ptx.Type, word builder.Value) builder.Value {
	if t.Size() == 8 {
		return k.Join(t, 0, word.Bitcast(ptx.U32))
	}
	return word.Bitcast(t)
}

// topBits is topWord for a constant of type t.
func topBits(t ptx.Type, x float64) int {
	if t == ptx.F32 {
		return int(math.Float32bits(float32(x)))
	}
	return int(math.Float64bits(x) >> 32)
}

// message returns c as two integers of one type, to go through memory as a vector.
func (c candidate) message() []builder.Value {
	return []builder.Value{c.key, c.place.Convert(c.key.Type())}
}

func fromMessage(message []builder.Value, home builder.Value) candidate {
	return candidate{message[0], message[1].Convert(ptx.S32), home}
}

// warp reduces 32-bit integers over a warp in the target's best way.
type warp struct {
	*builder.Kernel
	target ptx.Target
}

func (w warp) max(v builder.Value) builder.Value {
	return w.reduce(v, builder.Value.Max, w.WarpMaxInt)
}

func (w warp) min(v builder.Value) builder.Value {
	return w.reduce(v, builder.Value.Min, w.WarpMinInt)
}

func (w warp) reduce(v builder.Value, combine func(builder.Value, builder.Operand) builder.Value, atOnce func(builder.Value) builder.Value) builder.Value {
	if w.target >= ptx.SM80 {
		return atOnce(v)
	}
	return w.Reduce(v, builder.WarpSize, func(a, b builder.Value) builder.Value { return combine(a, b) })
}

func maxOf(values []builder.Value) builder.Value {
	return kernels.Fold(values, func(a, b builder.Value) builder.Value { return a.Max(b) })
}

func minOf(values []builder.Value) builder.Value {
	return kernels.Fold(values, func(a, b builder.Value) builder.Value { return a.Min(b) })
}

// elect returns the key and place of the best of all lanes' candidates.
func (w warp) elect(c candidate) (key, place builder.Value) {
	key = w.max(topWord(c.key))
	if c.key.Type() == ptx.S64 {
		low, _ := c.key.Split()
		key = w.Join(ptx.S64, w.max(topWord(c.key).Eq(key).Select(low, 0)), key.Bitcast(ptx.U32))
	}
	return key, w.min(c.key.Eq(key).Select(c.place, math.MaxInt32))
}

// winner returns the home of the best of all lanes' candidates, or the lowest if
// all are withdrawn. Their top words mostly decide, which is quicker than elect.
func (w warp) winner(candidates ...candidate) builder.Value {
	top := w.max(maxOf(kernels.Unroll(len(candidates), func(i int) builder.Value { return topWord(candidates[i].key) })))
	leaders := func(otherwise int) []builder.Value {
		return kernels.Unroll(len(candidates), func(i int) builder.Value {
			return topWord(candidates[i].key).Eq(top).Select(candidates[i].home, otherwise)
		})
	}
	first, last := w.Var(ptx.S32, w.min(minOf(leaders(math.MaxInt32)))), w.Var(ptx.S32, w.max(maxOf(leaders(0))))
	// This runs at most once. As an If it would be predicated, and take its time on every call.
	w.While(func() builder.Pred { return first.Get().Ne(last).And(top.Ge(0)) }, func() {
		c := kernels.Fold(candidates, better)
		key, place := w.elect(c)
		wins := c.key.Eq(key).And(c.place.Eq(place))
		first.Set(w.min(wins.Select(c.home, math.MaxInt32)))
		last.Set(w.max(wins.Select(c.home, 0)))
	})
	return first.Get()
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
