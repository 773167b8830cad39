package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// stored is a run of reflectors in LAPACK's storage, and how to conjugate what is loaded from there.
// The conjugates of v and tau give that of Q, and conjugating tau once more gives Hᴴ for H.
type stored struct {
	a, tau         tile.View
	conjV, conjTau kernels.Conjugation
}

func (r stored) member(i builder.Value) stored {
	r.a, r.tau = r.a.Member(i), r.tau.Member(i)
	return r
}

// declareStored declares the reflectors of a product with Qᴴ where transposed is 1, and with Q where it is 0.
func declareStored(k *builder.Kernel, t ptx.Type, transposed builder.Operand) stored {
	r := stored{
		a:   tile.DeclareView(k, "a", t, "has the reflectors below its diagonal, in LAPACK's storage"),
		tau: tile.DeclareView(k, "tau", t, "the reflectors' factors"),
	}
	if t.IsComplex() {
		conj := k.Param("conj", ptx.S32, "1 to put the conjugate of Q in its place, else 0")
		r.conjV, r.conjTau = kernels.ConjugationIf(k, conj.Bitcast(ptx.U32)), kernels.ConjugationIf(k, conj.Xor(transposed).Bitcast(ptx.U32))
	}
	return r
}

// declareProduct declares the last arguments of a kernel that multiplies by Q.
func declareProduct(k *builder.Kernel, t ptx.Type) (count builder.Value, transposed builder.Pred, q stored, c tile.View) {
	count = k.Param("count", ptx.S32, "number of reflectors, from 1 to m")
	flag := k.Param("transposed", ptx.S32, "0 multiplies by Q, and 1 by its "+adjoint(t))
	transposed, q = flag.Ne(0), declareStored(k, t, flag)
	return count, transposed, q, tile.DeclareView(k, "c", t, "the matrix to multiply, in place")
}

// adjoint is what a kernel's header calls Qᴴ.
func adjoint(t ptx.Type) string {
	if t.IsComplex() {
		return "conjugate transpose"
	}
	return "transpose"
}
