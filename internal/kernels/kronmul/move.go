package kronmul

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// column is a thread's share of a tile: every so many rows of one column, or of 16 bytes of columns.
type column struct {
	number, firstRow, rowStep builder.Value
	vectorBits                builder.Value // log2 of how many columns
	data                      builder.Ptr
}

func lowBits(v, bits builder.Value) builder.Value { return v.Sub(v.Shr(bits).Shl(bits)) }

// movesVectors returns whether the columns come in aligned runs of n, in src, dst and the panels.
func (p *pass) movesVectors(n int) builder.Pred {
	adjoin, starts := p.panelBits.Ge(kernels.CeilLog2(n)), p.extents[0].Value.Convert(ptx.S64)
	for _, o := range []operand{p.src, p.dst} {
		adjoin = adjoin.And(o.strides[0].Eq(1)).And(o.first.Address().And(15).Eq(0))
		for _, stride := range append(o.strides[1:], o.set, o.row) {
			starts = starts.Or(stride)
		}
	}
	return adjoin.And(starts.And(n - 1).Eq(0))
}

// ownColumn lays the threads over a run of columns, then down the rows, and then over further runs, which is the order of memory.
func (p *pass) ownColumn() column {
	k, thread, vectorBits := p.k, p.k.ThreadID(), p.k.Const(ptx.S32, 0)
	if n := kernels.VectorLength(p.data.Elem()); n > 1 {
		vectorBits = p.movesVectors(n).Select(kernels.CeilLog2(n), vectorBits)
	}
	runBits, rowBits := p.runBits.Sub(vectorBits), vectorBits.Sub(p.widthBits).Add(kernels.CeilLog2(p.threads))
	number := thread.Shr(runBits.Add(rowBits)).Shl(runBits).Add(lowBits(thread, runBits)).Shl(vectorBits)
	return column{number, lowBits(thread.Shr(runBits), rowBits), k.Const(ptx.S32, 1).Shl(rowBits), vectorBits,
		p.data.At(number.Shr(p.panelBits).MulAdd(p.panelLen, lowBits(number, p.panelBits)))}
}

// setOf returns a tile's set, and its number there, as U32.
func (p *pass) setOf(tileIndex builder.Value) (set, inSet builder.Value) {
	return p.setTiles.Divide(tileIndex.Bitcast(ptx.U32))
}

// locate returns where a column of a tile starts in o, and whether it exists.
func (p *pass) locate(o operand, column, tileIndex builder.Value) (first builder.Ptr, exists builder.Pred) {
	set, inSet := p.setOf(tileIndex)
	number := inSet.Shl(p.widthBits).Add(column.Bitcast(ptx.U32))
	return o.first.At(set.Convert(ptx.S64).MulAdd(o.set, kernels.OffsetOf(number, p.extents[:], o.strides[:]))), number.Lt(p.columns)
}

// move calls transfer with a few of the thread's rows at a time, in global and in shared memory. Each has n elements.
func (p *pass) move(o operand, c column, tileIndex builder.Value, transfer func(global, shared []builder.Ptr, n int)) {
	const together = 4
	k := p.k
	first, exists := p.locate(o, c.number, tileIndex)
	row, next, stride := k.Var(ptx.S32, exists.Select(c.firstRow, o.rows)), k.PtrVar(first.Offset(c.firstRow, o.row)), c.rowStep.Convert(ptx.S64).Mul(o.row)
	moveAll := func(n int) {
		for _, rows := range []int{together, 1} {
			k.While(func() builder.Pred { return c.rowStep.MulAdd(rows-1, row).Lt(o.rows) }, func() {
				shared := kernels.Unroll(rows, func(i int) builder.Ptr { return c.data.At(o.rowTable.Load(c.rowStep.MulAdd(i, row))) })
				transfer(kernels.Unroll(rows, func(int) builder.Ptr {
					at := next.Get()
					next.Advance(stride)
					return at
				}), shared, n)
				row.Set(c.rowStep.MulAdd(rows, row))
			})
		}
	}
	if n := kernels.VectorLength(p.data.Elem()); n > 1 {
		k.IfElse(c.vectorBits.Gt(0), func() { moveAll(n) }, func() { moveAll(1) })
	} else {
		moveAll(1)
	}
}

// prefetcher asks for a tile of src a little at a time, during the work on the one before. All at once, the requests would hold up the warp.
type prefetcher struct {
	next      builder.PtrVar
	stride    builder.Value
	step      builder.Value
	remaining builder.Var // rows
}

// newPrefetcher has the threads of a panel, which have the same sectors, take its rows in turn.
func (p *pass) newPrefetcher(c column, tileIndex builder.Value) prefetcher {
	first, exists := p.locate(p.src, c.number, tileIndex)
	row, step := lowBits(c.number, p.panelBits).Shr(c.vectorBits).MulAdd(c.rowStep, c.firstRow), c.rowStep.Shl(p.panelBits.Sub(c.vectorBits))
	return prefetcher{p.k.PtrVar(first.Offset(row, p.src.row)), step.Convert(ptx.S64).Mul(p.src.row), step,
		p.k.Var(ptx.S32, exists.And(tileIndex.Lt(p.tiles)).Select(p.src.rows.Sub(row), 0))}
}

// prefetch asks for the next few sectors, if the tiling has any prefetching.
func (p *pass) prefetch() {
	for range p.prefetches {
		a := p.ahead
		a.next.Get().When(a.remaining.Get().Gt(0)).Prefetch(0)
		a.next.Advance(a.stride)
		a.remaining.Set(a.remaining.Get().Sub(a.step))
	}
}
