package builder

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/ptxla/ptxla/ptx"
)

// Sin returns the sine of the float v, in radians, within 2 ulp. A v beyond 2¹⁷
// in F32, or 2³⁹ in F64, takes a slower branch and is just as accurate.
func (v Value) Sin() Value {
	sin, _ := v.sincos("Sin")
	return sin
}

// Cos is [Value.Sin] for the cosine.
func (v Value) Cos() Value {
	_, cos := v.sincos("Cos")
	return cos
}

// Sincos returns [Value.Sin] and [Value.Cos] for about the cost of one.
func (v Value) Sincos() (sin, cos Value) { return v.sincos("Sincos") }

func (v Value) sincos(function string) (sin, cos Value) {
	if v.Type().IsComplex() {
		return complexSincos(v)
	}
	if !v.isRealFloat(function) {
		return v, v
	}
	const reach = 0.63 // of the square of a reduced angle: a little over (π/4)²
	series := func(first int, tolerance float64) polynomial {
		term := func(power int) float64 { return float64(1-(first/2+power)%2*2) / factorial(first+2*power) }
		return economize(term, 0, reach, tolerance*v.Type().Epsilon())
	}
	r, quadrant := reduceAngle(v.Abs())
	square := r.Mul(r)
	sin = series(3, 0.25).at(square).Mul(square).MulAdd(r, r)
	cos = series(4, 0.25).at(square).MulAdd(square, -0.5).MulAdd(square, 1)

	// Shifted left by 30, the quadrant has its half turns in the place of a sign.
	odd := quadrant.And(1).Ne(0)
	return negatedBy(odd.Select(cos, sin), quadrant.Shl(30).Xor(topWord(v))), negatedBy(odd.Select(sin, cos), quadrant.Add(1).Shl(30))
}

// negatedBy returns -x where the S32 sign is negative, and x elsewhere.
func negatedBy(x, sign Value) Value {
	return withTopWord(x, topWord(x).Xor(sign.And(math.MinInt32)))
}

// reduceAngle returns r, of at most about π/4, and an S32 quadrant such that
// x = r + quadrant·π/2 but for whole turns. x is not negative.
func reduceAngle(x Value) (r, quadrant Value) {
	k, t := kernelOf(x), x.Type()
	multiple, low := nearestMultiple(x, math.Pi/2)
	rest, quarters := k.Var(t, lessMultiple(x, multiple, expansion(halfPi(), t, 3))), k.Var(ptx.S32, low)
	huge := math.Ldexp(1, t.FractionBits()*3/4) // below it, three terms of π/2 are enough
	k.If(x.Ge(huge).And(x.Lt(math.Inf(1))), func() {
		r, quadrant := reduceHugeAngle(x)
		rest.Set(r)
		quarters.Set(quadrant)
	})
	return rest.Get(), quarters.Get()
}

// reduceHugeAngle is [reduceAngle] by Payne and Hanek's method. It finds x·2/π modulo 4 in fixed
// point, in two words of x's size. No float is so near a multiple of π/2 that the first word is lost entirely.
func reduceHugeAngle(x Value) (r, quadrant Value) {
	t, width := x.Type(), 8*x.Type().Size()
	word, one := ptx.U32, uint64(1)<<t.FractionBits()
	if width == 64 {
		word = ptx.U64
	}
	significand := x.Bitcast(word).And(one - 1).Or(one)
	window := twoOverPiWindow(t, word, topWord(x).Shr(topFractionBits(t)))
	carried := significand.MulHigh(window[2])
	low := significand.MulAdd(window[1], carried)
	high := significand.MulAdd(window[0], significand.MulHigh(window[1]))
	high = low.Lt(carried).Select(high.Add(1), high)

	// The top two bits count quadrants. If the next is set, the angle is nearer to the following one.
	quadrant = high.Add(uint64(1) << (width - 3)).Shr(width - 2).Convert(ptx.S32)
	high, low = shiftedLeft(high, low, kernelOf(x).Const(ptx.S32, 2)), low.Shl(2)
	negative := high.Shr(width - 1).Ne(0)
	high, low = negative.Select(high.Not(), high), negative.Select(low.Not(), low)

	zeros := high.LeadingZeros()
	fraction := shiftedLeft(high, low, zeros)
	excess := fraction.And(uint64(1)<<(width-t.FractionBits()-1) - 1) // the bits that a float has no room for
	head, unit := fraction.Sub(excess).Convert(t), expansion(halfPi(), t, 2)
	r = head.MulAdd(unit[0], head.MulAdd(unit[1], excess.Convert(t).Mul(unit[0]))).Mul(powerOfTwo(t, zeros.Add(width).Neg()))
	return negative.Select(r.Neg(), r), quadrant
}

// shiftedLeft returns the high word of a pair that is shifted left by the S32 n, which is at most a word's width.
func shiftedLeft(high, low, n Value) Value {
	return high.Shl(n).Or(low.Shr(n.Neg().Add(8 * high.Type().Size())))
}

// twoOverPiWindow returns the three words of 2/π that matter to a float of type t with the
// given biased exponent: earlier bits add whole turns, and later ones too little.
// It selects them from constants, since a table would take local memory.
func twoOverPiWindow(t, word ptx.Type, exponent Value) (window [3]Value) {
	k, width := kernelOf(exponent), 8*t.Size()
	offset := width - 2 - t.ExponentBias() - t.FractionBits() // from the exponent to the window's first bit
	start := exponent.Add(offset)
	index, lastIndex := start.Shr(bits.TrailingZeros(uint(width))), (2*t.ExponentBias()+offset)/width

	var words [len(window) + 1]Value
	table := twoOverPiWords(width, lastIndex+len(words))
	for j := range words {
		words[j] = k.Const(word, table[j])
	}
	for i := 1; i <= lastIndex; i++ {
		here := index.Eq(i)
		for j := range words {
			words[j] = here.Select(table[i+j], words[j])
		}
	}
	for j := range window {
		window[j] = shiftedLeft(words[j], words[j+1], start.And(width-1))
	}
	return window
}

// twoOverPiWords returns the first digits of 2/π in base 2^width, from the zero before the point on.
func twoOverPiWords(width, count int) []uint64 {
	rest, words := bigFloat(0).Quo(bigFloat(1), halfPi()), make([]uint64, count)
	for i := range words {
		words[i], _ = rest.Uint64() // dropping the fraction is the purpose
		rest.SetMantExp(rest.Sub(rest, new(big.Float).SetUint64(words[i])), width)
	}
	return words
}
