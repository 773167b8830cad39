package tile

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Add combines two values into their sum, for a reduction.
func Add(a, b builder.Value) builder.Value { return a.Add(b) }

// Max combines two values into the greater, for a reduction. It drops a NaN.
func Max(a, b builder.Value) builder.Value { return a.Max(b) }

// Min combines two values into the lesser, for a reduction. It drops a NaN.
func Min(a, b builder.Value) builder.Value { return a.Min(b) }

// Sum gives every thread the group's sum of v.
func (g Group) Sum(v builder.Value) builder.Value {
	return g.reduceBy(v, Add, (*builder.Kernel).WarpAddInt)
}

// Max gives every thread the group's maximum of v. It drops a NaN.
func (g Group) Max(v builder.Value) builder.Value {
	return g.reduceBy(v, Max, (*builder.Kernel).WarpMaxInt)
}

// Min gives every thread the group's minimum of v. It drops a NaN.
func (g Group) Min(v builder.Value) builder.Value {
	return g.reduceBy(v, Min, (*builder.Kernel).WarpMinInt)
}

// reduceBy takes redux, which reduces a 32-bit integer over a warp in one instruction, where it can.
func (g Group) reduceBy(v builder.Value, combine func(a, b builder.Value) builder.Value, redux func(*builder.Kernel, builder.Value) builder.Value) builder.Value {
	if g.hasRedux() && v.Type().IsInt() && v.Type().Size() == 4 {
		return redux(g.kernel(), v)
	}
	return g.Reduce(v, combine)
}

func (g Group) hasRedux() bool { return len(g.masks) == laneBits && g.class.Target >= ptx.SM80 }

// Reduce combines v over the group, in an order that is the same on every run, and gives
// every thread the result. They get the same bits if combine is commutative.
func (g Group) Reduce(v builder.Value, combine func(a, b builder.Value) builder.Value) builder.Value {
	if !g.given(combine == nil) {
		return v
	} else if g.isBlock {
		return g.k.BlockReduce(v, combine)
	}
	return g.ReduceMany([]builder.Value{v}, func(a, b []builder.Value) []builder.Value {
		return []builder.Value{combine(a[0], b[0])}
	})[0]
}

// ReduceMany is [Group.Reduce] for several values at once, of any types: a number and its scale,
// say, or several sums that share their barriers. combine returns as many values as it is given.
func (g Group) ReduceMany(values []builder.Value, combine func(a, b []builder.Value) []builder.Value) []builder.Value {
	k := g.kernel()
	if !g.given(combine == nil) {
		return values
	}
	meet := func(own []builder.Value, distance builder.Operand) []builder.Value {
		combined := combine(slices.Clone(own), unroll(len(own), func(i int) builder.Value { return own[i].ShuffleXor(distance) }))
		if len(combined) != len(own) {
			k.Fail("a reduction of %d values cannot combine them into %d", len(own), len(combined))
			return own
		}
		return combined
	}
	switch _, _, known := g.constants(); {
	case g.firstWarp != nil:
		return g.reduceWarps(g.Warp().ReduceMany(values, combine), meet)
	case known:
		for _, mask := range g.masks {
			values = meet(values, mask)
		}
		return values
	}
	held := unroll(len(values), func(i int) builder.Var { return k.Var(values[i].Type(), values[i]) })
	get := func() []builder.Value { return unroll(len(held), func(i int) builder.Value { return held[i].Get() }) }
	g.eachDistance(func(distance builder.Operand) {
		for i, v := range meet(get(), distance) {
			held[i].Set(v)
		}
	})
	return get()
}

// eachDistance visits the distances at which lanes meet in a reduction, for a group that the launch
// shapes. If only the stride is open, the rounds are unrolled, and one branch skips all that are not needed.
func (g Group) eachDistance(visit func(distance builder.Operand)) {
	k := g.kernel()
	if span, known := constant(g.span); !known {
		distance := k.Var(ptx.S32, g.stride)
		k.While(func() builder.Pred { return distance.Get().Lt(g.span) }, func() {
			visit(distance)
			distance.Set(distance.Get().Shl(1))
		})
	} else if span > 1 {
		k.If(g.index(g.stride).Lt(span), func() {
			visit(span / 2)
			g.span = span / 2
			g.eachDistance(visit)
		})
	}
}

// reduceWarps combines the results of the group's warps. Each warp does so for itself. Their number
// need not be a power of two, so a lane whose partner stands for no warp keeps what it has, and lane 0 ends with all.
func (g Group) reduceWarps(ofWarp []builder.Value, meet func(own []builder.Value, distance builder.Operand) []builder.Value) []builder.Value {
	values, warps := g.gather(ofWarp), g.over(g.Size(), builder.WarpSize)
	most, known := constant(g.span)
	if most /= builder.WarpSize; !known {
		most = builder.WarpSize
	}
	for distance := 1; distance < most; distance *= 2 {
		combined, hasPartner := meet(values, distance), g.kernel().Lane().Xor(distance).Lt(warps)
		values = unroll(len(values), func(i int) builder.Value { return hasPartner.Select(combined[i], values[i]) })
	}
	return unroll(len(values), func(i int) builder.Value { return values[i].Shuffle(0, builder.WarpSize) })
}

// scratchKey names the array for the nth value of a reduction.
type scratchKey struct {
	n int
	t ptx.Type
}

// gather gives lane i of every warp the values of the group's warp i, or of its last if it has no more.
func (g Group) gather(ofWarp []builder.Value) []builder.Value {
	k := g.kernel()
	slots := unroll(len(ofWarp), func(i int) builder.Ptr {
		key := scratchKey{i, ofWarp[i].Type()}
		if _, ok := g.scratch[key]; !ok {
			g.scratch[key] = k.Scratch(key.t, builder.WarpSize)
		}
		return g.scratch[key]
	})
	for i, slot := range slots {
		slot.When(k.Lane().Eq(0)).Store(k.Warp(), ofWarp[i])
	}
	g.Sync()
	defer g.Sync() // before the slots are written again
	warp := k.Lane().Min(g.over(g.Size(), builder.WarpSize).Sub(1)).Add(g.firstWarp)
	return unroll(len(slots), func(i int) builder.Value { return slots[i].Load(warp) })
}
