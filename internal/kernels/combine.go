package kernels

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Combiner makes one value of two, as a reduction does.
type Combiner = func(a, b builder.Value) builder.Value

// Add is the [Combiner] of a sum.
func Add(a, b builder.Value) builder.Value { return a.Add(b) }

// Max is the [Combiner] of a maximum. It drops a NaN.
func Max(a, b builder.Value) builder.Value { return a.Max(b) }

// Min is the [Combiner] of a minimum. It drops a NaN.
func Min(a, b builder.Value) builder.Value { return a.Min(b) }

// Fold combines one or more items pairwise, which keeps the chain of dependent steps short.
func Fold[T any](items []T, combine func(a, b T) T) T {
	if half := len(items) / 2; half > 0 {
		return combine(Fold(items[:half], combine), Fold(items[half:], combine))
	}
	return items[0]
}

// Sum adds values as [Fold] combines them.
func Sum(values ...builder.Value) builder.Value { return Fold(values, Add) }

// Dot returns x·y, summed in a few chains that run side by side.
func Dot(x, y []builder.Value) builder.Value {
	const chainLength = 8
	chains := CeilDiv(len(x), chainLength)
	sums := Unroll(chains, func(i int) builder.Value { return x[i].Mul(y[i]) })
	for i := chains; i < len(x); i++ {
		sums[i%chains] = x[i].MulAdd(y[i], sums[i%chains])
	}
	return Sum(sums...)
}

// Outranks is the order of an arg-max or a stable sort: it returns whether key a
// at index i comes before key b at index j, as the larger or the first of equal ones.
func Outranks(a, i builder.Value, b, j builder.Operand) builder.Pred {
	return a.Gt(b).Or(a.Eq(b).And(i.Lt(j)))
}

// WarpMax gives every lane the warp's maximum of a 32-bit integer, in the class's best way.
func WarpMax(k *builder.Kernel, class ptx.Class, v builder.Value) builder.Value {
	if class.Target >= ptx.SM80 {
		return k.WarpMaxInt(v)
	}
	return k.Reduce(v, builder.WarpSize, Max)
}

// WarpMin is [WarpMax] for the minimum.
func WarpMin(k *builder.Kernel, class ptx.Class, v builder.Value) builder.Value {
	if class.Target >= ptx.SM80 {
		return k.WarpMinInt(v)
	}
	return k.Reduce(v, builder.WarpSize, Min)
}

// Butterfly is the loop of a reduction over lanes whose number only the launch
// knows. Lanes meet in pairs at the distances first, 2·first, ... below end, which are
// powers of two. partner returns a variable as the other lane of the pair has it.
func Butterfly(k *builder.Kernel, first, end builder.Operand, meet func(partner func(builder.Var) builder.Value)) {
	distance := k.Var(ptx.S32, first)
	k.While(func() builder.Pred { return distance.Get().Lt(end) }, func() {
		meet(func(v builder.Var) builder.Value { return v.Get().ShuffleXor(distance) })
		distance.Set(distance.Get().Shl(1))
	})
}
