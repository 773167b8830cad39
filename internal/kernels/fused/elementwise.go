package fused

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Func computes an element from those at its place in the operands. The result may be real where they are complex.
type Func func(k *builder.Kernel, x []builder.Value) builder.Value

// Map returns the rows×cols matrix of f. The operands have that shape.
func (g *Graph) Map(rows, cols int, f Func, operands ...View) View {
	return g.generate(rows, cols, operands, func(w *writer, _ layout, _, _ int, x []builder.Value) builder.Value { return f(w.k, x) })
}

// Identity returns the identity of order n.
func (g *Graph) Identity(n int) View {
	return g.generate(n, n, nil, func(w *writer, l layout, i, j int, _ []builder.Value) builder.Value {
		return l.rows.clamped(w.k, i).Eq(l.cols.clamped(w.k, j)).Select(w.k.Const(w.Type, 1), 0)
	})
}

func (g *Graph) generate(rows, cols int, operands []View, element func(w *writer, l layout, i, j int, x []builder.Value) builder.Value) View {
	result := g.newValue(rows, cols)
	g.add(&node{name: "an elementwise function", aligned: operands, results: []*value{result}, standard: true, elements: share(result.whole()), write: func(w *writer) {
		l := w.layoutOf(result.whole())
		readers := kernels.Unroll(len(operands), func(o int) func(i, j int) builder.Value { return w.reader(operands[o], l) })
		w.keep(result, l, tabulate(l, func(i, j int) builder.Value {
			return element(w, l, i, j, kernels.Unroll(len(readers), func(o int) builder.Value { return readers[o](i, j) }))
		}))
	}})
	return result.whole()
}

// SumRows returns the column of the sums of a's rows.
func (g *Graph) SumRows(a View) View {
	if a.Cols == 0 {
		return g.constant(a.Rows, 1, 0)
	}
	result := g.newValue(a.Rows, 1)
	g.add(&node{name: "a sum", aligned: []View{a}, results: []*value{result}, elements: share(a.Slice(0, a.Rows, 0, min(a.Cols, 8))), write: func(w *writer) {
		l := w.layoutOf(a)
		element, row := w.reader(a, l), tile.Lanes(w.k, w.class, l.cols.lanes)
		sums := l
		sums.cols.size = 1
		w.keep(result, sums, tabulate(sums, func(i, _ int) builder.Value {
			return row.Sum(kernels.Sum(kernels.Unroll(l.cols.count(), func(j int) builder.Value { return l.cols.orZero(w.k, j, element(i, j)) })...))
		}))
	}})
	return result.whole()
}

func (g *Graph) constant(rows, cols, c int) View {
	return g.Map(rows, cols, func(k *builder.Kernel, _ []builder.Value) builder.Value { return k.Const(g.Type, c) })
}

// Beside returns the matrix that has a's columns and then b's.
func (g *Graph) Beside(a, b View) View {
	result := g.newValue(a.Rows, a.Cols+b.Cols)
	g.add(&node{name: "a concatenation", aligned: []View{a, b}, results: []*value{result}, elements: share(a, b), write: func(w *writer) {
		left, right := w.layoutOf(a), w.layoutOf(b)
		w.keepParts(result, part{left, w.load(a, left), position{}}, part{right, w.load(b, right), position{0, a.Cols}})
	}})
	return result.whole()
}
