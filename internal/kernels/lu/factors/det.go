package factors

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Det computes determinants from LU factors.
type Det struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Det) Name() string { return "det" }

// Write implements [kernels.Variant].
func (v Det) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Computes each member's determinant from its LU factors.\nIt overflows or underflows only if the determinant itself does.", grid)
	g := declareGroup(k, class)
	diagonal, pivots := g.declareFactors(v.DType)
	d := g.determinant(v.DType, diagonal, pivots)
	g.result("det", v.DType, "receives the determinants").Store(0, d.value().Convert(v.DType))
}

// SlogDet computes the signs and logarithms of determinants from LU factors.
type SlogDet struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (SlogDet) Name() string { return "slogdet" }

// Write implements [kernels.Variant].
func (v SlogDet) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Computes the sign of each member's determinant, and the logarithm of its\nmagnitude, from its LU factors.", grid)
	g := declareGroup(k, class)
	diagonal, pivots := g.declareFactors(v.DType)
	d := g.determinant(v.DType, diagonal, pivots)
	g.result("sign", v.DType, signDoc(v.DType)).Store(0, d.sign(k).Convert(v.DType))
	g.result("log_abs", v.DType.Real(), "receives the natural logarithms").Store(0, d.logAbs(k).Convert(v.DType.Real()))
}

func signDoc(t ptx.Type) string {
	if t.IsComplex() {
		return "receives a number of modulus 1, 0 or NaN"
	}
	return "receives 1, -1, 0 or NaN"
}

// Product multiplies from one to a few hundred real or complex terms that one thread has. No partial product overflows or underflows.
func Product(terms []builder.Value) builder.Value {
	t := terms[0].Type()
	parts := kernels.Unroll(len(terms), func(i int) scaled { return split(terms[i].Convert(t.Double())) })
	total := kernels.Fold(parts, func(a, b scaled) scaled { return scaled{a.mantissa.Mul(b.mantissa), a.exponent.Add(b.exponent)} })
	rest := split(total.mantissa)
	return scaled{withoutNegativeZero(rest.mantissa), rest.exponent.Add(total.exponent)}.value().Convert(t)
}

func (g Group) declareFactors(elem ptx.Type) (diagonal, pivots Vector) {
	return g.vector("diagonal", elem, "the diagonal of U"), g.vector("piv", ptx.S32, "row i was swapped with row piv[i]")
}

// determinant gives every lane of the group the product of the diagonal, negated for each swap of rows.
func (g Group) determinant(elem ptx.Type, diagonal, pivots Vector) scaled {
	return g.product(elem.Double(), func(i builder.Value) builder.Value {
		u := diagonal(i).Load(0).Convert(elem.Double())
		return pivots(i).Load(0).Eq(i).Select(u, u.Neg())
	})
}

// product gives every lane of the group the product of a term of type wide, F64 or C128, for each element of the vector.
func (g Group) product(wide ptx.Type, term func(i builder.Value) builder.Value) scaled {
	g.k.Comment("Multiply the mantissas and add the exponents.")
	own := []builder.Var{g.k.Var(wide, 1), g.k.Var(ptx.S64, 0)}
	times := func(a, b []builder.Value) []builder.Value { // each a mantissa and an exponent
		product := split(b[0].Mul(a[0]))
		return []builder.Value{product.mantissa, product.exponent.Add(b[1]).Add(a[1])}
	}
	g.each(func(i builder.Value) {
		factor := split(term(i))
		kernels.Set(own, times(kernels.Get(own), []builder.Value{factor.mantissa, factor.exponent}))
	})
	total := g.ReduceMany(kernels.Get(own), times)
	return scaled{withoutNegativeZero(total[0]), total[1]}
}
