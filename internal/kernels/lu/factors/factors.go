// Package factors generates the kernels that read one number off each member's
// triangular factors: a determinant, the first zero pivot, a condition estimate.
//
// Each takes a vector for each member, and gives it to a team of up to 32
// neighbouring lanes. The factorization that came before dwarfs their work.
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
	grid    = "ceil(batch * 2^team_bits / 128) x 1 x 1 blocks"
)

// Variants lists the family.
func Variants(ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Floats {
		all = append(all, Det{t}, SlogDet{t}, FirstZero{t})
		for _, next := range []Probe{Even, Signs, Peak, Alternating} {
			all = append(all, Estimate{t, next})
		}
	}
	return all
}

// Geometry returns the grid and the argument team_bits, for vectors of n elements.
func Geometry(batch, n int) (blocks, teamBits int) {
	teamBits = min(bits.Len(uint(n/8)), kernels.WarpBits)
	return kernels.CeilDiv(batch, threads>>teamBits), teamBits
}

// team is the lanes that share a member's vector.
type team struct {
	tile.Group
	k         *builder.Kernel
	member, n builder.Value
	leads     builder.Pred // the lane writes the member's results
}

// declareTeam declares the arguments that every kernel starts with.
func declareTeam(k *builder.Kernel, class ptx.Class) team {
	k.RequireThreads(threads)
	batch, n := k.Param("batch", ptx.S64, "number of members"), k.Param("n", ptx.S32, "elements of each member's vector")
	teamBits := k.Param("team_bits", ptx.S32, "log2 of the lanes that share a member, at most 5")
	t := team{k: k, Group: tile.Lanes(k, class, k.Const(ptx.S32, 1).Shl(teamBits)), member: k.GlobalID64().Shr(teamBits)}
	active := t.member.Lt(batch) // teams past the last stay for the shuffles, with nothing to read
	t.n, t.leads = active.Select(n, 0), active.And(t.Rank().Eq(0))
	return t
}

// vector declares a view, and returns the pointer to any element of the member's first column.
func (t team) vector(name string, elem ptx.Type, doc string) func(i builder.Operand) builder.Ptr {
	v := tile.DeclareView(t.k, name, elem, doc).Member(t.member)
	return func(i builder.Operand) builder.Ptr { return v.At(i, 0) }
}

// result declares a view with a number for each member, which only the leading lane accesses.
func (t team) result(name string, elem ptx.Type, doc string) builder.Ptr {
	return t.vector(name, elem, doc)(0).When(t.leads)
}

// each visits the lane's share of the vector.
func (t team) each(visit func(i builder.Value)) { t.k.For(t.Rank(), t.n, t.Size(), visit) }
