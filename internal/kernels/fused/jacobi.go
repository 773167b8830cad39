package fused

import (
	"github.com/ptxla/ptxla/internal/kernels/eigen/smalleig"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/ptx/builder"
)

// alone is the layout in which every lane has all of v.
func alone(v View) layout { return layout{whole(v.Rows), whole(v.Cols)} }

// SVD returns the thin decomposition of a. Every lane of a group computes all of it.
func (g *Graph) SVD(a View) (_, _, _ View) {
	inner := min(a.Rows, a.Cols)
	u, sigma, vh := g.newValue(a.Rows, inner), g.newValue(inner, 1), g.newValue(inner, a.Cols)
	need := func(*Plan) int { return (a.Rows + a.Cols + 1) * inner * 3 / 2 } // sorting holds some of it twice
	g.add(&node{name: "an SVD, which each lane holds whole", args: []View{a}, results: []*value{u, sigma, vh}, canFail: true, elements: need, write: func(w *writer) {
		d := jacobi.Decompose(w.k, w.load(a, alone(a)))
		w.judgeSweeps(d.Info, d.Sigma)
		w.keep(u, alone(u.whole()), d.U)
		w.keep(sigma, alone(sigma.whole()), transposed(elements{d.Sigma}))
		w.keep(vh, alone(vh.whole()), d.VH)
	}})
	return u.whole(), sigma.whole(), vh.whole()
}

// Eigh returns the eigenvalues and eigenvectors of the Hermitian matrix that has a's lower triangle. Every lane of a group computes them all.
func (g *Graph) Eigh(a View) (_, _ View) {
	n := a.Rows
	values, vectors := g.newValue(n, 1), g.newValue(n, n)
	need := func(*Plan) int { return 2 * n * (n + 1) }
	g.add(&node{name: "an eigendecomposition, which each lane holds whole", args: []View{a}, results: []*value{values, vectors}, canFail: true, elements: need, write: func(w *writer) {
		d := smalleig.Decompose(w.k, w.load(a, alone(a)))
		w.judgeSweeps(d.Info, d.Values)
		w.keep(values, alone(values.whole()), transposed(elements{d.Values}))
		w.keep(vectors, alone(a), d.Vectors)
	}})
	return values.whole(), vectors.whole()
}

// judgeSweeps notes what the info of a Jacobi method says, and then whether a value has overflowed.
func (w *writer) judgeSweeps(info builder.Value, values []builder.Value) {
	w.fail(info.Eq(jacobi.NotFinite), failure.NotFinite, 0)
	w.fail(info.Ne(0), failure.NoConvergence, 0)
	w.failUnlessFinite(elements{values}, failure.OutOfRange)
}
