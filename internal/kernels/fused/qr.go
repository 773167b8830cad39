package fused

import (
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/ptx/builder"
)

// QR returns the thin factors of a.
func (g *Graph) QR(a View) (_, _ View) {
	inner := min(a.Rows, a.Cols)
	q, r := g.newValue(a.Rows, inner), g.newValue(inner, a.Cols)
	byColumns := func(p *Plan, v View) layout { return onGrid(v.Rows, v.Cols, 1, p.lanes) }
	need := func(p *Plan) int {
		count := byColumns(p, a).count() + a.Rows + 3*byColumns(p, a).cols.count()
		if q.uses > 0 {
			count += byColumns(p, q.whole()).count()
		}
		return count
	}
	g.add(&node{name: "a QR factorization", args: []View{a}, results: []*value{q, r}, canFail: true, elements: need, write: func(w *writer) {
		l := w.bind(byColumns(w.Plan, a))
		element := w.reader(a, l)
		x := tabulate(l, func(i, j int) builder.Value { return l.cols.orZero(w.k, j, element(i, j)) })
		w.failUnlessFinite(x, failure.NotFinite)
		f := qr.FactorInRegisters(w.k, w.group, w.lanes, a.Cols, transposed(x), nil)
		upper := transposed(f.R())[:inner]
		w.failUnlessFinite(upper, failure.OutOfRange)
		w.keep(r, w.bind(byColumns(w.Plan, r.whole())), upper)
		if q.uses > 0 {
			w.keep(q, w.bind(byColumns(w.Plan, q.whole())), transposed(f.Q(inner)))
		}
	}})
	return q.whole(), r.whole()
}
