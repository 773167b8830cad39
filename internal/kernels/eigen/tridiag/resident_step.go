package tridiag

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// mostParts returns how many warps may share a group of rows. A block with a whole member has groups enough for most of its steps.
func (b *resident) mostParts() int {
	if b.exchange == nil {
		return 4
	}
	return mostWarps
}

// partBits returns the base-2 logarithm of the number of warps that share each remaining group.
func (b *resident) partBits() builder.Value {
	spare := kernels.IndexBits(b.warps()).Sub(kernels.IndexBits(b.groups.Sub(b.firstGroup)))
	return spare.Max(0).Min(kernels.CeilLog2(b.mostParts()))
}

// multiply is phase 1. A task is a part of the columns of a group. Lanes 0 to 7 have a vector of each of
// its rows, lanes 8 to 15 the next vector, and so on, so that eight lanes share each load of x, v and w.
func (b *resident) multiply(head, partBits builder.Value) {
	k, vector := b.k, kernels.VectorLength(b.t)
	along, row := kernels.Coordinates(k.Lane(), groupRows)
	parts := k.Const(head.Type(), 1).Shl(partBits)
	k.For(k.Warp().Uniform(), b.groups.Sub(b.firstGroup).Shl(partBits), b.warps(), func(task builder.Value) {
		group, part := task.Shr(partBits).Add(b.firstGroup), task.And(parts.Sub(1))
		i, held := b.rowOf(group, row), b.held(group, row)
		rowV, rowW, sums := b.v.Load(i), b.w.Load(i), kernels.Filled(k, b.t, vector, 0)
		k.For(part.MulAdd(rowLanes, along).MulAdd(vector, head.And(-vector)), b.n, parts.Mul(rowLanes*vector), func(col builder.Value) {
			elements, v, w, x := held.LoadVec(col, vector), b.v.LoadVec(col, vector), b.w.LoadVec(col, vector), b.x.LoadVec(col, vector)
			for c, sum := range sums {
				elements[c] = updated(elements[c], rowV, rowW, v[c], w[c])
				sum.Set(elements[c].MulAdd(x[c], sum))
			}
			held.StoreVec(col, elements...)
		})
		sum := b.warp.Interleaved(groupRows).Sum(kernels.Sum(kernels.Get(sums)...))
		b.partial.When(along.Eq(0)).Store(task.MulAdd(groupRows, row), sum)
	})
}

// ownProducts returns z and c for one of the block's rows, which counts from the first of its remaining groups.
func (b *resident) ownProducts(wanted builder.Pred, index, head, partBits builder.Value) (z, c builder.Value) {
	group, row := kernels.Coordinates(index, groupRows)
	partial, parts := b.partial.At(group.Shl(partBits).MulAdd(groupRows, row)), wanted.Select(b.k.Const(head.Type(), 1).Shl(partBits), 0)
	z = kernels.Sum(kernels.Unroll(b.mostParts(), func(part int) builder.Value { return partial.When(parts.Gt(part)).Load(part * groupRows) })...)
	return z, b.held(group.Add(b.firstGroup), row).When(wanted).Load(head)
}

// send publishes z and c of the block's rows.
func (b *resident) send(j, partBits builder.Value) {
	k, head := b.k, j.Add(1)
	k.For(k.ThreadID(), b.groups.Sub(b.firstGroup).Mul(groupRows), k.BlockSize(), func(index builder.Value) {
		group, row := kernels.Coordinates(index, groupRows)
		i := b.rowOf(group.Add(b.firstGroup), row)
		wanted := i.Ge(head).And(i.Lt(b.n))
		z, c := b.ownProducts(wanted, index, head, partBits)
		b.exchange.send(j, i, wanted, z, c)
	})
}

// collect is phase 2. A thread keeps z and c of the rows that it will work on in phase 3.
func (b *resident) collect(j, partBits builder.Value) products {
	k, head, depth := b.k, j.Add(1), 1
	if b.exchange != nil {
		depth = 2 // each turn is a trip to the L2 cache
	}
	alpha, squares, form := b.alpha.Load(0), k.Var(b.t.Real(), 0), k.Var(b.t.Real(), 0)
	k.For(k.Warp().Uniform().MulAdd(builder.WarpSize, head), b.n, k.BlockSize().Mul(depth), func(first builder.Value) {
		rows := kernels.Unroll(depth, func(turn int) builder.Value { return k.BlockSize().MulAdd(turn, first.Add(k.Lane())) })
		var pairs [][]builder.Value
		if b.exchange != nil {
			pairs = b.exchange.receive(j, rows)
		} else {
			z, c := b.ownProducts(rows[0].Lt(b.n), rows[0].Sub(b.firstGroup.Get().Mul(groupRows)), head, partBits)
			pairs = [][]builder.Value{{z, c}}
		}
		for turn, i := range rows {
			inside, z, c := i.Lt(b.n), pairs[turn][0], pairs[turn][1]
			x := b.x.When(inside).Load(i)
			squares.Set(realDot(x, x, squares.Get()))
			form.Set(realDot(x, z, form.Get()))
			b.w.When(inside).Store(i, z)
			b.v.When(inside).Store(i, c)
			if turn == 0 {
				b.headCopy.When(i.Eq(head)).Store(0, z)
				b.headCopy.When(i.Eq(head)).Store(1, c)
			}
		}
	})
	sums := b.warp.ReduceMany([]builder.Value{squares.Get(), form.Get()}, addEach)
	b.warpSums.When(k.Lane().Eq(0)).StoreVec(k.Warp().Mul(2), sums...)
	k.Barrier()
	sums = b.addWarpSums()
	return products{alpha: alpha, headZ: b.headCopy.Load(0), headC: b.headCopy.Load(1).Real(), squares: sums[0], form: sums[1]}
}

// addWarpSums has each of four lanes add the sums of four warps, which is quicker than loads alone or shuffles alone.
func (b *resident) addWarpSums() []builder.Value {
	const lanes = 4
	first := b.k.Lane().And(lanes - 1)
	sums := kernels.Fold(kernels.Unroll(mostWarps/lanes, func(i int) []builder.Value {
		warp := first.Add(i * lanes)
		return b.warpSums.When(warp.Lt(b.warps())).LoadVec(warp.Mul(2), 2)
	}), addEach)
	return tile.Lanes(b.k, b.class, lanes).ReduceMany(sums, addEach)
}

// advance is phase 3.
func (b *resident) advance(j builder.Value, s step) {
	k, head := b.k, j.Add(1)
	k.For(head.Add(k.ThreadID()), b.n, k.BlockSize(), func(i builder.Value) {
		v, w, next := s.row(i.Eq(head), b.x.Load(i), b.w.Load(i), b.v.Load(i))
		b.v.Store(i, v)
		b.w.Store(i, w)
		b.x.Store(i, i.Gt(head.Add(1)).Select(next, 0))
		b.alpha.When(i.Eq(head.Add(1))).Store(0, next)
		b.a.At(i, j).When(b.records).Store(0, v)
	})
	k.If(b.records.And(k.ThreadID().Eq(k.BlockSize().Sub(1))), func() { b.record(j, s) })
}
