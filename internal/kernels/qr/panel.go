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

// Write implements [kernels.Variant].
func (v Panel) Write(k *builder.Kernel, class ptx.Class) {
	height := map[Scope]string{
		Warp:   fmt.Sprintf("m is at most %d * groups.", v.Rows),
		Block:  fmt.Sprintf("m is at most %d * groups, and min(m, n) at most 4 * groups.", v.Rows),
		Grid:   fmt.Sprintf("m is at most %d * groups * blocks.", v.Rows),
		Stream: fmt.Sprintf("m is more than %d * groups * (blocks - 1).", v.Rows),
	}
	k.Doc("Factors each member of a batch as Q R in place, in LAPACK's storage.\nn is at most 4 * lanes, and 64. "+height[v.Scope], v.Scope.grid("batch"))
	p := declarePanel(k, class, v)

	k.Comment("Load, and scale each column by a power of two, which changes R alone.")
	unscale := p.loadScaled()

	k.Comment("Eliminate. Each turn takes the threads' first columns, and then moves those to the back.")
	k.For(0, threadCols, 1, func(turn builder.Value) {
		first := turn.Mul(p.lanes)
		tau := k.Var(v.DType, 0)
		k.For(first, first.Add(p.lanes).Min(p.steps), 1, func(j builder.Value) { p.eliminate(turn, j, tau) })
		p.storeTau(p.col(turn), tau.Get())
		x := p.held.get()
		p.held.set(x.with(func(r, c int, _ builder.Value) builder.Value { return x[r][(c+1)%threadCols] }))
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
// diagonal times every column, with row j riding along. That has all that the
// reflection needs, so every thread works it out for itself and updates its own
// elements. For the columns before j the same sum gives the products of reflectors.
type panel struct {
	*team
	variant  Panel
	exchange *exchange // nil in one block

	m, n, steps builder.Value
	top         builder.Value // the first row of the block's tile
	a, v        tile.View
	tau         tile.View
	coupling    builder.Ptr
	records     builder.Pred // the one group that stores what all have computed
	blocked     builder.Pred
	held        registers
}

// headRows is how many of a thread's rows can lie on or above the diagonal.
const headRows = threadCols

func declarePanel(k *builder.Kernel, class ptx.Class, v Panel) *panel {
	p := &panel{team: declareTeam(k, class, v.Scope), variant: v, top: k.Const(ptx.S32, 0)}
	batch := k.Param("batch", ptx.S64, "number of members")
	p.m, p.n = k.Param("m", ptx.S32, "rows of each, at least 1"), k.Param("n", ptx.S32, "columns of each, at least 1")
	p.a = tile.DeclareView(k, "a", v.DType, "the matrix; receives R, and the reflectors below it")
	p.tau = tile.DeclareView(k, "tau", v.DType, "receives the reflectors' min(m, n) factors")
	p.blocked = k.Param("blocked", ptx.S32, "0 leaves v and coupling alone; else m is at least n").Ne(0)
	p.v = tile.DeclareView(k, "v", v.DType, "receives the reflectors in full, m x n, with zeros for those whose tau is 0")
	p.coupling = k.Ptr("coupling", v.DType, "receives the upper triangle U for which Q = I - V inverse(U) transpose(V),", "column-major, in (4 * lanes)^2 elements a member")
	p.steps = p.m.Min(p.n)
	p.prepareSums(v.DType)

	member := p.index
	if v.Cooperative() {
		k.RequireThreads(maxThreads)
		blocks := k.Param("blocks", ptx.S32, "blocks for each member")
		mail := mailbox.Declare(k, v.DType, "batch * (1 + (4 * lanes + 1) * (blocks + 1)) * 4 * lanes elements")
		block := k.BlockID(builder.X).Rem(blocks)
		member = k.BlockID(builder.X).Div(blocks).Convert(ptx.S64)
		p.exchange, p.top = newExchange(p.team, mail, member, block, blocks), block.Mul(p.groups).Mul(v.Rows)
	}
	p.m = member.Lt(batch).Select(p.m, 0) // spare teams stay for the shuffles
	p.a, p.v, p.tau = p.a.Member(member), p.v.Member(member), p.tau.Member(member)
	p.coupling = p.coupling.Offset(member, p.width().Mul(p.width()))
	p.records = p.g.Eq(p.groups.Sub(1)).And(p.top.Eq(0)).And(p.m.Gt(0))
	return p
}

// total is [team.sum] over all the blocks of the team.
func (p *panel) total(values quad, op kernels.Combiner, r *rider) (sums, row quad) {
	if p.exchange != nil {
		return p.exchange.sum(values, op, r)
	}
	return p.sum(values, op, r)
}

// from returns the tile of a or v that starts at row top.
func (p *panel) from(matrix tile.View, top builder.Value, turn builder.Operand) window {
	return p.window(matrix.From(top, 0), p.m.Sub(top), p.n, turn)
}

// streamed loads each of the block's tiles that stay in memory. They lie wholly below the diagonal.
func (p *panel) streamed(turn builder.Operand, visit func(top builder.Value, w window, x threadTile)) {
	if p.scope != Stream {
		return
	}
	height, e := p.groups.Mul(p.variant.Rows), p.exchange
	tiles := p.m.Sub(1).Shr(height.TrailingZeros()).Add(1)
	p.k.For(e.block.Add(e.blocks), tiles, e.blocks, func(i builder.Value) {
		top := i.Mul(height)
		w := p.from(p.a, top, turn)
		visit(top, w, w.load(p.variant.Rows))
	})
}

// loadScaled fills the registers, and returns the factors that undo the scaling.
func (p *panel) loadScaled() (unscale quad) {
	peaks := func(x threadTile) quad {
		return eachCol(func(c int) builder.Value {
			return kernels.Fold(kernels.Unroll(len(x), func(r int) builder.Value { return x[r][c].Abs() }), tile.Max)
		})
	}
	own := p.from(p.a, p.top, 0).load(p.variant.Rows)
	largest := kernels.Vars(p.k, peaks(own))
	p.streamed(0, func(_ builder.Value, _ window, x threadTile) { accumulate(largest, tile.Max, peaks(x)) })
	overall, _ := p.total(kernels.Get(largest), tile.Max, nil)

	scale, unscale := make(quad, threadCols), make(quad, threadCols)
	for c := range scale {
		scale[c], unscale[c] = scaling(p.k, overall[c])
	}
	scaled := func(_, c int, element builder.Value) builder.Value { return element.Mul(scale[c]) }
	p.held = hold(p.k, own.with(scaled))
	p.streamed(0, func(_ builder.Value, w window, x threadTile) { w.store(x.with(scaled)) })
	return unscale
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

func (p *panel) store(unscale quad) {
	own := p.held.get()
	depth := func(r, c int) builder.Value { return p.row(r).Add(p.top).Sub(p.col(c)) } // below the diagonal
	p.from(p.a, p.top, 0).store(own.with(func(r, c int, element builder.Value) builder.Value {
		if r < headRows {
			return depth(r, c).Le(0).Select(element.Mul(unscale[c]), element)
		}
		return element
	}))
	p.k.If(p.blocked, func() {
		p.from(p.v, p.top, 0).each(len(own), func(r, c int, element builder.Ptr) {
			if r < headRows {
				element.When(depth(r, c).Ne(0)).Store(0, depth(r, c).Lt(0).Select(0, own[r][c]))
			} else {
				element.Store(0, own[r][c])
			}
		})
		p.streamed(0, func(top builder.Value, _ window, x threadTile) { p.from(p.v, top, 0).store(x) })
	})
}
