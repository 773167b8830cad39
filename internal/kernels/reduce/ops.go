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

// The operations. Only the dot products have a second input.
const (
	Sum       Op = "sum"
	SumAbs    Op = "sumabs" // of |re| + |im|, as in BLAS
	SumModuli Op = "summoduli"
	Dot       Op = "dot"
	Dotc      Op = "dotc" // conjugates the first input
	Norm      Op = "norm"
	Max       Op = "max"
	Min       Op = "min"
	MaxAbs    Op = "maxabs"
	MaxPart   Op = "maxpart" // of |re| and |im|, which unlike a modulus cannot overflow
	MaxAbs1   Op = "maxabs1" // of |re| + |im|, for searches
)

// For returns the operation that does op's work on elements of type t.
func (op Op) For(t ptx.Type) Op {
	switch {
	case op == Dotc && !t.IsComplex():
		return Dot
	case op == MaxPart && !t.IsComplex():
		return MaxAbs
	case op == SumModuli && !t.IsComplex():
		return SumAbs
	}
	return op
}

// OfParts returns the operation that gives op's result from its results on parts of the input.
func (op Op) OfParts() Op {
	switch op {
	case Dot, Dotc:
		return Sum
	case MaxPart, MaxAbs1:
		return Max
	case SumModuli:
		return SumAbs
	}
	return op
}

// Result returns the type of op's result for elements of type t.
func (op Op) Result(t ptx.Type) ptx.Type {
	if op.OfParts() == Sum {
		return t
	}
	return t.Real()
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
	Sum:       {"sum", 0, 1, itself, tile.Add, first},
	SumAbs:    {"sum of magnitudes", 0, 1, partsAdded, tile.Add, first},
	SumModuli: {"sum of moduli", 0, 1, magnitude, tile.Add, first},
	Dot:       {"dot product with y", 0, 1, product, tile.Add, first},
	Dotc:      {"dot product with y of the conjugate", 0, 1, conjugateProduct, tile.Add, first},
	Norm:      {"Euclidean norm", 0, 3, scaledSquares, tile.Add, rootOfSquares},
	Max:       {"maximum", math.Inf(-1), 1, itself, greater, first},
	Min:       {"minimum", math.Inf(1), 1, itself, lesser, first},
	MaxAbs:    {"greatest magnitude", 0, 1, magnitude, greater, first},
	MaxPart:   {"greatest |re| or |im|", 0, 1, largerPart, greater, first},
	MaxAbs1:   {"greatest |re| + |im|", 0, 1, partsAdded, greater, first},
}

func itself(x []value) []value           { return x }
func magnitude(x []value) []value        { return []value{x[0].Abs()} }
func partsAdded(x []value) []value       { return []value{x[0].Abs1()} }
func largerPart(x []value) []value       { return []value{greater(x[0].Real().Abs(), x[0].Imag().Abs())} }
func product(x []value) []value          { return []value{x[0].Mul(x[1])} }
func conjugateProduct(x []value) []value { return []value{x[0].Conj().Mul(x[1])} }
func first(term []value) value           { return term[0] }

// greater and lesser keep a NaN, which the hardware's max and min drop.
func greater(a, b value) value { return a.Gt(b).Or(a.IsNaN()).Select(a, b) }
func lesser(a, b value) value  { return a.Lt(b).Or(a.IsNaN()).Select(a, b) }

func (r reducer) mergeTerms(a, b []value) []value {
	return kernels.Unroll(r.width, func(i int) value { return r.merge(a[i], b[i]) })
}

// newSum returns a term of numbers of type t, which has nothing in it yet.
func (r reducer) newSum(k *builder.Kernel, t ptx.Type) accumulator {
	return accumulator{kernels.Filled(k, t, r.width, r.neutral), r.mergeTerms}
}

// The norm is Blue's: the squares of small, medium and large elements have a sum
// each, the outer two scaled by powers of two. Every square is then zero or normal, and
// 2³² of them add up without overflow.
type normRanges struct{ small, large, up, down float64 }

func normRangesOf(t ptx.Type) normRanges {
	if !t.IsDouble() {
		return normRanges{0x1p-50, 0x1p47, 0x1p96, 0x1p-82}
	}
	return normRanges{0x1p-500, 0x1p480, 0x1p600, 0x1p-600}
}

func scaledSquares(x []value) []value {
	if !x[0].Type().IsComplex() {
		return scaledSquare(x[0])
	}
	re, im := scaledSquare(x[0].Real()), scaledSquare(x[0].Imag())
	return kernels.Unroll(len(re), func(i int) value { return re[i].Add(im[i]) })
}

// scaledSquare returns the square of a real x in the place of its range, and 0 in the other two.
func scaledSquare(x value) []value {
	r, size := normRangesOf(x.Type()), x.Abs()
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
