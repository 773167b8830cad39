package jacobi

import (
	"math"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// group is the lanes that share the work on a contiguous column. Whole
// warps must call its reductions, and exclude groups by [builder.Ptr.When].
type group struct {
	tile.Group
	k    *builder.Kernel
	lane builder.Value // its rank, which the assembler would compute again in loops
}

func newGroup(k *builder.Kernel, class ptx.Class, lanes int) group {
	g := tile.Lanes(k, class, lanes)
	return group{g, k, g.Rank()}
}

// each visits this lane's share of the indices below n.
func (g group) each(n builder.Value, visit func(i builder.Value)) {
	g.k.For(g.lane, n, g.Size(), visit)
}

func (g group) squaredNorm(column builder.Ptr, n builder.Value) builder.Value {
	total := g.k.Var(column.Elem().Real(), 0)
	g.each(n, func(i builder.Value) {
		x := column.Load(i)
		total.Set(AddRealDot(x, x, total))
	})
	return g.Sum(total.Get())
}

// refill overwrites column j of a member with noise of the given level.
func (g group) refill(column builder.Ptr, n, j, attempt builder.Value, s scaling, level builder.Operand) {
	g.each(n, func(i builder.Value) { column.Store(i, s.noise(attempt, i, j).Mul(level)) })
}

// sortedPlace returns the place of keys[j] in a stable sort of n keys, largest first. NaN counts as +Inf.
func (g group) sortedPlace(keys builder.Ptr, n, j builder.Value) builder.Value {
	own, ahead := keys.Load(j).Min(math.Inf(1)), g.k.Var(ptx.S32, 0)
	g.each(n, func(i builder.Value) {
		key := keys.Load(i).Min(math.Inf(1))
		ahead.Set(kernels.Outranks(key, i, own, j).Select(1, 0).Add(ahead))
	})
	return g.Sum(ahead.Get())
}

// phase returns the phase that the column's first n elements call for.
func (g group) phase(column builder.Ptr, n builder.Value, s scaling) phase {
	own := kernels.Vars(g.k, noLeader(g.k, column.Elem()))
	g.each(n, func(i builder.Value) { kernels.Set(own, leaderSearch(kernels.Get(own)).with(column.Load(i))) })
	return leaderSearch(g.ReduceMany(kernels.Get(own), mergeSearches)).phase(g.k, s)
}
