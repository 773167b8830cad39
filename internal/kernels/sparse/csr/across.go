package csr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	longRowBits = 7                         // a row with more entries than 2 to this power gets the whole block
	longRows    = capacity>>longRowBits + 1 // the most in a tile, with a split one
)

// MultiplyAcross is [Multiply] for an x with several columns, whose rows are contiguous, and less than 2³¹ elements apart.
//
// The block puts its tile into shared memory. Neighbouring lanes have a column each, so a group
// of them reads a row of x for each entry. A group takes one row of the tile after another.
// Long rows are left until the end, when all groups share each of them.
type MultiplyAcross struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (MultiplyAcross) Name() string { return "sparse-product-across" }

// across is a column as a thread of one group sees it.
type across struct {
	multiplication
	k              *builder.Kernel
	colIdx, values builder.Ptr // of the tile
	long           builder.Ptr // the tile's long rows, among -1s
	group, groups  builder.Value
	lanes          builder.Value
	exists         builder.Pred // the column
}

// Write implements [kernels.Variant].
func (v MultiplyAcross) Write(k *builder.Kernel, _ ptx.Class) {
	laneBits := k.Param("lane_bits", ptx.S32, "a block has 2 to this power columns; at most 5")
	m, id := startMultiplication(k, v.DType, "2^lane_bits", true), k.ThreadID()
	k.FitBlocks(4)
	lanes := k.Const(ptx.S32, 1).Shl(laneBits)
	col := k.BlockID(builder.Y).MulAdd(lanes, id.And(lanes.Sub(1)))
	a := across{
		multiplication: m.column(col), k: k, exists: col.Lt(m.cols),
		colIdx: k.Shared("tile_cols", ptx.S32, capacity), values: k.Shared("tile_values", v.DType, capacity), long: k.Shared("long_rows", ptx.S32, longRows),
		group: id.Shr(laneBits), groups: k.Const(ptx.S32, Threads).Shr(laneBits), lanes: lanes,
	}
	for e := range perThread {
		a.colIdx.At(id).Store(e*Threads, m.tile.cols[e])
		a.values.At(id).Store(e*Threads, m.tile.values[e])
	}
	a.long.When(id.Lt(longRows)).Store(id, -1)
	k.Barrier()
	k.ReturnIf(k.BarrierCount(a.multiplyShort()).Eq(0))
	a.multiplyLong()
}

// multiplyShort finishes the group's short rows, lists its long ones, and returns whether there are any.
func (a across) multiplyShort() builder.Pred {
	k, t := a.k, a.tile
	rows, listed := t.rowsFrom(a.group), k.Var(ptx.S32, 0)
	k.While(rows.hasRow, func() {
		i, from, to := rows.take(a.groups)
		k.IfElse(to.Sub(from).Gt(1<<longRowBits).Or(t.isSplit(i)), func() {
			place := t.isSplit(i).Select(longRows-1, from.Shr(longRowBits)) // no two long rows start so close together
			a.long.When(k.ThreadID().And(a.lanes.Sub(1)).Eq(0)).Store(place, i)
			listed.Set(1)
		}, func() {
			a.store(t.first.Add(i), a.dot(from, to, k.Const(ptx.S32, a.inFlight())), a.exists)
		})
	})
	return listed.Get().Ne(0)
}

// multiplyLong finishes the listed rows. All threads skip the same places, so all reach the barriers.
func (a across) multiplyLong() {
	k, t := a.k, a.tile
	parts := k.Shared("parts", a.values.Elem(), Threads)
	k.For(0, longRows, 1, func(place builder.Value) {
		i := a.long.Load(place)
		k.ContinueIf(i.Lt(0))
		_, from, to := t.rowsFrom(i).take(0)
		sum := k.Var(parts.Elem(), a.dot(a.group.MulAdd(a.inFlight(), from), to, a.groups.Mul(a.inFlight())))
		k.If(t.isSplit(i).And(a.exists), func() { sum.Set(t.sumHeads(a.head, a.group, a.groups).Add(sum)) })
		parts.Store(k.ThreadID(), sum)
		k.Barrier()
		k.If(a.group.Eq(0), func() {
			k.For(k.ThreadID().Add(a.lanes), Threads, a.lanes, func(other builder.Value) { sum.Set(parts.Load(other).Add(sum)) })
			a.store(t.first.Add(i), sum.Get(), a.exists)
		})
		k.Barrier()
	})
}

// inFlight is how many elements of x a thread loads before it uses any.
func (a across) inFlight() int { return min(8, 64/a.values.Elem().Size()) }

// dot returns the product of x with runs of entries that start at from, from+step, ... and end before to.
func (a across) dot(from, to, step builder.Value) builder.Value {
	sum := a.k.Var(a.values.Elem(), 0)
	to, stride := a.exists.Select(to, 0), a.k.Const(ptx.S64, a.x.RowStride).Convert(ptx.S32)
	a.k.For(from, to, step, func(first builder.Value) {
		exists := kernels.Unroll(a.inFlight(), func(j int) builder.Pred { return to.Sub(first).Gt(j) })
		factors := kernels.Unroll(a.inFlight(), func(j int) builder.Value {
			row := a.colIdx.At(first).When(exists[j]).Load(j)
			return a.x.First.Cached(ptx.CacheReadOnly).When(exists[j]).Load(row.MulAddWide(stride, 0))
		})
		for j, factor := range factors {
			sum.Set(a.values.At(first).When(exists[j]).Load(j).MulAdd(factor, sum))
		}
	})
	return sum.Get()
}
