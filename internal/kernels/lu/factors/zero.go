package factors

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// FirstZero finds the first zero of a diagonal.
type FirstZero struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (FirstZero) Name() string { return "first-zero" }

// Write implements [kernels.Variant].
func (v FirstZero) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Finds the first zero in each member's vector.", grid)
	g := declareGroup(k, class)
	diagonal := g.vector("diagonal", v.DType, "the vectors")
	info := g.result("info", ptx.S32, "receives 1 + the index of the first zero, or 0 if there is none")

	first := k.Var(ptx.S32, g.n)
	g.each(func(i builder.Value) { first.Set(diagonal(i).Load(0).Eq(0).Select(i.Min(first), first)) })
	info.Store(0, kernels.Info(g.Min(first.Get()), g.n))
}
