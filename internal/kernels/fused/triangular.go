package fused

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/ieee"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// diagonal is what a triangle has on its diagonal.
type diagonal int

const (
	anyNumbers diagonal = iota
	ones                // which are not read
	roots               // real square roots, whose reciprocals are normal numbers
)

// SolveTriangular returns the X for which A·X = b, where A is a triangle of a.
func (g *Graph) SolveTriangular(uplo kernels.Uplo, diag kernels.Diag, a, b View) View {
	kind, lower := anyNumbers, a
	if diag == kernels.Unit {
		kind = ones
	}
	if uplo == kernels.Upper {
		lower = a.T()
	}
	g.checkLower(lower, kind)
	return g.substitute(uplo, kind, a, b)
}

// checkLower reports a lower triangle that is not finite, or has a zero on its diagonal.
func (g *Graph) checkLower(a View, kind diagonal) {
	if a.Rows == 0 {
		return
	}
	g.add(&node{name: "the check of a triangle", args: []View{a}, canFail: true, elements: share(a.Diag()), write: func(w *writer) {
		k, l, gap := w.k, w.layoutOf(a), 0 // gap is the least distance below the diagonal that is read
		if kind == ones {
			gap = 1
		}
		element := w.reader(a, l)
		w.failUnlessFinite(tabulate(l, func(i, j int) builder.Value {
			if (i+1)*l.rows.lanes <= j*l.cols.lanes+gap { // in no lane does it lie in the triangle
				return k.Const(w.Type, 0)
			}
			return l.rows.clamped(k, i).Sub(gap).Ge(l.cols.clamped(k, j)).Select(element(i, j), 0)
		}), failure.NotFinite)
		if kind == ones {
			return
		}
		l = w.layoutOf(a.Diag())
		pivots := w.load(a.Diag(), l)
		zeros := kernels.Unroll(len(pivots), func(i int) builder.Value { return pivots[i][0].Eq(0).Select(l.rows.clamped(k, i), a.Rows) })
		first := w.group.Min(kernels.Fold(zeros, tile.Min))
		w.fail(first.Lt(a.Rows), failure.Singular, first)
	}})
}

// substitute is SolveTriangular without the check.
func (g *Graph) substitute(uplo kernels.Uplo, kind diagonal, a, b View) View {
	result := g.newValue(b.Rows, b.Cols)
	need := share(b, b.Slice(0, b.Rows, 0, 1), b.Slice(0, 1, 0, b.Cols))
	g.add(&node{name: "a substitution", args: []View{a}, aligned: []View{b}, results: []*value{result}, standard: true, elements: need, write: func(w *writer) {
		l := w.layoutOf(b)
		element, pivots := w.reader(b, l), w.reader(a.Diag(), layout{l.rows, whole(1)})
		column := w.group.Interleaved(l.cols.lanes)
		s := kernels.Substitution{
			Kernel: w.k, Side: l.rows.lanes, Row: l.rows.index(w.k, 0), Backward: uplo == kernels.Upper,
			X:       tabulate(l, func(i, j int) builder.Var { return w.k.Var(w.Type, element(i, j)) }),
			FromRow: func(v, row builder.Value) builder.Value { return column.Broadcast(v, row) },
		}
		for _, block := range s.Blocks() {
			divide := func(x builder.Value) builder.Value { return x }
			if kind != ones {
				divide = w.divider(pivots(block, 0), kind)
			}
			s.Solve(block, 0, min(s.Side, b.Rows-block*s.Side), divide, func(step builder.Value) func(i int) builder.Value {
				left := block * s.Side
				coefficient := w.reader(a.Slice(0, a.Rows, left, left+1), layout{l.rows, spread{size: 1, lanes: 1, first: step}})
				return func(i int) builder.Value { return coefficient(i, 0) }
			})
		}
		w.keep(result, l, valuesOf(s.X))
	}})
	return result.whole()
}

func (w *writer) divider(pivot builder.Value, kind diagonal) func(builder.Value) builder.Value {
	if kind == anyNumbers {
		return ieee.NewDivisor(w.k, pivot).Divide
	}
	reciprocal := ieee.Recip(pivot.Real())
	return func(x builder.Value) builder.Value { return reciprocal.Mul(x) }
}
