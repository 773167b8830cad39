package csr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Product multiplies a [Tile] by a vector. Another kernel can make it a part of its own work:
//
//	a := csr.DeclareMatrix(k, t)
//	csr.Product{X: gather, Heads: loadHead, Epilogue: finish}.Of(class, a.Load(number, count, ofHeads))
//
// Each thread multiplies its entries, whatever their rows, and leaves the terms in shared
// memory. Then groups of lanes add up a row each.
type Product struct {
	// X returns some elements of the vector. It should start all its loads before it uses any.
	X func(indices []builder.Value) []builder.Value
	// Heads returns the sum that [Multiply] has left for a tile's head. It is not reached unless a row is split.
	Heads func(tile builder.Value) builder.Value
	// Epilogue takes an element of the product. For each row, owns holds in one thread, which
	// is the same on every run. Whole warps call it, but not all of them equally often.
	Epilogue func(row, sum builder.Value, owns builder.Pred)
}

// Of writes the product with t. The whole block must reach it, and a barrier must come before it is reached again.
func (p Product) Of(class ptx.Class, t Tile) {
	k := t.a.k
	r := rowSums{k: k, terms: k.Scratch(t.a.values.Elem(), capacity+capacity/builder.WarpSize), lanes: k.Const(ptx.S32, 1).Shl(t.laneBits)}
	r.group = tile.Lanes(k, class, r.lanes)
	rows := t.cursor(k.ThreadID().Shr(t.laneBits), t.rowFrom, t.rowTo)

	k.Comment("Multiply the entries. The sums of a split row's heads follow its own terms, each in a place of its thread's.")
	k.If(t.hasEntries(), func() {
		for e, factor := range p.X(t.cols) {
			r.term(k.ThreadID()).Store(e*(Threads+Threads/builder.WarpSize), t.values[e].Mul(factor))
		}
	})
	k.If(t.heads.Gt(0), func() {
		end := t.to.Sub(t.base)
		r.term(k.ThreadID().Sub(end).And(Threads-1).Add(end)).Store(0, t.sumHeads(p.Heads, k.ThreadID(), Threads))
	})
	k.Barrier()

	k.Comment("Add up the rows.")
	k.While(func() builder.Pred { return k.Any(rows.hasRow()) }, func() {
		i, from, to := rows.take(Threads) // there is another turn only if a group is one lane
		p.Epilogue(t.first.Add(i), r.sum(from, to.Add(t.isSplit(i).Select(Threads, 0))), i.Lt(t.rows).And(r.group.Rank().Eq(0)))
	})
}

// rowSums adds up ranges of a tile's terms.
type rowSums struct {
	k     *builder.Kernel
	terms builder.Ptr
	group tile.Group
	lanes builder.Value
}

// term leaves a gap after each warp of terms, or rows of 16 or 32 would all start in the same banks.
func (r rowSums) term(i builder.Value) builder.Ptr {
	return r.terms.At(i.Add(i.Shr(kernels.WarpBits)))
}

// sum returns the sum of the group's range to its first lane. The whole warp takes ranges that would hold a group up.
func (r rowSums) sum(from, to builder.Value) builder.Value {
	const longRow = 64 // terms for each lane
	k := r.k
	long := to.Sub(from).Gt(r.lanes.Mul(longRow))
	sum := k.Var(r.terms.Elem(), r.group.Sum(r.every(from.Add(r.group.Rank()), long.Select(0, to), r.lanes)))
	owners := k.Var(ptx.U32, k.Ballot(long.And(r.group.Rank().Eq(0))))
	k.While(func() builder.Pred { return owners.Get().Ne(0) }, func() {
		owner := owners.Get().TrailingZeros()
		part := r.every(from.Shuffle(owner, builder.WarpSize).Add(k.Lane()), to.Shuffle(owner, builder.WarpSize), k.Const(ptx.S32, builder.WarpSize))
		sum.Set(k.Lane().Eq(owner).Select(k.WarpSum(part), sum))
		owners.Set(owners.Get().And(owners.Get().Sub(1)))
	})
	return sum.Get()
}

// every returns the sum of terms from, from+step, ... before to.
func (r rowSums) every(from, to, step builder.Value) builder.Value {
	const unrolled = 4
	sum := r.k.Var(r.terms.Elem(), 0)
	r.k.For(from, to, step.Mul(unrolled), func(first builder.Value) {
		sum.Set(kernels.Sum(kernels.Unroll(unrolled, func(j int) builder.Value {
			i := step.MulAdd(j, first)
			return r.term(i).When(i.Lt(to)).Load(0)
		})...).Add(sum))
	})
	return sum.Get()
}
