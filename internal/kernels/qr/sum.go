package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// stage is the shared memory of one sum over a block.
type stage struct{ sums, rider builder.Ptr }

// rider is a row that one group holds and that travels with a sum, to reach the whole team.
type rider struct {
	values quad
	group  builder.Value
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

// sum combines values down the columns of a warp or block, and gives every
// thread the same bits. op is commutative, and 0 changes nothing under it. It also
// hands round the rider, if there is one.
func (t *team) sum(values quad, op kernels.Combiner, r *rider) (sums, row quad) {
	if t.scope != Warp {
		return t.share(t.stages[0], values, op, r)
	}
	if r != nil {
		holder := r.group.Sub(t.g).MulAdd(t.lanes, t.k.Lane())
		row = eachCol(func(c int) builder.Value { return r.values[c].Shuffle(holder, builder.WarpSize) })
	}
	return t.sumInWarp(values, op, t.lanes.Mul(t.groups)), row
}

// sumInWarp combines values down the columns of each run of span threads.
func (t *team) sumInWarp(values quad, op kernels.Combiner, span builder.Operand) quad {
	return tile.Lanes(t.k, t.class, span).Interleaved(t.lanes).ReduceMany(values, func(a, b quad) quad {
		return kernels.Unroll(len(a), func(c int) builder.Value { return op(a[c], b[c]) })
	})
}

// collected is a slot's sum and rider, in the thread that collects it.
type collected struct{ sum, rider builder.Value }

// collect combines values over the block, for the collecting threads to use.
// A barrier must pass before s serves again.
func (t *team) collect(s stage, values quad, op kernels.Combiner, r *rider, use func(collected)) {
	k := t.k
	t.storeQuad(s.sums.At(k.Warp().Mul(MaxWidth)).When(k.Lane().Lt(t.lanes)), t.sumInWarp(values, op, builder.WarpSize))
	if r != nil {
		t.storeQuad(s.rider.When(t.g.Eq(r.group)), r.values)
	}
	k.Barrier()
	k.If(t.collects, func() {
		sum := kernels.Fold(kernels.Unroll(maxThreads/builder.WarpSize, func(warp int) builder.Value {
			sums := s.sums.At(k.ThreadID())
			if t.scope == Block && warp > 1 {
				sums = sums.When(k.BlockSize().Gt(warp * builder.WarpSize))
			}
			return sums.Load(warp * MaxWidth)
		}), op)
		c := collected{sum: sum}
		if r != nil {
			c.rider = s.rider.Load(k.ThreadID())
		}
		use(c)
	})
}

// share is collect, after which every thread of the block gets the results for
// its columns. The barrier of the next collect keeps them until all have read them.
func (t *team) share(s stage, values quad, op kernels.Combiner, r *rider) (sums, row quad) {
	t.collect(s, values, op, r, func(c collected) {
		t.results.Store(t.k.ThreadID(), c.sum)
		if r != nil {
			t.results.At(MaxWidth).Store(t.k.ThreadID(), c.rider)
		}
	})
	t.k.Barrier()
	if r != nil {
		row = t.loadQuad(t.results.At(MaxWidth))
	}
	return t.loadQuad(t.results), row
}

func accumulate(sums []builder.Var, op kernels.Combiner, values quad) {
	for c, sum := range sums {
		sum.Set(op(sum.Get(), values[c]))
	}
}

// vectors returns where the thread's quad lies in a line: in vectors, each beside its neighbours'.
func (t *team) vectors(line builder.Ptr) []builder.Ptr {
	n := kernels.VectorLength(line.Elem())
	return kernels.Unroll(threadCols/n, func(i int) builder.Ptr { return line.At(t.col(i).Mul(n)) })
}

func (t *team) loadQuad(line builder.Ptr) (values quad) {
	for _, vector := range t.vectors(line) {
		values = append(values, vector.LoadVec(0, kernels.VectorLength(line.Elem()))...)
	}
	return values
}

func (t *team) storeQuad(line builder.Ptr, values quad) {
	n := kernels.VectorLength(line.Elem())
	for i, vector := range t.vectors(line) {
		vector.StoreVec(0, values[i*n:(i+1)*n]...)
	}
}
