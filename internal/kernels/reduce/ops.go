package reduce

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Op is what a reduction computes.
type Op string

// The operations. Only Dot has a second input.
const (
	Sum    Op = "sum"
	SumAbs Op = "sumabs"
	Dot    Op = "dot"
	Norm   Op = "norm"
	Max    Op = "max"
	Min    Op = "min"
	MaxAbs Op = "maxabs"
)

// OfParts returns the operation that gives op's result from its results on parts of the input.
func (op Op) OfParts() Op {
	if op == Dot {
		return Sum
	}
	return op
}

type value = builder.Value

// reducer describes an operation. Elements become terms of one or more numbers,
// terms merge number by number, and the last one gives the result.
type reducer struct {
	text    string
	neutral float64 // as an element, and as each number of a term
	width   int     // numbers in a term
	term    func(x []value) []value
	merge   kernels.Combiner
	result  func(term []value) value
}

var reducers = map[Op]reducer{
	Sum:    {"sum", 0, 1, itself, tile.Add, first},
	SumAbs: {"sum of magnitudes", 0, 1, magnitude, tile.Add, first},
	Dot:    {"dot product with y", 0, 1, product, tile.Add, first},
	Norm:   {"Euclidean norm", 0, 3, scaledSquares, tile.Add, rootOfSquares},
	Max:    {"maximum", math.Inf(-1), 1, itself, greater, first},
	Min:    {"minimum", math.Inf(1), 1, itself, lesser, first},
	MaxAbs: {"greatest magnitude", 0, 1, magnitude, greater, first},
}

func itself(x []value) []value    { return x }
func magnitude(x []value) []value { return []value{x[0].Abs()} }
func product(x []value) []value   { return []value{x[0].Mul(x[1])} }
func first(term []value) value    { return term[0] }

// greater and lesser keep a NaN, which the hardware's max and min drop.
func greater(a, b value) value { return a.Gt(b).Or(a.IsNaN()).Select(a, b) }
func lesser(a, b value) value  { return a.Lt(b).Or(a.IsNaN()).Select(a, b) }

func (r reducer) mergeTerms(a, b []value) []value {
	return kernels.Unroll(r.width, func(i int) value { return r.merge(a[i], b[i]) })
}

// The norm is Blue's: the squares of small, medium and large elements have a sum
// each, the outer two scaled by powers of two. Every square is then zero or normal, and
// 2³¹ of them add up without overflow.
type normRanges struct{ small, large, up, down float64 }

func normRangesOf(t ptx.Type) normRanges {
	if !t.IsDouble() {
		return normRanges{0x1p-50, 0x1p47, 0x1p96, 0x1p-82}
	}
	return normRanges{0x1p-500, 0x1p480, 0x1p600, 0x1p-600}
}

func scaledSquares(x []value) []value {
	r, size := normRangesOf(x[0].Type()), x[0].Abs()
	isSmall, isLarge := size.Lt(r.small), size.Gt(r.large)
	scaled := isSmall.Select(size.Mul(r.up), isLarge.Select(size.Mul(r.down), size))
	square := scaled.Mul(scaled)
	return []value{isSmall.Select(square, 0), isSmall.Or(isLarge).Select(0, square), isLarge.Select(square, 0)}
}

// rootOfSquares brings the next lower sum to the scale of the highest that is
// not zero. What underflows on the way is below that one's rounding error. A NaN is in the medium sum.
func rootOfSquares(sums []value) value {
	small, medium, large := sums[0], sums[1], sums[2]
	r, hasLarge, hasMedium := normRangesOf(small.Type()), large.Ne(0), medium.Ne(0)
	root := hasLarge.Select(medium.Mul(r.down).MulAdd(r.down, large),
		hasMedium.Select(small.Mul(1/r.up).MulAdd(1/r.up, medium), small)).Sqrt()
	return hasLarge.Select(root.Mul(1/r.down), hasMedium.Select(root, root.Mul(1/r.up)))
}
