package gemm

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const dotLoads = 8 // terms that a thread loads before it uses any

// Dots takes each element of C as a dot product straight from global memory.
// It serves where tiles would reuse next to nothing: vectors, and a few tiny matrices.
type Dots struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Dots) Name() string { return "gemm-dots" }

// Write implements [kernels.Variant].
func (v Dots) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc(summary, "ceil(batch * m * n * 2^team_bits / 256) x max(1, ceil(k / max(1, part_k))) x 1 blocks")
	t := declareTeam(declareSplitK(k, v.DType))
	a, b := t.a.Member(t.member).From(t.row, 0), t.b.Member(t.member).From(0, t.col)
	t.update(t.depth, vector{a.First, a.ColStride}, vector{b.First, b.RowStride})
}

// Sum adds up the partial products of split-K.
type Sum struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Sum) Name() string { return "gemm-sum" }

// Write implements [kernels.Variant].
func (v Sum) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("C = alpha (the sum of the partial products) + beta C.\nC is not read if beta is 0.", sumGrid)
	sumParts(declareResult(k, v.DType))
}

// TriangleSum is [Sum] for one triangle of C.
type TriangleSum struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (TriangleSum) Name() string { return "gemm-triangle-sum" }

// Write implements [kernels.Variant].
func (v TriangleSum) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("C = alpha (the sum of the partial products) + beta C, in one triangle.\nC is not read if beta is 0.", sumGrid)
	o := declareResult(k, v.DType)
	o.declareTriangleOfC()
	sumParts(o)
}

const sumGrid = "ceil(batch * m * n * 2^team_bits / 256) x 1 x 1 blocks"

func sumParts(o operands) {
	parts, partial := o.k.Param("parts", ptx.S32, "number of partial products"), o.k.Ptr("partial", o.alpha.Type(), "parts x batch x m x n, packed")
	t := declareTeam(o)
	t.update(parts, vector{partial.At(t.Number), o.count()})
}

// team is the threads that sum one element of C.
type team struct {
	kernels.Team
	operands
	member, row, col builder.Value
}

func declareTeam(o operands) team {
	t := team{Team: kernels.DeclareTeam(o.k), operands: o}
	line, col := kernels.DivMod(t.Number, o.n.Convert(ptx.S64))
	t.member, t.row = kernels.DivMod(line, o.m.Convert(ptx.S64))
	t.col = col
	return t
}

// vector is a sequence of terms or factors in global memory.
type vector struct {
	first  builder.Ptr
	stride builder.Operand
}

// update updates the team's element with the sum of a vector, or the dot product of two.
func (t team) update(length builder.Value, vectors ...vector) {
	exists := t.Number.Lt(t.count())
	if t.ofC.declared {
		exists = exists.And(t.ofC.has(t.col.Sub(t.row).Convert(ptx.S32)))
	}
	at := t.c.Member(t.member).At(t.row, t.col).When(exists.And(t.Rank.Eq(0)))
	old := t.old(at).Load(0)
	at.Store(0, t.updatedAt(t.row, t.col, old, t.addUp(t.share(exists.Select(length, 0), vectors))))
}

// share returns the sum of the terms that fall to the thread.
func (t team) share(length builder.Value, vectors []vector) builder.Value {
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
				sum.Set(factors[0].MulAdd(t.conjRight.Apply(factors[1]), sum))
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
