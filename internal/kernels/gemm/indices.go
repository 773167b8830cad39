package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// divMod divides S32s that are not negative.
func divMod(a, b builder.Value) (quotient, remainder builder.Value) {
	quotient, remainder = kernels.DivMod(a.Bitcast(ptx.U32), b.Bitcast(ptx.U32))
	return quotient.Bitcast(ptx.S32), remainder.Bitcast(ptx.S32)
}

// ceilDiv returns how many pieces of the given size cover a positive S32.
func ceilDiv(n builder.Value, size int) builder.Value {
	return n.Sub(1).Bitcast(ptx.U32).Div(size).Add(1).Bitcast(ptx.S32)
}
