package qr

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Panel factors matrices of at most [MaxWidth] columns, a team for each. A thread holds Rows rows.
type Panel struct {
	DType ptx.Type
	Scope Scope
	Rows  int
}

// Name implements [kernels.Variant].
func (Panel) Name() string { return "geqrf-panel" }

// Cooperative reports whether the kernel's blocks wait for each other. It then takes their number and a mailbox.
func (v Panel) Cooperative() bool { return v.Scope == Grid || v.Scope == Stream }

// isCramped reports whether the registers have no room for the pivot column while the blocks exchange their sums.
func (v Panel) isCramped() bool {
	return v.DType == ptx.C128 && v.Scope == Grid && v.Rows == tallRows(v.DType)
}

// Write implements [kernels.Variant].
func (v Panel) Write(k *builder.Kernel, class ptx.Class) {
	height := map[Scope]string{
		Warp:   fmt.Sprintf("m is at most %d * down.", v.Rows),
		Block:  fmt.Sprintf("m is at most %d * down, and min(m, n) at most 4 * down.", v.Rows),
		Grid:   fmt.Sprintf("m is at most %d * down * blocks.", v.Rows),
		Stream: fmt.Sprintf("m is more than %d * down * (blocks - 1).", v.Rows),
	}
	k.Doc("Factors each member of a batch as Q R in place, in LAPACK's storage.\nn is at most 4 * across, and 64. "+height[v.Scope], v.Scope.grid("batch"))
	p := declarePanel(k, class, v)

	k.Comment("Load, and scale each column by a power of two, which changes R alone.")
	unscale := p.loadScaled()

	k.Comment("Eliminate. Each turn takes the threads' first columns, and then moves those to the back.")
	k.For(0, threadCols, 1, func(turn builder.Value) {
		first, tau := turn.Mul(p.across), k.Var(v.DType, 0)
		k.For(first, first.Add(p.across).Min(p.steps), 1, func(j builder.Value) { p.eliminate(turn, j, tau) })
		p.storeTau(p.col(turn), tau.Get())
		for _, row := range p.held.Vars() {
			kernels.Set(row, append(kernels.Get(row[1:]), row[0].Get()))
		}
	})

	k.Comment("Store R and the reflectors.")
	p.store(unscale)
	if p.exchange != nil {
		p.exchange.close()
	}
}

// panel is one member as a thread of its team sees it.
//
// Column j costs one sum down the columns: of the part of column j below the
// diagonal times every column, with a broadcast of row j. That has all that the
// reflection needs, so every thread works it out for itself and updates its own
// elements. For the columns before j the same sum gives the products of reflectors, which are the coupling of a block reflector.
type panel struct {
	*team
	variant  Panel
	exchange *exchange // nil in one block

	steps     builder.Value // min(m, n)
	top       builder.Value // the first row of the block's tile
	a, v, tau tile.View
	coupling  builder.Ptr
	records   builder.Pred // the one row of threads that stores what all have computed
	blocked   builder.Pred
	held      tile.Registers
}

func declarePanel(k *builder.Kernel, class ptx.Class, v Panel) *panel {
	p := &panel{team: declareTeam(k, class, v.Scope), variant: v, top: k.Const(ptx.S32, 0)}
	batch := k.Param("batch", ptx.S64, "number of members")
	m, n := k.Param("m", ptx.S32, "rows of each, at least 1"), k.Param("n", ptx.S32, "columns of each, at least 1")
	p.a = tile.DeclareView(k, "a", v.DType, "the matrix; receives R, and the reflectors below it")
	p.tau = tile.DeclareView(k, "tau", v.DType, "receives the reflectors' min(m, n) factors")
	p.blocked = k.Param("blocked", ptx.S32, "0 leaves v and coupling alone; else m is at least n").Ne(0)
	p.v = tile.DeclareView(k, "v", v.DType, "receives the reflectors in full, m x n, with zeros for those whose tau is 0")
	p.coupling = k.Ptr("coupling", v.DType, "receives the upper triangle U for which Q = I - V inverse(U) "+adjoint(v.DType)+"(V),", "column-major, in (4 * across)^2 elements a member")
	p.steps = m.Min(n)
	p.prepareSums(v.DType)

	member := p.index
	if v.Cooperative() {
		k.RequireThreads(maxThreads)
		blocks := k.Param("blocks", ptx.S32, "blocks for each member")
		mail := mailbox.Declare(k, v.DType, "batch * (1 + (4 * across + 1) * (blocks + 1)) * 4 * across elements")
		block := k.BlockID(builder.X).Rem(blocks)
		member = k.BlockID(builder.X).Div(blocks).Convert(ptx.S64)
		p.exchange, p.top = newExchange(p.team, mail, member, block, blocks), block.Mul(p.down).Mul(v.Rows)
	}
	m = member.Lt(batch).Select(m, 0) // spare teams stay for the shuffles
	p.a.Rows, p.a.Cols, p.v.Rows, p.v.Cols = m, n, m, n
	p.a, p.v, p.tau = p.a.Member(member), p.v.Member(member), p.tau.Member(member)
	p.coupling = p.coupling.Offset(member, p.width().Mul(p.width()))
	p.records = p.firstRow.Eq(p.down.Sub(1)).And(p.top.Eq(0)).And(m.Gt(0))
	return p
}

