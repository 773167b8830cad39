package csr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A product gives each block a tile of about equal work. Think of the matrix as one list, in
// which a mark for each row is followed by the row's entries, and cut that into equal windows:
//
//	| *eee*e**ee | eeeeeeeeee | eeee*eee*e | e*ee*eeee* |     * a row's mark, e an entry
//	  rows 0-3     a head       a head, 4-5  rows 6-8
//
// A tile has the rows whose marks are in its window. It finishes the last of them if that runs on
// by no more than Overhang entries, as row 5 does. Otherwise the row is split, as row 3 is: its part
// in each later window is a head. An earlier launch sums the heads, and the row's tile adds up
// those sums. So no block waits for another, and the pattern alone fixes the order of every sum.

const (
	// Threads is the size of a block that works on a [Tile].
	Threads = 256
	// Overhang is the length up to which no row is split.
	Overhang = Threads
	// TileWords is the size of a tile's record, or of a head's, in memory.
	TileWords = 4

	perThread = 8
	capacity  = perThread * Threads
	window    = capacity - Overhang - builder.WarpSize // a tile's loads start at a multiple of the warp's size

	tilesDoc = "for each tile its first row, its number of rows plus 2048 times its number of heads, its first entry\nand the end of its entries; then the same for each head; 16-byte aligned"
)

// TileCount returns the number of tiles of a matrix.
func TileCount(rows, entries int) int { return kernels.CeilDiv(rows+entries, window) }

// Cut writes the records of a pattern's tiles and heads.
type Cut struct{}

// Name implements [kernels.Variant].
func (Cut) Name() string { return "sparse-cut" }

// Write implements [kernels.Variant].
func (Cut) Write(k *builder.Kernel, _ ptx.Class) {
	tile, count := index.Each(k, "Cuts a sparse matrix into tiles with equally many rows and entries together.", "tiles")
	rows, rowPtr := k.Param("rows", ptx.S32, "of the matrix"), k.Ptr("row_ptr", ptx.S32, "of the matrix")
	records := k.Ptr("tiles", ptx.S32, "written; "+tilesDoc).Offset(tile, TileWords)

	mark := func(row builder.Value) builder.Value { return rowPtr.Load(row).Add(row) }
	before := func(place builder.Value) (marks, entries builder.Value) {
		marks = index.Search(k, 0, rows, func(row builder.Value) builder.Pred { return mark(row).Ge(place) })
		return marks, place.Sub(marks)
	}
	isSplit := func(row builder.Value) builder.Pred {
		return mark(row.Add(1)).Gt(mark(row).Div(window).MulAdd(window, window+Overhang))
	}
	first, start := before(tile.Mul(window))
	end, stop := before(tile.MulAdd(window, window))
	from := rowPtr.Load(first)
	to := end.Gt(first).And(isSplit(end.Sub(1))).Select(stop, rowPtr.Load(end))
	heads := rowPtr.Load(end).Sub(to).Add(window - 1).Div(window)
	records.StoreVec(0, first, heads.MulAdd(capacity, end.Sub(first)), from, to)

	earlier := first.Sub(1).Max(0)
	hasHead := start.Lt(from).And(isSplit(earlier))
	records.Offset(count, TileWords).StoreVec(0, earlier, hasHead.Select(1, 0), start, from.Min(stop))
}

// Matrix is a sparse matrix as the kernel of a product sees it.
type Matrix struct {
	Pattern
	k             *builder.Kernel
	values, tiles builder.Ptr
	low           builder.Ptr // see [Pack]

	// Only the library's own products can read the values through a permutation, and conjugate them.
	origin *builder.Ptr
	conj   kernels.Conjugation
}

// DeclareMatrix declares the arguments row_ptr, col_idx, values, tiles and low, none of which the
// kernel may write. It requires blocks of [Threads].
func DeclareMatrix(k *builder.Kernel, t ptx.Type) Matrix {
	k.RequireThreads(Threads)
	return Matrix{
		k: k, Pattern: DeclarePattern(k), values: k.Ptr("values", t, "of A"),
		tiles: k.Ptr("tiles", ptx.S32, tilesDoc).Cached(ptx.CacheReadOnly),
		low:   k.Ptr("low", ptx.S32, lowDoc),
	}
}

// Tile is a block's rows of a [Matrix], with their entries in registers. Thread i has
// entries i, i + Threads and so on, counted from base. It serves any number of products.
type Tile struct {
	a              Matrix
	number         builder.Value
	first, rows    builder.Value
	base, from, to builder.Value // entries
	heads          builder.Value // how many tiles after this one have heads of its last row

	cols, values []builder.Value // a column is 0 where the tile has no entry

	// A [Product] gives each row a group of lanes, as large as the rows leave room for.
	laneBits       builder.Value
	rowFrom, rowTo builder.Value // of the group's first row
}

