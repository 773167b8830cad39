package krylov

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// partialRows is how many rows of the small matrix hold partial sums. Rounds take them in turn,
// and a block that writes a row has passed a barrier which all reached after they last read it.
const partialRows = 2

// grid is the blocks that share a right-hand side. In a pass, each has a run of the rows, and a row falls to the same thread every time.
type grid struct {
	k             *builder.Kernel
	class         ptx.Class
	t             ptx.Type
	block         tile.Group
	blocks, index builder.Value
	from, to      builder.Value // the block's rows
	barrier       mailbox.Barrier
	small         tile.View
	round         builder.Var
}

func declareGrid(k *builder.Kernel, class ptx.Class, t ptx.Type) grid {
	g := grid{k: k, class: class, t: t, block: tile.Block(k, class, threads), blocks: k.GridSize(builder.X), index: k.BlockID(builder.X), round: k.Var(ptx.S32, 0)}
	n, system := k.Param("n", ptx.S32, "order of A"), k.BlockID(builder.Y)
	each := n.Sub(1).Div(g.blocks).Add(builder.WarpSize).And(-builder.WarpSize)
	g.from = g.index.Mul(each).Min(n)
	g.to = g.from.Add(each.Min(n.Sub(g.from)))
	g.small = tile.DeclareView(k, "small", t, "scratch for each system, with contiguous, aligned rows").Member(system)
	mail := mailbox.Declare(k, ptx.S32, fmt.Sprintf("systems * %d bytes", mailbox.BarrierBytes))
	g.barrier = mailbox.NewBarrier(k, mail.Offset(system, mailbox.BarrierBytes/ptx.S32.Size()), g.blocks)
	return g
}

// sync is the barrier of all the blocks.
func (g grid) sync() {
	g.barrier.Arrive()
	g.barrier.Wait()
}

// combine gives all threads the same reduction of each of their real values, which are not negative unless they are added. It is a barrier too.
func (g grid) combine(op kernels.Combiner, values ...builder.Value) []builder.Value {
	k, t := g.k, g.t.Real()
	each := func(a, b []builder.Value) []builder.Value {
		return kernels.Unroll(len(a), func(i int) builder.Value { return op(a[i], b[i]) })
	}
	partials := g.small.At(g.round.Get(), 0).As(t)
	g.round.Set(g.round.Get().Xor(1))
	for i, partial := range g.block.ReduceMany(values, each) {
		partials.At(g.index.Mul(sumCount)).When(k.ThreadID().Eq(0)).Store(i, partial)
	}
	g.sync()
	own := kernels.Filled(k, t, len(values), 0)
	k.For(k.ThreadID(), g.blocks, threads, func(block builder.Value) {
		kernels.Set(own, each(kernels.Get(own), kernels.LoadRun(partials.At(block.Mul(sumCount)), len(values))))
	})
	return g.block.ReduceMany(kernels.Get(own), each)
}

// vector is a column in global memory.
type vector struct {
	first  builder.Ptr
	stride builder.Operand
}

func (v vector) at(i builder.Value) builder.Ptr { return v.first.Offset(i, v.stride) }
func (v vector) given() builder.Pred            { return v.first.Address().Ne(0) }

// when returns the vector that reads as zeros unless the condition holds.
func (v vector) when(condition builder.Pred) vector { return vector{v.first.When(condition), v.stride} }

// row is a row that a thread works on, unless exists is false. Its loads then give 0, and its stores do nothing.
type row struct {
	index  builder.Value
	exists builder.Pred
}

func (r row) load(v vector) builder.Value       { return v.at(r.index).When(r.exists).Load(0) }
func (r row) store(v vector, x builder.Operand) { v.at(r.index).When(r.exists).Store(0, x) }

// add adds the row's terms to the first of some sums.
func (r row) add(sums []builder.Var, terms ...builder.Value) {
	for i, term := range terms {
		sums[i].Set(r.exists.Select(term.Add(sums[i]), sums[i]))
	}
}

// rows visits the thread's rows, a few at a time so that their loads overlap.
func (g grid) rows(visit func(rows []row)) {
	together := 2
	if g.t == ptx.C128 {
		together = 1
	}
	g.k.For(g.from.Add(g.k.ThreadID()), g.to, together*threads, func(first builder.Value) {
		visit(kernels.Unroll(together, func(i int) row { return row{first.Add(i * threads), first.Add(i * threads).Lt(g.to)} }))
	})
}

// pass visits the thread's rows. in has the row's element of each input, in their order.
func (g grid) pass(visit func(at row, in []builder.Value), inputs ...vector) {
	g.rows(func(rows []row) {
		loaded := kernels.Unroll(len(rows), func(i int) []builder.Value {
			return kernels.Unroll(len(inputs), func(j int) builder.Value { return rows[i].load(inputs[j]) })
		})
		for i, at := range rows {
			visit(at, loaded[i])
		}
	})
}

// sums is a pass that returns the totals of so many real terms of each row.
func (g grid) sums(count int, terms func(at row, in []builder.Value) []builder.Value, inputs ...vector) []builder.Value {
	own := kernels.Filled(g.k, g.t.Real(), count, 0)
	g.pass(func(at row, in []builder.Value) { at.add(own, terms(at, in)...) }, inputs...)
	return g.combine(tile.Add, kernels.Get(own)...)
}

// realDot returns the real part of conj(x)·y.
func realDot(x, y builder.Value) builder.Value { return kernels.DotInChains(x.Parts(), y.Parts(), 1) }
