package smalllu

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// solve substitutes with the factors in shared memory, one column of b after
// another. The solution may be b. Here a lane's rows are positions.
func (w *warpKernel) solve(b, solution tile.View, count builder.Value, present builder.Pred) {
	k, own, n := w.k, w.shared.ofMatrix(w.index), w.rows
	k.Comment("Solve for each right-hand side.")
	k.For(0, count, 1, func(col builder.Value) {
		inside := kernels.Unroll(w.depth, func(r int) builder.Pred { return present.And(w.row(r).Lt(n)) })
		origins := w.column(func(r int) builder.Value { return own.order.When(inside[r]).Load(w.row(r)) })
		x := w.variables(func(r int) builder.Value { return b.At(origins[r], col).When(inside[r]).Load(0) })
		without := func(j, solved builder.Value) []builder.Value {
			return w.subtract(kernels.Get(x), solved, w.column(func(r int) builder.Value { return own.row(origins[r]).Load(j) }))
		}
		k.For(0, n.Sub(1), 1, func(j builder.Value) {
			rest := without(j, w.broadcast(kernels.Get(x), j))
			kernels.Set(x, w.column(func(r int) builder.Value { return w.row(r).Gt(j).Select(rest[r], x[r]) }))
		})
		divide := w.divider(own, origins, x)
		k.For(n.Sub(1), -1, -1, func(j builder.Value) {
			solved := divide(j)
			rest := without(j, solved)
			kernels.Set(x, w.column(func(r int) builder.Value { return w.row(r).Lt(j).Select(rest[r], w.row(r).Eq(j).Select(solved, x[r])) }))
		})
		k.SyncWarp() // others have read what this lane overwrites
		for r, v := range x {
			solution.At(w.row(r), col).When(inside[r]).Store(0, v)
		}
	})
}

// divider returns the function that gives every lane element j of x over pivot j. origins are the rows in shared memory
// of the lane's positions. A complex division is long, so it is left for where a product with the reciprocal fails.
func (w *warpKernel) divider(own staging, origins []builder.Value, x []builder.Var) func(j builder.Value) builder.Value {
	exactly := func(j builder.Value) builder.Value {
		return w.broadcast(kernels.Get(x), j).Div(own.row(own.order.Load(j)).Load(j))
	}
	if !w.t.IsComplex() {
		return exactly
	}
	reciprocals := w.column(func(r int) builder.Value {
		pivot := own.row(origins[r]).When(w.holds(r)).Load(w.row(r))
		return ieee.IsExtreme(w.t, ieee.TopWord(pivot.Abs1())).Select(math.NaN(), ieee.Recip(pivot))
	})
	return func(j builder.Value) builder.Value {
		quotient := w.k.Var(w.t, w.broadcast(w.column(func(r int) builder.Value { return reciprocals[r].Mul(x[r]) }), j))
		fails := ieee.IsFinite(quotient.Get()).Not()
		w.k.If(w.k.Any(fails), func() { quotient.Set(fails.Select(exactly(j), quotient)) })
		return quotient.Get()
	}
}