// total is [team.sum] over all the blocks of the team.
func (p *panel) total(values quad, op kernels.Combiner, b *broadcast) (sums, row quad) {
	if p.exchange != nil {
		return p.exchange.sum(values, op, b)
	}
	return p.sum(values, op, b)
}

// streamed loads each of the block's tiles that stay in memory, and visits it with its place and its first row. They lie wholly below the diagonal.
func (p *panel) streamed(turn builder.Operand, visit func(x tile.Registers, w window, top builder.Value)) {
	if p.scope != Stream {
		return
	}
	rows := p.variant.Rows
	if p.variant.DType == ptx.C128 { // the registers have no room for a second whole tile
		rows /= 2
	}
	height, e := p.down.Mul(rows), p.exchange
	tiles := p.k.Const(ptx.S32, p.a.Rows).Sub(1).Shr(height.TrailingZeros()).Add(1)
	p.k.For(e.block.Add(e.blocks.Mul(p.variant.Rows/rows)), tiles, e.blocks, func(i builder.Value) {
		top := i.Mul(height)
		w := p.window(p.a.From(top, 0), turn)
		visit(w.load(rows), w, top)
	})
}

// loadScaled fills the registers, and returns the factors that undo the scaling.
func (p *panel) loadScaled() (unscale quad) {
	peaks := func(x tile.Registers) quad { return rowOf(x.Map(absOfParts).ReduceCols(maxOfParts), 0) }
	x := p.window(p.a.From(p.top, 0), 0).load(p.variant.Rows)
	largest := kernels.Vars(p.k, peaks(x))
	p.streamed(0, func(x tile.Registers, _ window, _ builder.Value) { accumulate(largest, maxOfParts, peaks(x)) })
	overall, _ := p.total(kernels.Get(largest), maxOfParts, nil)

	scales, unscale := make(quad, threadCols), make(quad, threadCols)
	for c := range scales {
		scales[c], unscale[c] = Scaling(p.k, kernels.Fold(overall[c].Parts(), tile.Max))
	}
	scaled := func(x tile.Registers) tile.Registers {
		return x.Zip(p.asRow(scales), func(element, scale builder.Value) builder.Value { return element.Mul(scale) })
	}
	p.held = scaled(x)
	p.streamed(0, func(x tile.Registers, w window, _ builder.Value) { w.store(scaled(x)) })
	return unscale
}

// absOfParts and maxOfParts keep the parts of complex values apart, so that the search for the largest takes the way of the sums.
func absOfParts(x builder.Value) builder.Value {
	return builder.FromParts(kernels.Unroll(x.Type().Parts(), func(i int) builder.Value { return x.Parts()[i].Abs() })...)
}

func maxOfParts(a, b builder.Value) builder.Value {
	return builder.FromParts(pairwise(tile.Max)(a.Parts(), b.Parts())...)
}

func (p *panel) couplingAt(row, col builder.Value) builder.Ptr {
	return p.coupling.At(col.MulAdd(p.width(), row).Bitcast(ptx.U32))
}

// storeTau stores reflector j's tau, and the diagonals of v and the coupling, which follow from it.
func (p *panel) storeTau(j, tau builder.Value) {
	p.k.If(p.records.And(j.Lt(p.steps)), func() {
		p.tau.At(j, 0).Store(0, tau)
		p.k.If(p.blocked, func() {
			p.v.At(j, j).Store(0, tau.Eq(0).Select(tau, 1))
			p.couplingAt(j, j).Store(0, couplingDiagonal(tau))
		})
	})
}

// store writes the panel to a, with R unscaled, and if asked the reflectors to v, with zeros in place of R.
func (p *panel) store(unscale quad) {
	depth := func(r, c int) builder.Value { return p.row(r).Add(p.top).Sub(p.col(c)) }    // below the diagonal
	columns, unscaled := p.window(p.a.From(p.top, 0), 0), p.held.Convert(p.variant.DType) // a copy
	for r, row := range unscaled.Vars()[:headRows] {
		for c, x := range row {
			x.Set(depth(r, c).Le(0).Select(x.Get().Mul(unscale[c]), x))
		}
	}
	columns.store(unscaled)
	p.k.If(p.blocked, func() {
		p.window(p.v.From(p.top, 0), 0).each(p.held, func(r, c int, x builder.Var, place builder.Ptr) {
			if r < headRows {
				x.Set(depth(r, c).Lt(0).Select(0, x))
				place = place.When(depth(r, c).Ne(0))
			}
			place.Store(0, x)
		})
		p.streamed(0, func(x tile.Registers, _ window, top builder.Value) { p.window(p.v.From(top, 0), 0).store(x) })
	})
}
