package kronmul

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// A factor is staged in slices of 4 columns, each of them row-major, which a warp reads with no bank conflict.
const sliceCols = 4

// stepCols returns how many columns of a factor a turn of the inner loop takes.
func stepCols(sumRows int) int { return min(sumRows, 16) }

func roundUp(v builder.Value, pow2 int) builder.Value { return v.Add(pow2 - 1).And(-pow2) }

func (p *pass) stagedRows(f factor) builder.Value { return roundUp(f.rows, p.sumRows) }

func (p *pass) stagedCols(f factor) builder.Value { return roundUp(f.cols, stepCols(p.sumRows)) }

// rowOfSum returns the row of a factor that gives a column of the sums, and so is staged in that place. Tensor
// cores give lane q terms q and q+4 but sums 2q and 2q+1. Renumbering the sums has it write where it read.
func (p *pass) rowOfSum(col builder.Value) builder.Value {
	if !takesMMA(p.class, p.sumRows) {
		return col
	}
	return col.And(-8).Or(col.And(6).Shr(1)).Or(col.And(1).Shl(2))
}

// sumOfRow is the inverse of [pass.rowOfSum].
func (p *pass) sumOfRow(row builder.Value) builder.Value {
	if !takesMMA(p.class, p.sumRows) {
		return row
	}
	return row.And(-8).Or(row.And(3).Shl(1)).Or(row.And(4).Shr(2))
}

// stage copies a set's member of f to shared memory, filled up with zeros. A thread has several loads under way at once.
func (p *pass) stage(f factor, set builder.Value) {
	rows, a := p.stagedRows(f), f.Member(set)
	size, together := rows.Mul(p.stagedCols(f)), min(8, kernels.CeilDiv(p.sumRows*p.sumRows, p.threads))
	p.k.For(p.k.ThreadID(), size, together*p.threads, func(first builder.Value) {
		for i, element := range kernels.Unroll(together, func(i int) builder.Value {
			line, inSlice := kernels.Coordinates(first.Add(i*p.threads), sliceCols)
			slice, place := kernels.SmallDivMod(line, rows)
			row, col := p.rowOfSum(place), slice.MulAdd(sliceCols, inSlice)
			return a.At(row, col).When(row.Lt(f.rows).And(col.Lt(f.cols))).Load(0)
		}) {
			at := first.Add(i * p.threads)
			p.staged.When(at.Lt(size)).Store(f.stagedAt.Add(at), element.Convert(p.staged.Elem()))
		}
	})
}

// fibers are those that a warp applies a factor to, as the rows of a tile. No other warp touches them meanwhile.
type fibers struct {
	*pass
	factor
	table       builder.Ptr
	remaining   builder.Value // how many of them exist, or more
	sums, terms tile.Fragment
	starts      []builder.Ptr // of the lane's own
}

// newFibers returns those of the tile whose starts a table has.
func (p *pass) newFibers(f factor, table builder.Ptr, remaining builder.Value) fibers {
	w := p.withoutStarts(f, remaining)
	w.table = table
	w.eachOwn(func(own builder.Value) { w.starts = append(w.starts, p.data.At(table.Load(own))) })
	return w
}

// withoutStarts gives each lane whole fibers, unless tensor cores share them out.
func (p *pass) withoutStarts(f factor, remaining builder.Value) fibers {
	w := fibers{pass: p, factor: f, remaining: remaining}
	if takesMMA(p.class, p.sumRows) {
		w.sums, w.terms = tile.MMAFragment(p.warpFibers, p.sumRows), tile.Blocked(tile.Spread{Size: p.warpFibers, Lanes: 8}, tile.Spread{Size: sliceCols, Lanes: 4})
	} else {
		down := tile.Spread{Size: p.warpFibers, Lanes: builder.WarpSize}
		w.sums, w.terms = tile.Blocked(down, tile.Spread{Size: p.sumRows}), tile.Blocked(down, tile.Spread{Size: sliceCols})
	}
	return w
}

// eachOwn visits the numbers, among the warp's, of the fibers in which the lane has elements.
func (w fibers) eachOwn(visit func(own builder.Value)) {
	first, _ := w.zeros().Origin()
	offsets, _ := w.sums.Offsets()
	for _, offset := range offsets {
		visit(first.Add(offset))
	}
}

func (w fibers) zeros() tile.Registers { return w.block.Warp().Zeros(w.staged.Elem(), w.sums) }

// stagedFrom returns the pointer to the factor's element (top, left), which starts a slice's share of some sums.
func (w fibers) stagedFrom(top, left builder.Value) builder.Ptr {
	return w.staged.At(left.MulAdd(w.stagedRows(w.factor), top.MulAdd(sliceCols, w.stagedAt)))
}

// loadSlice returns a slice of the fibers' elements, from the given one on. Those past their ends are zeros.
func (w fibers) loadSlice(from builder.Value) tile.Registers {
	terms := w.block.Warp().Zeros(w.data.Elem(), w.terms)
	_, first := terms.Origin()
	_, offsets := w.terms.Offsets()
	for j, offset := range offsets {
		index := from.Add(first).Add(offset)
		inside, at := index.Lt(w.cols), w.offsetOf(index)
		for i, line := range terms.Vars() {
			line[j].Set(w.starts[i].When(inside).Load(at))
		}
	}
	return terms
}

// loadSlices returns the slices that have so many elements, from the given one on.
func (w fibers) loadSlices(from builder.Value, elements int) []tile.Registers {
	return kernels.Unroll(elements/sliceCols, func(i int) tile.Registers { return w.loadSlice(from.Add(i * sliceCols)) })
}

func (w fibers) offsetOf(index builder.Value) builder.Value {
	return index.Convert(w.pitch.Type()).Mul(w.pitch)
}

// addStep adds the products of the fibers' elements from left on with a step of the factor's rows from top on.
func (w fibers) addStep(sums tile.Registers, top, left builder.Value) {
	for slice := range stepCols(w.sumRows) / sliceCols {
		from := left.Add(slice * sliceCols)
		sums.MulAdd(w.loadSlice(from), tile.ColMajor(sliceCols, w.sumRows).In(w.k, w.stagedFrom(top, from)))
	}
}

// store writes the sums for the rows from top on to the fibers.
func (w fibers) store(sums tile.Registers, top builder.Value) {
	w.eachSum(sums, top, func(element builder.Ptr, sum builder.Value) { element.Store(0, sum.Convert(element.Elem())) })
}

// eachSum visits the lane's sums for the rows from top on, each with its element of a fiber, guarded by whether that exists.
func (w fibers) eachSum(sums tile.Registers, top builder.Value, visit func(element builder.Ptr, sum builder.Value)) {
	firstFiber, firstCol := sums.Origin()
	fiberOffsets, colOffsets := sums.Fragment().Offsets()
	firstRow, remaining := w.rowOfSum(firstCol).Add(top), w.remaining.Sub(firstFiber)
	for j, offset := range colOffsets {
		row := firstRow.Add(w.rowOfSum(w.k.Const(ptx.S32, offset)))
		at, limit := w.offsetOf(row), row.Lt(w.rows).Select(remaining, 0)
		for i, line := range sums.Vars() {
			visit(w.starts[i].At(at).When(limit.Gt(fiberOffsets[i])), line[j].Get())
		}
	}
}
