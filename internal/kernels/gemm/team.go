package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const dotLoads = 8 // terms that a thread loads before it uses any

// team is the threads that sum one element of C.
type team struct {
	kernels.Team
	result
	k                *builder.Kernel
	member, row, col builder.Value
}

func declareTeam(k *builder.Kernel, r result) team {
	t := team{Team: kernels.DeclareTeam(k), result: r, k: k}
	line, col := kernels.DivMod(t.Number, r.n.Convert(ptx.S64))
	t.member, t.row = kernels.DivMod(line, r.m.Convert(ptx.S64))
	t.col = col
	return t
}

// term is a vector in global memory.
type term struct {
	first  builder.Ptr
	stride builder.Operand
}

// update updates the team's element with the sum of a vector, or the dot product of two.
func (t team) update(length builder.Value, vectors ...term) {
	exists := t.Number.Lt(t.count())
	at := t.c.Member(t.member).At(t.row, t.col).When(exists.And(t.Rank.Eq(0)))
	old := t.old(at).Load(0)
	at.Store(0, t.updated(old, t.addUp(t.share(exists.Select(length, 0), vectors))))
}

// share returns the sum of the terms that fall to the thread.
func (t team) share(length builder.Value, vectors []term) builder.Value {
	k := t.k
	sum, remaining := k.Var(t.alpha.Type(), 0), k.Var(ptx.S32, length.Sub(t.Rank))
	next, steps := make([]builder.PtrVar, len(vectors)), make([]builder.Value, len(vectors))
	for i, v := range vectors {
		next[i], steps[i] = k.PtrVar(v.first.Offset(t.Rank, v.stride)), t.Size.Convert(ptx.S64).Mul(v.stride)
	}
	add := func(count int, guarded bool) {
		terms := kernels.Unroll(count, func(j int) []builder.Value {
			return kernels.Unroll(len(vectors), func(i int) builder.Value {
				at := next[i].Get()
				next[i].Advance(steps[i])
				if guarded {
					at = at.When(remaining.Get().Gt(t.Size.Mul(j)))
				}
				return at.Load(0)
			})
		})
		for _, factors := range terms {
			if len(factors) == 1 {
				sum.Set(factors[0].Add(sum))
			} else {
				sum.Set(factors[0].MulAdd(factors[1], sum))
			}
		}
		remaining.Set(remaining.Get().Sub(t.Size.Mul(count)))
	}
	k.While(func() builder.Pred { return remaining.Get().Gt(t.Size.Mul(dotLoads - 1)) }, func() { add(dotLoads, false) })
	k.While(func() builder.Pred { return remaining.Get().Gt(0) }, func() { add(dotLoads/2, true) })
	return sum.Get()
}

// addUp returns the team's total to its first thread. At each level of the tree
// the upper half hands its sums to the lower, and takes no further part.
func (t team) addUp(share builder.Value) builder.Value {
	k := t.k
	slots, sum, half := k.Shared("sums", share.Type(), kernels.TeamBlock), k.Var(share.Type(), share), k.Var(ptx.S32, t.Size.Shr(1))
	k.While(func() builder.Pred { return half.Get().Gt(0) }, func() {
		keeps := t.Rank.Lt(half)
		slots.When(keeps.Not().And(t.Rank.Lt(half.Get().Mul(2)))).Store(k.ThreadID(), sum)
		k.Barrier()
		sum.Set(slots.When(keeps).Load(half.Get().MulAdd(t.Gap, k.ThreadID())).Add(sum))
		half.Set(half.Get().Shr(1))
	})
	return sum.Get()
}
