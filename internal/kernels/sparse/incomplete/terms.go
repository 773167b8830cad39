package incomplete

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// list is what is left of a row of L or a column of U: a range of ascending indices.
type list struct {
	k        *builder.Kernel
	indices  builder.Ptr
	from, to builder.Var
}

func newList(k *builder.Kernel, indices builder.Ptr, from, to builder.Value) list {
	return list{k, indices, k.Var(ptx.S32, from), k.Var(ptx.S32, to)}
}

func (l list) length() builder.Value { return l.to.Get().Sub(l.from) }

// head returns the first index, or one above all others if there is none.
func (l list) head() builder.Value {
	return l.indices.When(l.length().Gt(0)).LoadOr(l.from, math.MaxInt32)
}

func (l list) search(from, to builder.Operand, wanted builder.Value) builder.Value {
	return index.Search(l.k, from, to, func(i builder.Value) builder.Pred { return l.indices.Load(i).Ge(wanted) })
}

// endBelow drops the indices from limit on.
func (l list) endBelow(limit builder.Value) { l.to.Set(l.search(l.from, l.to, limit)) }

// skipTo drops the indices below wanted, of which the first is one. It gallops, so it costs the logarithm of their number.
func (l list) skipTo(wanted builder.Value) {
	k := l.k
	step := k.Var(ptx.S32, 1)
	k.While(func() builder.Pred {
		return l.indices.When(l.length().Gt(step)).LoadOr(l.from.Get().Add(step), math.MaxInt32).Lt(wanted)
	}, func() {
		l.from.Set(l.from.Get().Add(step))
		step.Set(step.Get().Shl(1))
	})
	l.from.Set(l.search(l.from.Get().Add(1), l.from.Get().Add(l.length().Min(step)), wanted))
}

// either returns a copy of a where first holds, and elsewhere of b.
func either(first builder.Pred, a, b list) list {
	indices := a.k.PtrVar(b.indices)
	a.k.If(first, func() { indices.Set(a.indices) })
	return newList(a.k, indices.Get(), first.Select(a.from, b.from), first.Select(a.to, b.to))
}

// findAll returns where the list, which is not empty, has each wanted index, or none. The searches
// go side by side. Indices differ by at least 1, which leaves little to search in a dense list.
func (l list) findAll(wanted []builder.Value) []builder.Value {
	k, last := l.k, l.to.Get().Sub(1)
	least, greatest := l.indices.Load(l.from), l.indices.Load(last)
	low := kernels.Unroll(len(wanted), func(i int) builder.Var {
		return k.Var(ptx.S32, last.Sub(greatest.Sub(wanted[i]).Max(0)).Max(l.from))
	})
	high := kernels.Unroll(len(wanted), func(i int) builder.Var { return k.Var(ptx.S32, wanted[i].Sub(least).Add(l.from).Min(last)) })
	isOpen := func(i int) builder.Pred { return low[i].Get().Lt(high[i]) }
	k.While(func() builder.Pred { return kernels.Fold(kernels.Unroll(len(wanted), isOpen), builder.Pred.Or) }, func() {
		for i := range wanted {
			open, middle := isOpen(i), high[i].Get().Sub(low[i]).Shr(1).Add(low[i])
			reached := l.indices.When(open).LoadOr(middle, math.MaxInt32).Ge(wanted[i])
			low[i].Set(reached.Select(low[i], middle.Add(1)))
			high[i].Set(reached.Select(middle, high[i]))
		}
	})
	return kernels.Unroll(len(wanted), func(i int) builder.Value { return l.indices.Load(low[i]).Eq(wanted[i]).Select(low[i], none) })
}

// terms are those that an entry has still to subtract: the indices below limit that are in both lists.
type terms struct {
	left, right list // the row of L, and the column of U
	limit       builder.Value
}

// bound returns a number that the terms do not exceed.
func (t terms) bound() builder.Value { return t.left.length().Min(t.right.length()).Min(t.limit) }

// seek drops indices until both lists start with the next term, and returns whether there is one.
func (t terms) seek() builder.Pred {
	k := t.left.k
	greater := k.Var(ptx.S32, 0)
	k.Loop(func() {
		a, b := t.left.head(), t.right.head()
		greater.Set(a.Max(b))
		k.BreakIf(a.Eq(b).Or(greater.Get().Ge(t.limit)))
		behind := either(a.Lt(b), t.left, t.right)
		behind.skipTo(greater.Get())
		t.left.from.Set(a.Lt(b).Select(behind.from, t.left.from))
		t.right.from.Set(a.Lt(b).Select(t.right.from, behind.from))
	})
	return greater.Get().Lt(t.limit)
}
