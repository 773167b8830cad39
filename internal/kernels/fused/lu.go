package fused

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// luLayout gives each lane whole rows.
func (p *Plan) luLayout(n int) layout { return onGrid(n, n, p.lanes, 1) }

func luElements(n int) func(*Plan) int {
	return func(p *Plan) int { return p.luLayout(n).count() + 4*p.luLayout(n).rows.count() }
}

// Det returns the determinant, as a 1×1 matrix.
func (g *Graph) Det(a View) View {
	if a.Rows == 0 {
		return g.constant(1, 1, 1)
	}
	result := g.newValue(1, 1)
	g.add(&node{name: "a determinant", args: []View{a}, results: []*value{result}, elements: luElements(a.Rows), write: func(w *writer) {
		f := smalllu.FactorRegisters(w.k, w.class, w.lanes, w.load(a, w.bind(w.luLayout(a.Rows))))
		w.keep(result, layout{whole(1), whole(1)}, elements{{f.Det()}})
	}})
	return result.whole()
}

// Solve returns the X for which a·X = b.
func (g *Graph) Solve(a, b View) View {
	factors, positions := g.factorLU(a)
	return g.solveLU(factors, positions, b)
}

// Inv returns the inverse.
func (g *Graph) Inv(a View) View {
	factors, positions := g.factorLU(a)
	inverse := g.solveLU(factors, positions, g.Identity(a.Rows))
	if a.Rows > 0 {
		g.add(&node{name: "the check of an inverse", args: []View{inverse}, canFail: true, elements: share(inverse.Diag()), write: func(w *writer) {
			w.failUnlessFinite(w.load(inverse, w.layoutOf(inverse)), failure.Overflow)
		}})
	}
	return inverse
}

// factorLU returns the factors of P·A = L·U in one matrix, and the column of the rows to which P moves those of A.
func (g *Graph) factorLU(a View) (factors, positions View) {
	lu, moved := g.newValue(a.Rows, a.Rows), g.newValue(a.Rows, 1)
	lu.staged = true
	g.add(&node{name: "an LU factorization", args: []View{a}, results: []*value{lu, moved}, canFail: true, elements: luElements(a.Rows), write: func(w *writer) {
		l := w.bind(w.luLayout(a.Rows))
		rows := w.load(a, l)
		w.failUnlessFinite(rows, failure.NotFinite)
		f := smalllu.FactorRegisters(w.k, w.class, w.lanes, rows)
		w.fail(f.Info.Ne(0), failure.Singular, f.Info.Sub(1))
		w.failUnlessFinite(tabulate(l, func(i, j int) builder.Value { return l.rows.orZero(w.k, i, f.Rows[i][j]) }), failure.Overflow)
		w.scatterRows(lu, l, f.Rows, f.Positions)
		l.cols.size = 1
		w.keep(moved, l, tabulate(l, func(i, _ int) builder.Value { return f.Positions[i].Convert(w.Type.Real()) }))
	}})
	return lu.whole(), moved.whole()
}

func (g *Graph) solveLU(factors, positions, b View) View {
	permuted := g.newValue(b.Rows, b.Cols)
	permuted.staged = true
	g.add(&node{name: "a permutation", args: []View{positions}, aligned: []View{b}, results: []*value{permuted}, elements: share(b, positions), write: func(w *writer) {
		l := w.layoutOf(b)
		moved := w.load(positions, layout{l.rows, whole(1)})
		w.scatterRows(permuted, l, w.load(b, l), kernels.Unroll(len(moved), func(i int) builder.Value { return moved[i][0].Real().Convert(ptx.S32) }))
	}})
	return g.substitute(kernels.Upper, anyNumbers, factors, g.substitute(kernels.Lower, ones, factors, permuted.whole()))
}

// scatterRows is keep for a staged value, whose given rows receive the lane's.
func (w *writer) scatterRows(v *value, l layout, x elements, rows []builder.Value) {
	if v.uses == 0 {
		return
	}
	w.fill(v, func(h home) {
		places := kernels.Unroll(len(rows), func(i int) func(i, j int) builder.Ptr {
			return home{h.first.Offset(rows[i], h.rowStride), 0, h.colStride}.places(w.k, layout{whole(1), l.cols})
		})
		w.storeAt(func(i, j int) builder.Ptr { return places[i](0, j) }, l, x)
	})
}
