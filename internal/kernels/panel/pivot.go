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
	first := a.key.Gt(b.key).Or(a.key.Eq(b.key).And(a.place.Lt(b.place)))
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

// fold combines items pairwise, which keeps the chain short.
func fold[T any](items []T, combine func(a, b T) T) T {
	if half := len(items) / 2; half > 0 {
		return combine(fold(items[:half], combine), fold(items[half:], combine))
	}
	return items[0]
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

// wins holds in one lane, whose candidate is the best. Top words mostly decide, in one reduction.
func (w warp) wins(c candidate) builder.Pred {
	top := w.max(topWord(c.key))
	leads := topWord(c.key).Eq(top)
	leaders := w.Var(ptx.U32, w.Ballot(leads))
	below := w.Const(ptx.U32, 1).Shl(w.Lane()).Sub(1)
	w.If(leaders.Get().And(leaders.Get().Sub(1)).Ne(0).And(top.Ge(0)), func() {
		_, place := w.elect(c)
		leaders.Set(w.Ballot(leads.And(c.place.Eq(place))))
	})
	return leaders.Get().And(below.MulAdd(2, 1)).Eq(below.Add(1))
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
