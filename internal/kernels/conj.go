package kernels

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Conj returns the conjugate of each value.
func Conj(values []builder.Value) []builder.Value {
	return Unroll(len(values), func(i int) builder.Value { return values[i].Conj() })
}

// Conjugation conjugates or not, as a launch says, at the cost of one integer
// instruction. It keeps a NaN's payload. The zero Conjugation does nothing.
type Conjugation struct {
	k    *builder.Kernel
	sign builder.Value // the top bit of a U32
}

// ConjugationIf returns the conjugation for a U32 flag, which is 1 to conjugate and else 0.
func ConjugationIf(k *builder.Kernel, flag builder.Value) Conjugation {
	return Conjugation{k, flag.Shl(31)}
}

// DeclareConjugation declares the argument conj for the named operand, if t is complex.
func DeclareConjugation(k *builder.Kernel, t ptx.Type, operand string) Conjugation {
	if !t.IsComplex() {
		return Conjugation{}
	}
	return ConjugationIf(k, k.Param("conj", ptx.U32, "1 to conjugate "+operand+", else 0"))
}

// Apply returns v or its conjugate.
func (c Conjugation) Apply(v builder.Value) builder.Value {
	t := v.Type().Real()
	switch {
	case c.k == nil:
		return v
	case t.IsDouble():
		low, high := v.Imag().Split()
		return c.k.Complex(v.Real(), c.k.Join(t, low, high.Xor(c.sign)))
	}
	return c.k.Complex(v.Real(), v.Imag().Bitcast(ptx.U32).Xor(c.sign).Bitcast(t))
}
