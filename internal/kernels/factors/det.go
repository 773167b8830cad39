package factors

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Det computes determinants from LU factors.
type Det struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Det) Name() string { return "det" }

// Write implements [kernels.Variant].
func (v Det) Write(k *builder.Kernel, _ ptx.Target) {
	k.Doc("Computes each member's determinant from its LU factors.\nIt overflows or underflows only if the determinant itself does.", grid)
	t := declareTeam(k)
	d := determinant(t, v.DType)
	t.result("det", v.DType, "receives the determinants").Store(0, d.value().Convert(v.DType))
}

// LogDet computes the signs and logarithms of determinants from LU factors.
type LogDet struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (LogDet) Name() string { return "slogdet" }

// Write implements [kernels.Variant].
func (v LogDet) Write(k *builder.Kernel, _ ptx.Target) {
	k.Doc("Computes the sign of each member's determinant, and the logarithm of its\nmagnitude, from its LU factors.", grid)
	t := declareTeam(k)
	d := determinant(t, v.DType)
	sign := d.mantissa.Abs().Gt(0).Select(k.Const(ptx.F64, 1).CopySign(d.mantissa), d.mantissa)
	t.result("sign", v.DType, "receives 1, -1, 0 or NaN").Store(0, sign.Convert(v.DType))
	t.result("log_abs", v.DType, "receives the natural logarithms").Store(0, d.logAbs(k).Convert(v.DType))
}

// determinant declares the factors, and gives every lane of the team the
// product of the diagonal, negated for each swap of rows.
func determinant(t team, elem ptx.Type) scaled {
	diagonal := t.vector("diagonal", elem, "the diagonal of U")
	pivots := t.vector("piv", ptx.S32, "row i was swapped with row piv[i]")

	t.Comment("Multiply the mantissas and add the exponents.")
	mantissa, exponent := t.Var(ptx.F64, 1), t.Var(ptx.S64, 0)
	multiply := func(by scaled) {
		product := split(by.mantissa.Mul(mantissa))
		mantissa.Set(product.mantissa)
		exponent.Set(product.exponent.Add(by.exponent).Add(exponent))
	}
	t.each(func(i builder.Value) {
		u := diagonal(i).Load(0).Convert(ptx.F64)
		multiply(split(pivots(i).Load(0).Eq(i).Select(u, u.Neg())))
	})
	t.merge(func(partner func(builder.Var) builder.Value) { multiply(scaled{partner(mantissa), partner(exponent)}) })
	return scaled{mantissa.Get().Add(0), exponent.Get()} // adding 0 turns -0 into 0
}

// scaled is the number mantissa·2^exponent, an F64 and an S64. The mantissa's
// magnitude is in [1, 2), unless it is zero, infinite or NaN: then the exponent means nothing.
type scaled struct{ mantissa, exponent builder.Value }

func isOrdinary(v builder.Value) builder.Pred { return v.Abs().Gt(0).And(v.Abs().Lt(math.Inf(1))) }

func split(v builder.Value) scaled {
	const lift = 64 // makes any subnormal number normal
	fractionBits := ieee.FractionBits(ptx.F64)
	subnormal := v.Abs().Lt(kernels.SmallestNormal(ptx.F64))
	bits := subnormal.Select(v.Mul(math.Ldexp(1, lift)), v).Bitcast(ptx.S64)
	exponent := bits.Shr(fractionBits).And(ieee.Special(ptx.F64)).Sub(ieee.Bias(ptx.F64))
	mantissa := bits.Sub(exponent.Shl(fractionBits)).Bitcast(ptx.F64)
	return scaled{isOrdinary(v).Select(mantissa, v), subnormal.Select(exponent.Sub(lift), exponent)}
}

// value returns the nearest float64. It scales in two halves, so that each factor is normal and only the last rounds.
func (s scaled) value() builder.Value {
	const beyondAnyFloat = 1100
	exponent := s.exponent.Max(-beyondAnyFloat).Min(beyondAnyFloat)
	half := exponent.Shr(1)
	return s.mantissa.Mul(ieee.WidePow2(half)).Mul(ieee.WidePow2(exponent.Sub(half)))
}

// logAbs returns the logarithm of the magnitude. With the mantissa m brought
// within a factor √2 of 1, log m = 2·(z + z³/3 + z⁵/5 + ...) for z = (m-1)/(m+1).
func (s scaled) logAbs(k *builder.Kernel) builder.Value {
	const terms = 11 // z² < 0.03, so the next is below 2⁻⁵⁵
	k.Comment("Take the logarithm.")
	size := s.mantissa.Abs()
	high := size.Gt(math.Sqrt2)
	m, exponent := high.Select(size.Mul(0.5), size), high.Select(s.exponent.Add(1), s.exponent)
	z := m.Sub(1).Div(m.Add(1))
	square, series := z.Mul(z), k.Const(ptx.F64, 0)
	for i := terms - 1; i >= 0; i-- {
		series = series.MulAdd(square, 2/float64(2*i+1))
	}
	log := exponent.Convert(ptx.F64).MulAdd(math.Ln2, series.Mul(z))
	return isOrdinary(size).Select(log, size.Eq(0).Select(math.Inf(-1), size))
}
