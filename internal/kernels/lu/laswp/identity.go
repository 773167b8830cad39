package laswp

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const (
	identityLanes = 8 // lanes that share the reading of pivots
	identityRows  = 8 // that a thread writes at a time
)

// Identity writes the permutation matrix from which an inverse is solved for. A thread has some rows of a column.
type Identity struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Identity) Name() string { return "laswp-identity" }

// Write implements [kernels.Variant].
func (v Identity) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Sets P to the identity with its rows interchanged. A row whose pivot is not finite\n"+
		"is NaN, since dividing by an infinity would leave zeros that pass for an answer.",
		"ceil(batch * ceil(rows / 8) / 32) x shares x 1 blocks\nwhere shares is any number")
	k.RequireThreads(threads)
	batch := k.Param("batch", ptx.S32, "number of matrices")
	s := declareSwaps(k)
	diagonal, p := tile.DeclareView(k, "diagonal", v.DType, "the diagonal of U"), tile.DeclareView(k, "p", v.DType, "receives P")

	member, j := splitThread(k, batch, s.rows.Add(identityLanes-1).And(-identityLanes))
	s.piv, diagonal, p = s.piv.Member(member), diagonal.Member(member), p.Member(member)
	one := s.followInGroup(k, tile.Lanes(k, class, identityLanes), j)
	k.ReturnIf(j.Ge(s.rows))
	k.For(k.BlockID(builder.Y).Mul(identityRows), s.rows, k.GridSize(builder.Y).Mul(identityRows), func(top builder.Value) {
		exists := func(i int) builder.Pred { return s.rows.Sub(top).Gt(i) }
		pivots := kernels.Unroll(identityRows, func(i int) builder.Value { return diagonal.At(top.Add(i), 0).When(exists(i)).Load(0) })
		for i, pivot := range pivots {
			element := top.Add(i).Eq(one).Select(k.Const(v.DType, 1), 0)
			p.At(top.Add(i), j).When(exists(i)).Store(0, pivot.MulAdd(0, element))
		}
	})
}

// followInGroup returns where the interchanges take a row. The lanes of a group read them together, a turn ahead.
func (s swaps) followInGroup(k *builder.Kernel, group tile.Group, start builder.Value) builder.Value {
	const each = 4
	read := func(done builder.Value) []builder.Value {
		return kernels.Unroll(each, func(e int) builder.Value {
			_, other := s.pair(done.Add(group.Rank()).Add(e * identityLanes))
			return other
		})
	}
	place, others := k.Var(ptx.S32, start), kernels.Vars(k, read(k.Const(ptx.S32, 0)))
	k.For(0, s.count, each*identityLanes, func(done builder.Value) {
		next := read(done.Add(each * identityLanes))
		for i := range each * identityLanes {
			other := group.Broadcast(others[i/identityLanes].Get(), i%identityLanes)
			place.Set(kernels.Swapped(place.Get(), done.Add(i).MulAdd(s.step, s.first), other))
		}
		kernels.Set(others, next)
	})
	return place.Get()
}
