package jacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Plain sweeps over a matrix in global memory with one block, a warp to a pair of columns.
type Plain struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Plain) Name() string { return "svd-plain" }

// Write implements [kernels.Variant].
func (v Plain) Write(k *builder.Kernel, _ ptx.Target) {
	const warps = 32
	k.Doc("Rotates the columns of x until their first rows are orthogonal.", "batch x 1 x 1 blocks")
	k.RequireThreads(warps * builder.WarpSize)
	rows, cols := declareShape(k)
	height, sweeps := k.Param("height", ptx.S32, "rows of x"), declareSweeps(k)
	tolerance, member := k.Param("tolerance", v.DType, "the largest cosine between orthogonal columns"), k.BlockID(builder.X)
	x := kernels.DeclareView(k, "x", v.DType, "W above V, with contiguous columns").Member(member)
	floor := k.Ptr("floors", v.DType, "the squared norm up to which each member's columns are dead").Load(member)
	pending := k.Ptr("pending", ptx.S32, "1 for each member to work on, and 0 once it has converged").At(member)
	k.ReturnIf(pending.Load(0).Eq(0))

	g, end := newGroup(k, builder.WarpSize), k.Var(ptx.S32, cols)
	k.For(0, sweeps.Mul(cols), 1, func(step builder.Value) {
		rotated := k.Var(ptx.S32, 0)
		k.For(k.Warp(), cols.Sub(step.And(1)).Shr(1), warps, func(pair builder.Value) {
			i, j := step.Shr(1).Add(cols).Sub(pair).Rem(cols), step.Add(1).Shr(1).Add(pair).Add(1).Rem(cols)
			left, right, dot := x.At(0, i.Min(j)), x.At(0, i.Max(j)), k.Var(v.DType, 0)
			g.each(rows, func(r builder.Value) { dot.Set(left.Load(r).MulAdd(right.Load(r), dot)) })
			gram := Gram{g.squaredNorm(left, rows), g.squaredNorm(right, rows), g.sum(dot.Get())}
			k.ContinueIf(gram.Oblique(floor, tolerance).Not())
			rotation, swap := gram.Rotation(), gram.YY.Ge(gram.XX)
			g.each(height, func(r builder.Value) {
				p, q := rotation.Apply(left.Load(r), right.Load(r))
				left.Store(r, swap.Select(q, p))
				right.Store(r, swap.Select(p, q))
			})
			rotated.Set(1)
		})
		end.Set(k.BarrierCount(rotated.Get().Ne(0)).Ne(0).Select(step.Add(cols).Add(1), end))
		k.If(step.Add(1).Ge(end), func() {
			pending.When(k.ThreadID().Eq(0)).Store(0, 0)
			k.Return()
		})
	})
}
