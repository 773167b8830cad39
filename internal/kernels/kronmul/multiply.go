package kronmul

import (
	"github.com/ptxla/ptxla/internal/kernels"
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
	tiling := tilingFor(class, v.DType, v.Order)
	if tiling.Stagger.Of(v.DType) > 0 {
		stagger(k)
	}
	p := declarePass(k, class, v.DType, tiling, v.Order)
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

// stagger delays the blocks by different times. Four neighbours stay together, since their tiles may share lines of the cache.
func stagger(k *builder.Kernel) {
	const together, groups, nap = 4, 4, 100
	cycles := k.Param("stagger", ptx.S32, "cycles from the start of one group of blocks to that of the next")
	start := k.Clock().Add(kernels.Over(k.BlockID(builder.X), together).And(groups - 1).Mul(cycles).Convert(ptx.S64))
	k.While(func() builder.Pred { return k.Clock().Lt(start) }, func() { k.Sleep(nap) })
}
