package factors

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Det computes determinants from LU factors.
type Det struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Det) Name() string { return "det" }

// Write implements [kernels.Variant].
func (v Det) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Computes each member's determinant from its LU factors.\nIt overflows or underflows only if the determinant itself does.", grid)
	t := declareTeam(k)
	d := determinant(t, v.DType)
	t.result("det", v.DType, "receives the determinants").Store(0, d.value().Convert(v.DType))
}

// SlogDet computes the signs and logarithms of determinants from LU factors.
type SlogDet struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (SlogDet) Name() string { return "slogdet" }

// Write implements [kernels.Variant].
func (v SlogDet) Write(k *builder.Kernel, _ ptx.Class) {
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

	t.k.Comment("Multiply the mantissas and add the exponents.")
	mantissa, exponent := t.k.Var(ptx.F64, 1), t.k.Var(ptx.S64, 0)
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
