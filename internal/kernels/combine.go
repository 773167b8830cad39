package kernels

import (
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Combiner makes one value of two, as a reduction does.
type Combiner = func(a, b builder.Value) builder.Value

// Fold combines one or more items pairwise, which keeps the chain of dependent steps short.
func Fold[T any](items []T, combine func(a, b T) T) T {
	if half := len(items) / 2; half > 0 {
		return combine(Fold(items[:half], combine), Fold(items[half:], combine))
	}
	return items[0]
}

// Sum adds values as [Fold] combines them.
func Sum(values ...builder.Value) builder.Value { return Fold(values, tile.Add) }

// Dot returns x·y, summed in a few chains that run side by side.
func Dot(x, y []builder.Value) builder.Value {
	const chainLength = 8
	return DotInChains(x, y, CeilDiv(len(x), chainLength))
}

// DotInChains is [Dot] with the given number of chains. More are sooner done, and each takes another addition.
func DotInChains(x, y []builder.Value, chains int) builder.Value {
	sums := Unroll(chains, func(i int) builder.Value { return x[i].Mul(y[i]) })
	for i := chains; i < len(x); i++ {
		sums[i%chains] = x[i].MulAdd(y[i], sums[i%chains])
	}
	return Sum(sums...)
}

// SumOfSquares returns the squared norm of x, a real number, summed in the given number of chains.
func SumOfSquares(x []builder.Value, chains int) builder.Value {
	var parts []builder.Value
	for _, element := range x {
		parts = append(parts, element.Parts()...)
	}
	return DotInChains(parts, parts, chains)
}

// Outranks is the order of an arg-max or a stable sort: it returns whether key a
// at index i comes before key b at index j, as the larger or the first of equal ones.
func Outranks(a, i builder.Value, b, j builder.Operand) builder.Pred {
	return a.Gt(b).Or(a.Eq(b).And(i.Lt(j)))
}
