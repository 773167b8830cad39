package fused

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/cholesky"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// choleskyLayout returns the largest square grid that a group has the lanes for, and that a matrix of order n can use.
func (p *Plan) choleskyLayout(n int) layout {
	side := min(1<<(kernels.CeilLog2(p.lanes)/2), kernels.CeilPow2(n))
	return onGrid(n, n, side, side)
}

// Cholesky returns the L for which a = L·Lᴴ, from a's lower triangle.
func (g *Graph) Cholesky(a View) View {
	n, result := a.Rows, g.newValue(a.Rows, a.Rows)
	need := func(p *Plan) int {
		blocks := p.choleskyLayout(n).rows.count()
		return blocks*(blocks+1)/2 + blocks
	}
	g.add(&node{name: "a Cholesky factorization", args: []View{a}, results: []*value{result}, canFail: true, elements: need, write: func(w *writer) {
		k, l := w.k, w.bind(w.choleskyLayout(n))
		// What fills up the last blocks comes after the last pivot, and so changes nothing before it.
		t, element := cholesky.Triangle{Grid: cholesky.NewGrid(k, w.class, l.rows.lanes), First: k.Const(ptx.S32, 0)}, w.reader(a, l)
		t.Blocks = kernels.Unroll(l.rows.count(), func(i int) []builder.Var {
			return kernels.Unroll(i+1, func(j int) builder.Var { return k.Var(w.Type, element(i, j)) })
		})
		positive := t.Factor()
		w.fail(positive.Lt(n), failure.NotPositive, positive)
		w.keep(result, l, tabulate(l, func(i, j int) builder.Value {
			if j > i {
				return k.Const(w.Type, 0)
			}
			return l.rows.index(k, i).Ge(l.cols.index(k, j)).Select(t.Blocks[i][j], 0)
		}))
	}})
	return result.whole()
}

// SolvePositive returns the X for which A·X = b, where the Hermitian A has a's lower triangle.
func (g *Graph) SolvePositive(a, b View) View {
	l := g.Cholesky(a)
	return g.substitute(kernels.Upper, roots, l.T().Conj(), g.substitute(kernels.Lower, roots, l, b))
}