// Load returns the tile of that number, which is the same in the whole block.
// With ofHeads it returns that tile's head, as one row or none. The matrix has count tiles.
func (a Matrix) Load(number, count builder.Value, ofHeads builder.Pred) Tile {
	t := a.locate(number, number.Add(ofHeads.Select(count, 0)))
	t.loadEntries()
	return t
}

// locate reads a record, which is that of the numbered tile or of its head.
func (a Matrix) locate(number, record builder.Value) Tile {
	words := a.tiles.Offset(record, TileWords).LoadVec(0, TileWords)
	heads, rows := kernels.Coordinates(words[1], capacity)
	return Tile{a: a, number: number, first: words[0], rows: rows, heads: heads, base: words[2].And(-builder.WarpSize), from: words[2], to: words[3]}
}

// loadEntries starts all its loads before it uses any, so that their trips to memory overlap.
func (t *Tile) loadEntries() {
	a, k := t.a, t.a.k
	t.laneBits = t.rows.Max(1).Sub(1).LeadingZeros().Sub(builder.WarpSize - kernels.CeilLog2(Threads)).Max(0).Min(kernels.WarpBits)
	t.rowFrom, t.rowTo = t.row(k.ThreadID().Shr(t.laneBits))
	own := share{first: t.base.Add(k.ThreadID())}
	own.exists = kernels.Unroll(perThread, func(i int) builder.Pred {
		if i == 0 {
			return own.first.Ge(t.from).And(own.first.Lt(t.to))
		}
		return t.to.Sub(own.first).Gt(i * Threads)
	})
	unpackCols := t.loadCols(own)
	values := kernels.Filled(k, a.values.Elem(), perThread, 0)
	inOrder := func() { kernels.Set(values, own.load(a.values, 0)) }
	if a.origin == nil {
		inOrder()
	} else {
		k.IfElse(a.origin.Address().Eq(0), inOrder, func() {
			entries := own.load(*a.origin, 0)
			k.If(t.hasEntries(), func() {
				for i, entry := range entries {
					values[i].Set(a.values.Cached(ptx.CacheReadOnly).Load(entry))
				}
			})
		})
	}
	t.cols, t.values = unpackCols(), kernels.Unroll(perThread, func(i int) builder.Value { return a.conj.Apply(values[i].Get()) })
}

func (t Tile) hasEntries() builder.Pred { return t.from.Lt(t.to) }

func (t Tile) row(i builder.Value) (from, to builder.Value) {
	return t.a.Row(t.first.Add(i), i.Lt(t.rows))
}

// rowCursor goes through every so many of a tile's rows, and loads their bounds a turn ahead.
type rowCursor struct {
	tile        Tile
	i, from, to builder.Var
}

func (t Tile) rowsFrom(first builder.Value) rowCursor {
	from, to := t.row(first)
	return t.cursor(first, from, to)
}

func (t Tile) cursor(first, from, to builder.Value) rowCursor {
	return rowCursor{t, t.a.k.Var(ptx.S32, first), t.a.k.Var(ptx.S32, from), t.a.k.Var(ptx.S32, to)}
}

func (c rowCursor) hasRow() builder.Pred { return c.i.Get().Lt(c.tile.rows) }

// take returns the row's index in the tile and the entries that the tile has of it, counted from base, and moves on. Past the last row there are none.
func (c rowCursor) take(step builder.Operand) (i, from, to builder.Value) {
	t := c.tile
	clip := func(entry builder.Var) builder.Value { return entry.Get().Max(t.from).Min(t.to).Sub(t.base) }
	i, from, to = c.i.Get(), clip(c.from), clip(c.to)
	c.i.Set(i.Add(step))
	nextFrom, nextTo := t.row(c.i.Get())
	c.from.Set(nextFrom)
	c.to.Set(nextTo)
	return i, from, to
}

// isSplit returns whether the tile's ith row has heads.
func (t Tile) isSplit(i builder.Value) builder.Pred { return t.heads.Gt(0).And(i.Eq(t.rows.Sub(1))) }

// sumHeads returns the sum of every so many heads, from the first on. sums has an element for each tile.
func (t Tile) sumHeads(sums func(tile builder.Value) builder.Value, first builder.Value, step builder.Operand) builder.Value {
	sum := t.a.k.Var(t.a.values.Elem(), 0)
	t.a.k.For(first, t.heads, step, func(i builder.Value) { sum.Set(sums(t.number.Add(i).Add(1)).Add(sum)) })
	return sum.Get()
}
