package fused

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
)

// product is ±a·b, to which an addend may be added or from which it may be taken.
type product struct {
	a, b    View
	addend  []View // none or one
	negated bool
	minus   bool // the addend is subtracted
	result  *value
}

// Mul returns a·b.
func (g *Graph) Mul(a, b View) View {
	if a.Cols == 0 {
		return g.constant(a.Rows, b.Cols, 0)
	}
	m := &product{a: a, b: b, result: g.newValue(a.Rows, b.Cols)}
	n := m.node()
	n.product = m
	g.add(n)
	return m.result.whole()
}

// Add returns a + b, or if subtract a - b, for one shape. If one of them is the product just before, and
// nothing else reads that, the other becomes its first term. That saves the additions and the product's registers.
func (g *Graph) Add(a, b View, subtract bool) View {
	before := len(g.nodes)
	sum := g.Map(a.Rows, a.Cols, func(_ *builder.Kernel, x []builder.Value) builder.Value {
		if subtract {
			return x[0].Sub(x[1])
		}
		return x[0].Add(x[1])
	}, a, b)
	if before == 0 || before == len(g.nodes) || g.nodes[before-1].product == nil {
		return sum
	}
	m := *g.nodes[before-1].product
	switch m.result.whole() {
	case a:
		m.addend, m.minus = []View{b}, subtract
	case b:
		m.addend, m.negated = []View{a}, subtract
	default:
		return sum
	}
	m.result = sum.value
	fused := m.node()
	fused.pos, fused.loop, g.nodes[before].fused = g.Pos, g.innermost(), fused
	return sum
}

func (m *product) node() *node {
	return &node{name: "a product", args: []View{m.a, m.b}, aligned: m.addend, results: []*value{m.result}, standard: true, elements: m.elements, write: m.write}
}

// extraToHold returns how many more elements a thread holds if it keeps all of a factor until the product is done.
func (m *product) extraToHold(p *Plan, factor View) int {
	if p.inRegisters(factor.value) && factor.value.dies > m.result.born {
		return 0
	}
	return factor.Rows * factor.Cols
}

func (m *product) elements(p *Plan) int {
	l := p.standard(m.a.Rows, m.b.Cols)
	if p.lanes == 1 {
		return l.count() + min(m.extraToHold(p, m.a), m.extraToHold(p, m.b)) + m.a.Cols
	}
	return l.count() + l.rows.count() + l.cols.count()
}

func (m *product) write(w *writer) {
	l := w.layoutOf(m.result.whole())
	start := func(int, int) builder.Value { return w.k.Const(w.Type, 0) }
	if len(m.addend) > 0 {
		addend := w.reader(m.addend[0], l)
		if start = addend; m.minus {
			start = func(i, j int) builder.Value { return addend(i, j).Neg() }
		}
	}
	if w.lanes == 1 {
		w.keep(m.result, l, m.byLines(w, l, start))
	} else {
		w.keep(m.result, l, m.byOuterProducts(w, l, start))
	}
}

func (m *product) accumulate(sum builder.Operand, x, y builder.Value) builder.Value {
	if m.negated {
		return x.MulSub(y, sum)
	}
	return x.MulAdd(y, sum)
}

// byLines has a thread finish a row of the result at a time, or a column, so that it needs only a line of one factor.
func (m *product) byLines(w *writer, l layout, start func(i, j int) builder.Value) elements {
	depth := whole(m.a.Cols)
	a, b := w.reader(m.a, layout{l.rows, depth}), w.reader(m.b, layout{depth, l.cols})
	dot := func(i, j int) builder.Value {
		sum := start(i, j)
		for d := range depth.size {
			sum = m.accumulate(sum, a(i, d), b(d, j))
		}
		return sum
	}
	if m.extraToHold(w.Plan, m.b) <= m.extraToHold(w.Plan, m.a) {
		return tabulate(l, dot)
	}
	return transposed(tabulate(layout{l.cols, l.rows}, func(j, i int) builder.Value { return dot(i, j) }))
}

// byOuterProducts has each lane of a group load its share of a column of a and of a row of b, and add their product.
func (m *product) byOuterProducts(w *writer, l layout, start func(i, j int) builder.Value) elements {
	const mostUnrolled, mostDeep = 256, 16 // real multiply-adds, and terms of each sum
	sums := tabulate(l, func(i, j int) builder.Var { return w.k.Var(w.Type, start(i, j)) })
	atOnce := min(mostDeep, max(1, mostUnrolled/(l.count()*w.Type.Parts()*w.Type.Parts())))
	w.unrolled(m.a.Cols, atOnce, func(first builder.Value, terms int) {
		depth := spread{size: terms, lanes: 1, first: first}
		a, b := w.reader(m.a, layout{l.rows, depth}), w.reader(m.b, layout{depth, l.cols})
		for d := range terms {
			for i, row := range sums {
				for j, sum := range row {
					sum.Set(m.accumulate(sum, a(i, d), b(d, j)))
				}
			}
		}
	})
	return valuesOf(sums)
}

func valuesOf(vars [][]builder.Var) elements {
	return kernels.Unroll(len(vars), func(i int) []builder.Value { return kernels.Get(vars[i]) })
}

func transposed(x elements) elements {
	return tabulate(layout{whole(len(x[0])), whole(len(x))}, func(j, i int) builder.Value { return x[i][j] })
}
