// Package ieee holds what generators do with floats below the level of arithmetic:
// it takes their bits apart, makes exact powers of two, and refines the hardware's rough reciprocals.
package ieee

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Special returns the biased exponent of infinities and NaN, which is all ones.
func Special(t ptx.Type) int { return 2*t.ExponentBias() + 1 }

// BitsType returns the signed integer type that has the size of t.
func BitsType(t ptx.Type) ptx.Type {
	if t.Size() == 4 {
		return ptx.S32
	}
	return ptx.S64
}

// TopWord returns the 32 most significant bits of v, as an S32. Those of a float
// have its sign and exponent, and order magnitudes roughly.
func TopWord(v builder.Value) builder.Value {
	if v.Type().Size() == 8 {
		_, v = v.Split()
	}
	return v.Bitcast(ptx.S32)
}

// TopWordOf is [TopWord] for a constant of type t.
func TopWordOf(t ptx.Type, x float64) int {
	if !t.IsDouble() {
		return int(math.Float32bits(float32(x)))
	}
	return int(math.Float64bits(x) >> 32)
}

// FromTopWord returns the float of type t that has only those bits.
func FromTopWord(k *builder.Kernel, t ptx.Type, word builder.Value) builder.Value {
	if t.Size() == 8 {
		return k.Join(t, 0, word.Bitcast(ptx.U32))
	}
	return word.Bitcast(t)
}

// Exponent returns the biased exponent of x, as an S32. A complex x goes by its larger part.
func Exponent(x builder.Value) builder.Value {
	if x.Type().IsComplex() {
		return Exponent(x.Real()).Max(Exponent(x.Imag()))
	}
	return TopWord(x).Shr(x.Type().FractionBits() % 32).And(Special(x.Type()))
}

// Pow2 returns 2ⁿ in type t, for an S32 n. It must be a normal number.
func Pow2(k *builder.Kernel, t ptx.Type, n builder.Value) builder.Value {
	return FromTopWord(k, t, n.Add(t.ExponentBias()).Shl(t.FractionBits()%32))
}

// WidePow2 is [Pow2] in F64, for an S64 n.
func WidePow2(n builder.Value) builder.Value {
	return n.Add(ptx.F64.ExponentBias()).Shl(ptx.F64.FractionBits()).Bitcast(ptx.F64)
}

// IsNormal returns whether x is finite, and neither zero nor subnormal. A complex x goes by |re| + |im|.
func IsNormal(x builder.Value) builder.Pred {
	return x.Abs1().Ge(x.Type().SmallestNormal()).And(x.Abs1().Lt(math.Inf(1)))
}

// LeastSafe returns the least magnitude whose rounding errors are still normal numbers.
func LeastSafe(t ptx.Type) float64 { return t.SmallestNormal() / t.Epsilon() }

// RoughMaxAbs returns the greatest magnitude among values, or among their parts if they
// are complex, cut to its top word. It is not finite if any of them is not.
func RoughMaxAbs(k *builder.Kernel, values []builder.Value) builder.Value {
	var words []builder.Value
	for _, v := range values {
		for _, part := range v.Parts() {
			words = append(words, TopWord(part).And(math.MaxInt32))
		}
	}
	return FromTopWord(k, values[0].Type().Real(), kernels.Fold(words, tile.Max))
}

// LargerPart returns |x| for a real x, and for a complex one the larger magnitude of its parts,
// which unlike the modulus is finite whenever they are. It is NaN if either part is.
func LargerPart(x builder.Value) builder.Value {
	if !x.Type().IsComplex() {
		return x.Abs()
	}
	re, im := x.Real().Abs(), x.Imag().Abs()
	return re.Gt(im).Or(re.IsNaN()).Select(re, im)
}

// IsFinite returns whether no part of x is infinite or NaN.
func IsFinite(x builder.Value) builder.Pred {
	if x.Type().IsComplex() {
		return AllFinite(x.Parts())
	}
	return x.Abs().Lt(math.Inf(1))
}

// AllFinite returns whether one or more values are all finite.
func AllFinite(values []builder.Value) builder.Pred {
	all := IsFinite(values[0])
	for _, x := range values[1:] {
		all = all.And(IsFinite(x))
	}
	return all
}
