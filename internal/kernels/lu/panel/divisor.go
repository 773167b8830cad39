package panel

import (
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx/builder"
)

// divisor divides by a real pivot's magnitude with two products. The first is exact,
// and lifts a subnormal pivot to where its reciprocal does not overflow.
// A zero pivot has only zeros below it, which stay as they are.
type divisor struct{ lift, reciprocal builder.Value }

func newDivisor(k *builder.Kernel, magnitude builder.Value) divisor {
	t := magnitude.Type()
	lift := magnitude.Lt(t.SmallestNormal()).Select(k.Const(t, 1/t.Epsilon()), 1)
	return divisor{lift, magnitude.Eq(0).Select(1, magnitude.Mul(lift)).Recip()}
}

// multiplier returns element / pivot.
func (d divisor) multiplier(element, pivot builder.Value) builder.Value {
	return element.Mul(d.lift).Mul(d.reciprocal.CopySign(pivot))
}

// divideBy returns the function that divides by a real or complex pivot of that magnitude.
func divideBy(k *builder.Kernel, magnitude, pivot builder.Value) func(element builder.Value) builder.Value {
	if pivot.Type().IsComplex() {
		return ieee.DivisorOf(k, magnitude, pivot).Divide
	}
	by := newDivisor(k, magnitude)
	return func(element builder.Value) builder.Value { return by.multiplier(element, pivot) }
}
