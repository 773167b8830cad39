package tile

import (
	"slices"

	"github.com/ptxla/ptxla/ptx/builder"
)

// Copy starts to fill dst with the tile at the first element of src, in global memory, and with
// zeros for what is outside src. The tile has arrived after [Group.Commit] and [Group.Wait].
//
// It moves 16 bytes at a time if the tile is whole and aligned, and its lines lie the same way in
// both. Otherwise it moves single elements, in the order of src. The group's size must be a constant.
func (g Group) Copy(dst Shared, src View) {
	k := g.kernel()
	if !g.checkCopy(dst, src) {
		return
	}
	if dst.layout.colMajor {
		dst, src = dst.T(), src.T()
	}
	src = src.around(dst.Shape())
	whole := src
	whole.Rows, whole.Cols, whole.above, whole.below = nil, nil, nil, nil
	switch n, test := whole.vector(dst.vector(lowestBit(dst.cols))); {
	case test || n > 1 && src.isTriangle():
		fits := fold(append(src.covers(k, dst.rows, dst.cols), src.Aligned(k, n)), builder.Pred.And)
		k.IfElse(fits, func() { g.byVectors(dst, whole.AssumeAligned(n), n).copy(dst) }, func() { g.byElements(dst, src).copy(dst) })
	case n > 1:
		g.byVectors(dst, src, n).copy(dst)
	default:
		g.byElements(dst, src).copy(dst)
	}
}

func (g Group) checkCopy(dst Shared, src View) bool {
	switch _, _, known := g.constants(); {
	case !known:
		g.kernel().Fail("a copy of a tile needs a group of a constant size")
	case dst.rows == 0:
		g.k.Fail("a zero Shared is used")
	case dst.Type() != src.First.Elem():
		g.k.Fail("mixed types: a tile of %v cannot be copied to one of %v", src.First.Elem(), dst.Type())
	case dst.conjugated:
		g.k.Fail("a copy cannot conjugate: use Conj where the tile is read")
	default:
		return true
	}
	return false
}

func (g Group) threads() int {
	span, stride, _ := g.constants()
	return span / stride
}

// grid is a group's threads, laid over a corner of a tile. It is so many threads across, a power
// of two. The thread is at (row, col) of it, and copies n elements wherever the grid is put.
type grid struct {
	group     Group
	row, col  builder.Value // in elements
	across, n int
	src       View // from the thread's place on
}

func (g Group) newGrid(src View, row, col builder.Value, across, n int) grid {
	col = col.Mul(n)
	return grid{g, row, col, across, n, src.From(row, col)}
}

// byVectors has neighbouring threads take neighbouring vectors of n elements.
func (g Group) byVectors(dst Shared, src View, n int) grid {
	across := min(1<<log2(dst.cols/n), lowestBit(g.threads()))
	row, col := divMod(g.Rank(), across)
	return g.newGrid(src, row, col, across, n)
}

// byElements lays the threads out in a grid that covers 32 bytes or more in both directions,
// where they are enough. They are numbered along whichever direction src is contiguous in.
func (g Group) byElements(dst Shared, src View) grid {
	threads, sector := g.threads(), 2*vectorLength(dst.Type())
	widest := min(1<<log2(dst.cols), lowestBit(threads))
	across := widest
	if !isOne(src.ColStride) {
		across = min(widest, 1<<(log2(max(threads/sector, threads/dst.rows, 1)+1)-1))
	}
	row, col := divMod(g.Rank(), across)
	switch colDown, rowDown := divMod(g.Rank(), threads/across); {
	case src.isColMajor():
		row, col = rowDown, colDown
	case !isOne(src.ColStride):
		alongRows := src.AlongRows(g.k)
		row, col = alongRows.Select(row, rowDown), alongRows.Select(col, colDown)
	}
	return g.newGrid(src, row, col, across, 1)
}

// copy moves the grid over the whole tile.
func (t grid) copy(dst Shared) {
	g, row, col, n := t.group, t.row, t.col, t.n
	down, width := g.threads()/t.across, t.across*n
	rows := unroll(roundUp(dst.rows, down)/down, func(i int) int { return i * down })
	cols := unroll(roundUp(dst.cols, width)/width, func(j int) int { return j * width })
	sources := t.src.accesses(g.k, rows, cols)
	dst.row, dst.col = dst.row.plus(row, 1<<log2(down)-1), dst.col.plus(col, width-n)

	var copies []transfer
	element := dst.elements()
	for i, top := range rows {
		for j, left := range cols {
			to, from := access{at: element(top, left)}, sources[i][j]
			if top+down > dst.rows {
				to.inside = append(to.inside, row.Lt(dst.rows-top))
			}
			if left+width > dst.cols {
				to.inside = append(to.inside, col.Lt(dst.cols-left))
			}
			from.inside = append(from.inside, to.inside...)
			copies = append(copies, transfer{to, from})
		}
	}
	g.transfer(n, copies...)
}

// transfer is a copy of one vector.
type transfer struct{ to, from access }

// transfer starts the copies. Without asynchronous ones it loads several before it stores any, so that their latencies overlap.
func (g Group) transfer(n int, copies ...transfer) {
	const together = 8
	for some := range slices.Chunk(copies, together) {
		if g.class.HasAsyncCopy() {
			for _, c := range some {
				g.kernel().CopyAsync(c.to.guarded(), c.from.guarded(), n, n)
			}
			continue
		}
		for i, loaded := range unroll(len(some), func(i int) []builder.Value { return some[i].from.guarded().LoadVec(0, n) }) {
			some[i].to.guarded().StoreVec(0, loaded...)
		}
	}
}

// CopyVector is [Group.Copy] for the thread alone, and for n elements that one access moves. It
// writes zeros where the [builder.Ptr.When] of src fails, and nothing where that of dst does.
func (g Group) CopyVector(dst, src builder.Ptr, n int) {
	g.transfer(n, transfer{access{at: dst}, access{at: src}})
}

// Commit makes a batch of the copies since the last batch.
func (g Group) Commit() {
	if k := g.kernel(); g.class.HasAsyncCopy() {
		k.CommitAsync()
	}
}

// Wait waits for all batches of copies but the latest pending, and then calls [Group.Sync],
// after which any of the group's threads may read them.
func (g Group) Wait(pending int) {
	if g.class.HasAsyncCopy() {
		g.kernel().WaitAsync(pending)
	}
	g.Sync()
}
