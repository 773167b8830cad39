package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// broadcast is a row of the tile that reaches the whole team together with a sum, so that it takes no barriers of its own.
type broadcast struct {
	values quad
	holder builder.Value // the firstRow of the threads that have it
}

// partials is the shared memory of one sum over a block: a row for each warp's sums, and one for a [broadcast].
// Such a row has a slot for each column, in the order of [team.vectors].
type partials struct{ sums, row builder.Ptr }

// prepareSums declares the shared memory that a team of several warps adds up in.
func (t *team) prepareSums(elem ptx.Type) {
	if t.scope == Warp {
		return
	}
	declare := func(name string) partials {
		return partials{t.k.Shared(name+"_sums", elem, maxWarps*MaxWidth), t.k.Shared(name+"_row", elem, MaxWidth)}
	}
	if t.own = declare("own"); t.scope != Block {
		t.gathered = declare("gathered")
	}
	t.results = t.k.Shared("results", elem, 2*MaxWidth)
	t.collects = t.k.ThreadID().Lt(t.width())
}

// sum combines values down the columns of a warp or block, and gives every thread the same bits.
// op is commutative, and 0 changes nothing under it. It also returns the row of b, unless that is nil.
func (t *team) sum(values quad, op kernels.Combiner, b *broadcast) (sums, row quad) {
	if t.scope != Warp {
		return t.sumInBlock(t.own, values, op, b)
	}
	column := tile.Lanes(t.k, t.class, t.across.Mul(t.down)).Interleaved(t.across)
	if b != nil {
		row = eachCol(func(c int) builder.Value { return column.Broadcast(b.values[c], b.holder) })
	}
	return column.ReduceMany(values, pairwise(op)), row
}

// collect combines values over the block: within warps by shuffles, and then through p. Each of the block's first
// width threads adds up one slot, and calls use with that sum and that slot of b. A barrier must pass before p serves again.
func (t *team) collect(p partials, values quad, op kernels.Combiner, b *broadcast, use func(sum, element builder.Value)) {
	k := t.k
	ofWarp := tile.Lanes(k, t.class, builder.WarpSize).Interleaved(t.across).ReduceMany(values, pairwise(op))
	t.storeQuad(p.sums.At(k.Warp().Mul(MaxWidth)).When(k.Lane().Lt(t.across)), ofWarp)
	if b != nil {
		t.storeQuad(p.row.When(t.firstRow.Eq(b.holder)), b.values)
	}
	k.Barrier()
	k.If(t.collects, func() {
		sum := kernels.Fold(kernels.Unroll(maxWarps, func(warp int) builder.Value {
			sums := p.sums.At(k.ThreadID())
			if t.scope == Block && warp > 1 {
				sums = sums.When(k.BlockSize().Gt(warp * builder.WarpSize))
			}
			return sums.Load(warp * MaxWidth)
		}), op)
		var element builder.Value
		if b != nil {
			element = p.row.Load(k.ThreadID())
		}
		use(sum, element)
	})
}

// sumInBlock is collect, after which every thread of the block gets the results for
// its columns. The barrier of the next collect keeps them until all have read them.
func (t *team) sumInBlock(p partials, values quad, op kernels.Combiner, b *broadcast) (sums, row quad) {
	t.collect(p, values, op, b, func(sum, element builder.Value) {
		t.results.Store(t.k.ThreadID(), sum)
		if b != nil {
			t.results.At(MaxWidth).Store(t.k.ThreadID(), element)
		}
	})
	t.k.Barrier()
	if b != nil {
		row = t.loadQuad(t.results.At(MaxWidth))
	}
	return t.loadQuad(t.results), row
}

func accumulate(sums []builder.Var, op kernels.Combiner, values quad) {
	kernels.Set(sums, pairwise(op)(kernels.Get(sums), values))
}

// vectors returns where the thread's quad lies in a row of slots: in vectors, each beside its neighbours', which avoids bank conflicts.
func (t *team) vectors(slots builder.Ptr) []builder.Ptr {
	n := kernels.VectorLength(slots.Elem())
	return kernels.Unroll(threadCols/n, func(i int) builder.Ptr { return slots.At(t.col(i).Mul(n)) })
}

func (t *team) loadQuad(slots builder.Ptr) (values quad) {
	for _, vector := range t.vectors(slots) {
		values = append(values, vector.LoadVec(0, kernels.VectorLength(slots.Elem()))...)
	}
	return values
}

func (t *team) storeQuad(slots builder.Ptr, values quad) {
	n := kernels.VectorLength(slots.Elem())
	for i, vector := range t.vectors(slots) {
		vector.StoreVec(0, values[i*n:(i+1)*n]...)
	}
}
