package tile

import (
	"math"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// ArgMax gives every thread the greatest of all the group's real values, and its index. Each thread
// brings the same number of them, each with an S32 index; one whose index is negative takes no part.
//
// A NaN is greater than every number, and of equal values, or of NaNs, the lowest index wins.
// If no value takes part, the index is negative.
func (g Group) ArgMax(values, indices []builder.Value) (greatest, index builder.Value) {
	if !g.checkCandidates(values, indices) {
		return greatest, index
	}
	t := values[0].Type()
	if t.IsComplex() {
		g.kernel().Fail("complex values have no order: use ArgMaxAbs")
		return values[0], indices[0]
	}
	best := g.search(values, indices, func(v builder.Value) builder.Value {
		if t.IsFloat() { // which makes the zeros one, and the NaNs
			v = v.IsNaN().Select(math.NaN(), v.Add(0))
		}
		return reorder(v.Bitcast(keyType(t)), t)
	})
	return reorder(best.key, t).Bitcast(t), best.index.Bitcast(ptx.S32)
}

// ArgMaxAbs is [Group.ArgMax] for the magnitudes of floats, as in a search for a pivot. That of a
// complex number is |re| + |im|, as in LAPACK. Which of several NaNs wins depends on their bits.
func (g Group) ArgMaxAbs(values, indices []builder.Value) (magnitude, index builder.Value) {
	if !g.checkCandidates(values, indices) || !g.checkFloats(values) {
		return magnitude, index
	}
	t := values[0].Type().Real()
	best := g.search(values, indices, func(v builder.Value) builder.Value {
		return magnitudeOrSigned(v).Bitcast(keyType(t)).And(greatestKey(t))
	})
	return best.key.Bitcast(t), best.index.Bitcast(ptx.S32)
}

// GuessArgMaxAbs is [Group.ArgMaxAbs] in one reduction of 32 bits, for distinct indices below bound, a
// power of two. It compares the top 32 bits of the magnitudes, of which the index replaces the lowest;
// roughly is the winner's, as a float. If no value takes part, that has its sign bit set, and the index
// is any from 0 to bound-1. Otherwise the index is right unless doubt holds in some thread of the group,
// which it does where two magnitudes are too close to tell apart:
//
//	_, guess, doubt := g.GuessArgMaxAbs(column, rows, 32)
//	pivot := k.Var(ptx.S32, guess)
//	k.If(k.Any(doubt), func() {
//		_, exact := g.ArgMaxAbs(column, rows)
//		pivot.Set(exact)
//	})
func (g Group) GuessArgMaxAbs(values, indices []builder.Value, bound int) (roughly, index builder.Value, doubt builder.Pred) {
	const mostIndices = 1 << 16 // which leaves the exponent, and the bit that tells a NaN from an infinity
	if !isPow2(bound) || bound > mostIndices {
		g.kernel().Fail("the bound of the indices must be a power of two up to %d, not %d", mostIndices, bound)
		bound = 1
	}
	if !g.checkCandidates(values, indices) || !g.checkFloats(values) {
		return roughly, index, doubt
	}
	keys := unroll(len(values), func(i int) builder.Value {
		return topWord(magnitudeOrSigned(values[i])).And(math.MaxInt32 & -bound).Or(indices[i])
	})
	best := g.Max(fold(keys, Max))
	gaps := unroll(len(keys), func(i int) builder.Value { return best.Sub(1).Sub(keys[i]).Bitcast(ptx.U32) }) // huge for the best itself
	if t := values[0].Type().Real(); t.IsDouble() {
		roughly = g.kernel().Join(t, 0, best.Bitcast(ptx.U32))
	} else {
		roughly = best.Bitcast(t)
	}
	return roughly, best.And(bound - 1), fold(gaps, Min).Lt(bound)
}

func (g Group) checkCandidates(values, indices []builder.Value) bool {
	if len(values) == 0 || len(values) != len(indices) {
		g.kernel().Fail("an arg-max needs one or more values, with an index each, not %d with %d", len(values), len(indices))
		return false
	}
	for i, v := range values {
		if v.Type() != values[0].Type() || indices[i].Type() != ptx.S32 {
			g.kernel().Fail("mixed types: an arg-max of %v with s32 indices is given %v with %v", values[0].Type(), v.Type(), indices[i].Type())
			return false
		}
	}
	return true
}

func (g Group) checkFloats(values []builder.Value) bool {
	ok := values[0].Type().Real().IsFloat()
	if !ok {
		g.kernel().Fail("magnitudes are compared in floats, not in %v", values[0].Type())
	}
	return ok
}

// candidate is a value in a search. Its key is a signed integer in the order of the values, and its
// index is a U32, so that one that takes no part loses every tie.
type candidate struct{ key, index builder.Value }

func better(a, b candidate) candidate {
	first := a.key.Gt(b.key).Or(a.key.Eq(b.key).And(a.index.Lt(b.index)))
	return candidate{first.Select(a.key, b.key), first.Select(a.index, b.index)}
}

func (g Group) search(values, indices []builder.Value, keyOf func(builder.Value) builder.Value) candidate {
	return g.best(fold(unroll(len(values), func(i int) candidate {
		key := keyOf(values[i])
		return candidate{indices[i].Ge(0).Select(key, ^greatestKey(key.Type())), indices[i].Bitcast(ptx.U32)}
	}), better))
}

// best returns the best of the threads' candidates. With redux it narrows them down a word at a time.
func (g Group) best(c candidate) candidate {
	if g.firstWarp != nil {
		c = g.Warp().best(c)
		ofWarp := g.gather([]builder.Value{c.key, c.index})
		return g.Warp().best(candidate{ofWarp[0], ofWarp[1]})
	}
	if !g.hasRedux() {
		best := g.ReduceMany([]builder.Value{c.key, c.index}, func(a, b []builder.Value) []builder.Value {
			c := better(candidate{a[0], a[1]}, candidate{b[0], b[1]})
			return []builder.Value{c.key, c.index}
		})
		return candidate{best[0], best[1]}
	}
	key := g.Max(topWord(c.key))
	if c.key.Type() == ptx.S64 {
		low, _ := c.key.Split()
		key = g.kernel().Join(ptx.S64, g.Max(topWord(c.key).Eq(key).Select(low, 0)), key.Bitcast(ptx.U32))
	}
	return candidate{key, g.Min(c.key.Eq(key).Select(c.index, uint32(math.MaxUint32)))}
}

func keyType(t ptx.Type) ptx.Type {
	if t.Size() == 8 {
		return ptx.S64
	}
	return ptx.S32
}

func greatestKey(t ptx.Type) int64 { return math.MaxInt64 >> (64 - 8*keyType(t).Size()) }

// reorder turns the bits of a t into a key, and a key back into those bits.
func reorder(bits builder.Value, t ptx.Type) builder.Value {
	switch {
	case t.IsFloat(): // negative floats count upwards
		return bits.Xor(bits.Shr(8*t.Size() - 1).And(greatestKey(t)))
	case t == ptx.U32 || t == ptx.U64:
		return bits.Xor(^greatestKey(t))
	}
	return bits
}

// magnitudeOrSigned returns a complex number's magnitude, and a real one as it is: a mask drops its sign.
func magnitudeOrSigned(v builder.Value) builder.Value {
	if v.Type().IsComplex() {
		return v.Abs1()
	}
	return v
}

// topWord returns the 32 most significant bits of v, as an S32.
func topWord(v builder.Value) builder.Value {
	if v.Type().Size() == 8 {
		_, v = v.Split()
	}
	return v.Bitcast(ptx.S32)
}
