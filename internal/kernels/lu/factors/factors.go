// Package factors generates the kernels that read one number off each member's
// triangular factors: a determinant, the first zero pivot, a condition estimate.
//
// Each takes a vector for each member, and gives it to a group of up to 32
// neighbouring lanes. The factorization that came before dwarfs their work. A kernel that
// has the factors on chip takes the same steps itself, through [Outcome].
//
// A determinant is a float64 mantissa and an integer exponent until it is stored, so no partial product overflows or
// underflows, and the logarithm is taken once.
package factors

import (
	"math/bits"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	threads = 128
	perLane = 8 // elements, up to which a lane needs no partner
	grid    = "ceil(batch * 2^team_bits / 128) x 1 x 1 blocks"
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		all = append(all, Det{t}, SlogDet{t}, FirstZero{t}, Guard{t}, Review{t}, Rescaled{t})
		for _, next := range probes {
			all = append(all, Estimate{t, next})
		}
	}
	for _, t := range kernels.Numbers {
		all = append(all, DefiniteEstimate{t}, DefiniteLogDet{t})
	}
	return all
}

// Plan plans a launch of one of the family's kernels, for vectors of n elements.
func Plan[V kernels.Variant](v V, batch, n int) kernels.Plan {
	return kernels.NewPlan(v, "batch", batch, "n", n, "team_bits", min(bits.Len(uint(n/perLane)), kernels.WarpBits))
}

// Group is the lanes that share a member's vector.
type Group struct {
	tile.Group
	k         *builder.Kernel
	class     ptx.Class
	member    builder.Value
	length, n builder.Value // of the vector; n is 0 in a group that is not active
	leads     builder.Pred  // the lane writes the member's results
}

// Vector returns the pointer to any element of a member's vector.
type Vector = func(i builder.Operand) builder.Ptr

// NewGroup returns the group of that many lanes, a power of two, that the thread is in. Those
// that are not active have no member: they stay for the shuffles, with nothing to read.
func NewGroup(k *builder.Kernel, class ptx.Class, lanes builder.Operand, member, n builder.Value, active builder.Pred) Group {
	group := tile.Lanes(k, class, lanes)
	return Group{group, k, class, member, n, active.Select(n, 0), active.And(group.Rank().Eq(0))}
}

// declareGroup declares the arguments that every kernel starts with.
func declareGroup(k *builder.Kernel, class ptx.Class) Group {
	k.RequireThreads(threads)
	batch, n := k.Param("batch", ptx.S64, "number of members"), k.Param("n", ptx.S32, "elements of each member's vector")
	groupBits := k.Param("team_bits", ptx.S32, "log2 of the lanes that share a member, at most 5")
	member := k.GlobalID64().Shr(groupBits)
	return NewGroup(k, class, k.Const(ptx.S32, 1).Shl(groupBits), member, n, member.Lt(batch))
}

// narrowed returns the part of g that [Plan] would give its vector, so that a product rounds as it does there.
func (g Group) narrowed() Group {
	groupBits := kernels.IndexBits(kernels.Over(g.length, perLane).Add(1))
	g.Group = tile.Lanes(g.k, g.class, g.k.Const(ptx.S32, 1).Shl(groupBits).Min(g.Size()))
	return g
}

// vector declares a view, and returns the pointer to any element of the member's first column.
func (g Group) vector(name string, elem ptx.Type, doc string) Vector {
	v := tile.DeclareView(g.k, name, elem, doc).Member(g.member)
	return func(i builder.Operand) builder.Ptr { return v.At(i, 0) }
}

// result declares a view with a number for each member, which only the leading lane accesses.
func (g Group) result(name string, elem ptx.Type, doc string) builder.Ptr {
	return g.vector(name, elem, doc)(0).When(g.leads)
}

// each visits the lane's share of the vector.
func (g Group) each(visit func(i builder.Value)) { g.k.For(g.Rank(), g.n, g.Size(), visit) }

// reduce gives every lane the combination of initial and of term(i) over the vector.
func (g Group) reduce(elem ptx.Type, initial builder.Operand, combine func(a, b builder.Value) builder.Value, term func(i builder.Value) builder.Value) builder.Value {
	v := g.k.Var(elem, initial)
	g.each(func(i builder.Value) { v.Set(combine(term(i), v.Get())) })
	return g.Reduce(v.Get(), combine)
}
