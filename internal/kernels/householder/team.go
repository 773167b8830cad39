package householder

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// quad is a value for each of a thread's columns.
type quad = []builder.Value

func eachCol[T any](f func(c int) T) []T { return kernels.Unroll(threadCols, f) }

// team is a [Team] as one of its threads sees it.
type team struct {
	k             *builder.Kernel
	scope         Scope
	lanes, groups builder.Value
	q, g          builder.Value // the thread's place across and down
	index         builder.Value // of the team, or of its block, in the grid; an S64

	// A slot is a thread's column in the order 4q + c, in which its quad is one vector.
	// Each of the first Width threads of a block collects one.
	collects builder.Pred
	stages   []stage
	results  builder.Ptr
}

// stage is the shared memory of one sum over a block.
type stage struct{ sums, rider builder.Ptr }

// rider is a row that one group holds and that travels with a sum, to reach the whole team.
type rider struct {
	values quad
	group  builder.Value
}

// combiner is how a sum adds. It is commutative, and 0 changes nothing.
type combiner func(a builder.Value, b builder.Operand) builder.Value

var add, larger combiner = builder.Value.Add, builder.Value.Max

func declareTeam(k *builder.Kernel, scope Scope) *team {
	t := &team{k: k, scope: scope}
	t.lanes = k.Param("lanes", ptx.S32, "threads across a team, a power of two; each has 4 columns")
	t.groups = k.Param("groups", ptx.S32, "threads down a team in one block, a power of two")
	t.q, t.g = k.ThreadID().And(t.lanes.Sub(1)), k.ThreadID().Shr(t.lanes.TrailingZeros()).And(t.groups.Sub(1))
	if scope == Warp {
		t.index = k.GlobalID64().Shr(t.lanes.Mul(t.groups).TrailingZeros())
	} else {
		t.index = k.BlockID(builder.X).Convert(ptx.S64)
	}
	return t
}

// prepareSums declares the shared memory that a team of several warps adds up in.
func (t *team) prepareSums(elem ptx.Type) {
	if t.scope == Warp {
		return
	}
	names := []string{"own", "gathered"}
	if t.scope == Block {
		names = names[:1]
	}
	for _, name := range names {
		sums := t.k.Shared(name+"_sums", elem, maxThreads/builder.WarpSize*MaxWidth)
		t.stages = append(t.stages, stage{sums, t.k.Shared(name+"_rider", elem, MaxWidth)})
	}
	t.results = t.k.Shared("results", elem, 2*MaxWidth)
	t.collects = t.k.ThreadID().Lt(t.width())
}

func (t *team) width() builder.Value { return t.lanes.Mul(threadCols) }

// row returns the row of a tile that is the thread's r-th.
func (t *team) row(r int) builder.Value { return t.groups.MulAdd(r, t.g) }

// col returns the column of a tile that is the thread's c-th.
func (t *team) col(c builder.Operand) builder.Value { return t.lanes.MulAdd(c, t.q) }

// across returns v as the thread's neighbour in lane q of its group has it.
func (t *team) across(v, q builder.Value) builder.Value {
	return v.Shuffle(t.k.Lane().Sub(t.q).Add(q), builder.WarpSize)
}

// sum combines values down the columns of a warp or block, and gives every
// thread the same bits. It also hands round the rider, if there is one.
func (t *team) sum(values quad, op combiner, r *rider) (sums, row quad) {
	if t.scope != Warp {
		return t.distribute(t.collect(t.stages[0], values, op, r), r != nil)
	}
	if r != nil {
		holder := r.group.Sub(t.g).MulAdd(t.lanes, t.k.Lane())
		row = eachCol(func(c int) builder.Value { return r.values[c].Shuffle(holder, builder.WarpSize) })
	}
	return t.sumInWarp(values, op, t.lanes.Mul(t.groups)), row
}

// sumInWarp combines values down the columns of each run of span threads.
func (t *team) sumInWarp(values quad, op combiner, span builder.Operand) quad {
	k := t.k
	sums := holdValues(k, values)
	distance := k.Var(ptx.S32, t.lanes)
	k.While(func() builder.Pred { return distance.Get().Lt(span) }, func() {
		for _, sum := range sums {
			sum.Set(op(sum.Get(), sum.Get().ShuffleXor(distance)))
		}
		distance.Set(distance.Get().Shl(1))
	})
	return get(sums)
}

// collected is a slot's sum and rider, in the thread that collects it.
type collected struct{ sum, rider builder.Value }

// collect combines values over the block. A barrier must pass before s is used again.
func (t *team) collect(s stage, values quad, op combiner, r *rider) (c collected) {
	k, first := t.k, t.q.Mul(threadCols)
	storeQuad(s.sums.At(k.Warp().MulAdd(MaxWidth, first)).When(k.Lane().Lt(t.lanes)), t.sumInWarp(values, op, builder.WarpSize))
	if r != nil {
		storeQuad(s.rider.At(first).When(t.g.Eq(r.group)), r.values)
	}
	k.Barrier()
	collectors := t.collects.Select(k.BlockSize(), 0)
	c.sum = fold(op, kernels.Unroll(maxThreads/builder.WarpSize, func(warp int) builder.Value {
		return s.sums.At(k.ThreadID()).When(collectors.Gt(warp * builder.WarpSize)).Load(warp * MaxWidth)
	}))
	if r != nil {
		c.rider = s.rider.When(t.collects).Load(k.ThreadID())
	}
	return c
}

// distribute gives every thread of the block what was collected for its columns.
// The barrier of the next collect keeps the results until all have read them.
func (t *team) distribute(c collected, withRider bool) (sums, row quad) {
	slot, own := t.results.At(t.k.ThreadID()).When(t.collects), t.results.At(t.q.Mul(threadCols))
	slot.Store(0, c.sum)
	if withRider {
		slot.Store(MaxWidth, c.rider)
	}
	t.k.Barrier()
	if withRider {
		row = loadQuad(own.At(MaxWidth))
	}
	return loadQuad(own), row
}

// fold combines values pairwise.
func fold(op combiner, values []builder.Value) builder.Value {
	if len(values) == 1 {
		return values[0]
	}
	half := len(values) / 2
	return op(fold(op, values[:half]), fold(op, values[half:]))
}

func get(vars []builder.Var) []builder.Value {
	return kernels.Unroll(len(vars), func(c int) builder.Value { return vars[c].Get() })
}

func set(vars []builder.Var, values []builder.Value) {
	for c, v := range vars {
		v.Set(values[c])
	}
}

func accumulate(sums []builder.Var, op combiner, values quad) {
	for c, sum := range sums {
		sum.Set(op(sum.Get(), values[c]))
	}
}

func loadQuad(p builder.Ptr) (values quad) {
	for c, n := 0, kernels.VectorLength(p.Elem()); c < threadCols; c += n {
		values = append(values, p.LoadVec(c, n)...)
	}
	return values
}

func storeQuad(p builder.Ptr, values quad) {
	for c, n := 0, kernels.VectorLength(p.Elem()); c < threadCols; c += n {
		p.StoreVec(c, values[c:c+n]...)
	}
}
