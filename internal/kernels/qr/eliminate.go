package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// step is the elimination of a panel's column j, the pivot column. That is the first column of the threads whose firstCol is owner.
type step struct {
	*panel
	turn, j, owner builder.Value
	head           []builder.Value // the rows of the matrix that are the thread's first headRows
}

// eliminate reflects the panel so that column j is zero below the diagonal, and keeps the reflector
// there. The threads that have that column set tau.
func (p *panel) eliminate(turn, j builder.Value, tau builder.Var) {
	s := step{p, turn, j, j.And(p.across.Sub(1)), kernels.Unroll(headRows, func(r int) builder.Value { return p.row(r).Add(p.top) })}
	below := s.pivotColumn(p.held)
	sums, pivotRow := s.sumProducts(below)
	if s.variant.isCramped() {
		below = s.pivotColumn(s.held)
		s.clearHead(below)
	}

	h := NewReflector(s.fromOwner(pivotRow[0]), s.fromOwner(sums[0].Real()))
	col := eachCol(func(c int) builder.Value { return p.col(turn.Add(c).And(threadCols - 1)) })
	products, rate := eachCol(func(c int) builder.Value { return h.product(pivotRow[c], sums[c]) }), h.rate()
	s.update(below, h, eachCol(func(c int) builder.Value { return col[c].Gt(j).Select(products[c].Mul(rate), 0) }))

	tau.Set(p.firstCol.Eq(s.owner).Select(h.Tau, tau))
	p.k.If(p.records.And(p.blocked), func() {
		for c, product := range products {
			p.couplingAt(col[c], j).When(col[c].Lt(j)).Store(0, h.Identity.Select(0, product.Conj()))
		}
	})
}

// fromOwner returns v as the thread has it that holds the pivot column in the same rows.
func (s step) fromOwner(v builder.Value) builder.Value {
	return tile.Lanes(s.k, s.class, s.across).Broadcast(v, s.owner)
}

// pivotColumn returns the pivot column in the thread's rows of x.
func (s step) pivotColumn(x tile.Registers) tile.Registers { return columnOf(x, 0).Map(s.fromOwner) }

// clearHead clears the pivot column down to the diagonal.
func (s step) clearHead(column tile.Registers) {
	for r, row := range s.head {
		element := column.Vars()[r][0]
		element.Set(row.Gt(s.j).Select(element, 0))
	}
}

// sumProducts clears the pivot column down to the diagonal. It returns the products of the rest with the thread's columns, and their elements in row j.
func (s step) sumProducts(below tile.Registers) (sums, pivotRow quad) {
	s.clearHead(below)
	partial := kernels.Vars(s.k, dots(below, s.held, 1))
	s.streamed(s.turn, func(x tile.Registers, _ window, _ builder.Value) {
		accumulate(partial, tile.Add, dots(s.pivotColumn(x), x, 1))
	})
	pivotRow = rowOf(s.held, 0)
	for r, row := range s.head {
		own := rowOf(s.held, r)
		pivotRow = eachCol(func(c int) builder.Value { return row.Eq(s.j).Select(own[c], pivotRow[c]) })
	}
	return s.total(kernels.Get(partial), tile.Add, &broadcast{pivotRow, s.j.And(s.down.Sub(1))})
}

// update adds u·factorsᵀ to the panel, for u = (gap, below), which reflects the later columns.
// The same product turns the pivot column into v: below the diagonal it starts from zero, and its factor is 1/gap.
func (s step) update(u tile.Registers, h Reflector, factors quad) {
	owns := s.firstCol.Eq(s.owner)
	factors[0] = owns.Select(h.OverGap, factors[0])
	addProduct := func(x, u tile.Registers, head []builder.Value) {
		for r, row := range x.Vars() {
			cleared := owns
			if r < len(head) {
				cleared = owns.And(head[r].Gt(s.j))
			}
			row[0].Set(cleared.Select(0, row[0]))
		}
		x.MulAdd(u, s.asRow(factors))
	}
	vector, column := u.T().Vars()[0], s.held.T().Vars()[0]
	for r, row := range s.head {
		vector[r].Set(row.Eq(s.j).Select(h.Gap, vector[r]))
	}
	addProduct(s.held, u, s.head)
	for r, row := range s.head {
		column[r].Set(owns.And(row.Eq(s.j)).Select(h.Beta, column[r]))
	}
	s.streamed(s.turn, func(x tile.Registers, w window, _ builder.Value) {
		addProduct(x, s.pivotColumn(x), nil)
		w.store(x)
	})
}
