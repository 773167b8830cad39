package kronmul

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Multiply is a pass that multiplies by factors of up to Order rows and columns.
type Multiply struct {
	DType ptx.Type
	Order int
}

// Name implements [kernels.Variant].
func (Multiply) Name() string { return "kron-multiply" }

// Write implements [kernels.Variant].
func (v Multiply) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Each column of dst = (a0 x a1 x ...) times that of src, where x is the Kronecker product.", grid)
	p := declarePass(k, class, v.DType, tilingFor(class, v.DType, v.Order), v.Order)
	p.tabulateRows(p.src, func(f factor) builder.Value { return f.cols }, nil)
	p.run(func(builder.Value) {}, func(w fibers) {
		sums, zero := w.zeros(), k.Const(ptx.S32, 0)
		if step := stepCols(v.Order); step == v.Order {
			w.addStep(sums, zero, zero)
		} else {
			k.For(0, w.cols, step, func(left builder.Value) {
				p.prefetch()
				w.addStep(sums, zero, left)
			})
		}
		k.SyncWarp() // all lanes have read what is overwritten
		w.store(sums, zero)
	})
}
