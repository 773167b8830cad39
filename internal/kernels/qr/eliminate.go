package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// pivotColumn is the column that a step eliminates, as a thread sees it.
type pivotColumn struct {
	turn, j builder.Value
	owner   builder.Value   // the lane that has it, as the first of its quad
	rows    []builder.Value // which of the matrix's are the thread's first headRows
	below   []builder.Value // its elements in the thread's rows, with zeros down to the diagonal
}

// eliminate reflects the panel so that column j is zero below the diagonal, and keeps the reflector
// there. The threads that have that column set tau.
func (p *panel) eliminate(turn, j builder.Value, tau builder.Var) {
	pivot := pivotColumn{turn: turn, j: j, owner: j.And(p.lanes.Sub(1))}
	own := p.held.get()
	dots, pivotRow := p.sumProducts(&pivot, own)

	h := newReflector(p.across(pivotRow[0], pivot.owner), p.across(dots[0], pivot.owner))
	col := eachCol(func(c int) builder.Value { return p.col(turn.Add(c).And(threadCols - 1)) })
	products := eachCol(func(c int) builder.Value { return dots[c].MulAdd(h.overGap, pivotRow[c]) }) // vᵀ·column
	factors := eachCol(func(c int) builder.Value { return col[c].Gt(j).Select(products[c].Mul(h.overBeta), 0) })
	owns := p.q.Eq(pivot.owner)
	p.reflect(pivot, owns, own, h, factors)

	tau.Set(owns.Select(h.tau, tau))
	p.k.If(p.records.And(p.blocked), func() {
		for c, product := range products {
			p.couplingAt(col[c], j).When(col[c].Lt(j)).Store(0, h.identity.Select(0, product))
		}
	})
}

// column returns the pivot's column in the thread's rows of x.
func (p *panel) column(pivot pivotColumn, x threadTile) []builder.Value {
	return kernels.Unroll(len(x), func(r int) builder.Value { return p.across(x[r][0], pivot.owner) })
}

// sumProducts fills in the pivot's rows and elements. It returns the products of
// its part below the diagonal with the thread's columns, and their elements in row j.
func (p *panel) sumProducts(pivot *pivotColumn, own threadTile) (dots, pivotRow quad) {
	pivot.rows = kernels.Unroll(headRows, func(r int) builder.Value { return p.row(r).Add(p.top) })
	pivot.below, pivotRow = p.column(*pivot, own), own[0]
	for r, row := range pivot.rows {
		pivot.below[r] = row.Gt(pivot.j).Select(pivot.below[r], 0)
		pivotRow = eachCol(func(c int) builder.Value { return row.Eq(pivot.j).Select(own[r][c], pivotRow[c]) })
	}
	partial := kernels.Vars(p.k, own.dots(pivot.below))
	p.streamed(pivot.turn, func(_ builder.Value, _ window, x threadTile) {
		accumulate(partial, tile.Add, x.dots(p.column(*pivot, x)))
	})
	return p.total(kernels.Get(partial), tile.Add, &rider{pivotRow, pivot.j.And(p.groups.Sub(1))})
}

// reflect adds (gap, below)·factorsᵀ to the panel, which reflects the later columns.
// Column j, in the threads that own it, starts from zero and becomes v.
func (p *panel) reflect(pivot pivotColumn, owns builder.Pred, own threadTile, h reflector, factors quad) {
	factors[0] = owns.Select(h.overGap, factors[0])
	update := func(x threadTile, head int, u []builder.Value) threadTile {
		for r := range x {
			replaced := owns
			if r < head {
				replaced = owns.And(pivot.rows[r].Gt(pivot.j))
			}
			x[r][0] = replaced.Select(0, x[r][0])
		}
		return x.plusOuter(u, factors)
	}
	for r, row := range pivot.rows {
		pivot.below[r] = row.Eq(pivot.j).Select(h.gap, pivot.below[r])
	}
	own = update(own, headRows, pivot.below)
	for r, row := range pivot.rows {
		own[r][0] = owns.And(row.Eq(pivot.j)).Select(h.beta, own[r][0])
	}
	p.held.set(own)
	p.streamed(pivot.turn, func(_ builder.Value, w window, x threadTile) { w.store(update(x, 0, p.column(pivot, x))) })
}
