package sptrsv

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// These kernels turn the sorted steps into slots, in the order of this file.

const (
	orderDoc   = "the step at each position, or null if it is the position itself"
	startsDoc  = "the first slot of each position, and then the number of slots in use;\nor null if every row has one slot"
	entriesDoc = "entries in a slot"
	homesDoc   = "the last slot of each step"
	linksDoc   = "the links of the slots' records"
	piecesDoc  = "for each warp of slots, how many earlier warps hold pieces of a row that ends in it"
	gatesDoc   = "for each block of the solve, a slot to wait for before any other, or -1"
)

// Widths counts the slots of each row. Its prefix sums are the rows' first slots.
type Widths struct{}

// Name implements [kernels.Variant].
func (Widths) Name() string { return "sparse-widths" }

// Write implements [kernels.Variant].
func (Widths) Write(k *builder.Kernel, _ ptx.Class) {
	position, count := index.Each(k, "Counts the slots that the row at each position takes, and ends the list with a zero.", "rows")
	entries, multiple := k.Param("entries", ptx.S32, entriesDoc), k.Param("multiple", ptx.S32, "a power of two that each count is rounded up to")
	order, spans := k.Ptr("order", ptx.S32, orderDoc), k.Ptr("spans", ptx.S32, spansDoc)
	widths := k.Ptr("widths", ptx.S32, "count + 1 words, written")

	last := loadSpan(spans, index.Follow(order, position)).count.Max(1).Sub(1).Div(entries)
	widths.Store(position, last.Or(multiple.Sub(1)).Add(1))
	widths.When(position.Eq(0)).Store(count, 0)
}

// Homes finds the slot in which each step's solution appears.
type Homes struct{}

// Name implements [kernels.Variant].
func (Homes) Name() string { return "sparse-homes" }

// Write implements [kernels.Variant].
func (Homes) Write(k *builder.Kernel, _ ptx.Class) {
	position, _ := index.Each(k, "Lists the last slot of each step.", "rows")
	order, starts, homes := k.Ptr("order", ptx.S32, orderDoc), k.Ptr("starts", ptx.S32, startsDoc), k.Ptr("homes", ptx.S32, "written")
	homes.Store(index.Follow(order, position), index.Follow(starts, position.Add(1)).Sub(1))
}

// positionOf returns the position of the row that has the slot, or n for padding.
// Every row has a slot, so the search is only as wide as the number of
// further ones: with a null starts there is nothing to search.
func positionOf(k *builder.Kernel, slot, n builder.Value, starts builder.Ptr) builder.Value {
	from := slot.Sub(index.Follow(starts, n).Sub(n)).Max(0).Min(n)
	return index.Search(k, from, slot.Min(n), func(p builder.Value) builder.Pred { return starts.At(p).Load(1).Gt(slot) })
}

// Gates chooses for each block of the solve a slot some bands before it.
type Gates struct{}

// Name implements [kernels.Variant].
func (Gates) Name() string { return "sparse-gates" }

// Write implements [kernels.Variant].
func (Gates) Write(k *builder.Kernel, _ ptx.Class) {
	block, _ := index.Each(k, "Chooses the gates of the solve: each is as far into an earlier band as the block is into its own.", "blocks of the solve")
	n, bandBits := k.Param("n", ptx.S32, "number of rows"), k.Param("band_bits", ptx.S32, "a band is a level without this many bits")
	levels, starts := k.Ptr("levels", ptx.S32, "the level at each position"), k.Ptr("starts", ptx.S32, startsDoc)
	gates := k.Ptr("gates", ptx.S32, "written; "+gatesDoc)

	position := positionOf(k, block.Mul(SlotsPerGate), n, starts)
	bandAt := func(p builder.Value) builder.Value { return levels.Load(p).Shr(bandBits) }
	begin := func(band builder.Value) builder.Value {
		return index.Search(k, 0, position, func(p builder.Value) builder.Pred { return bandAt(p).Ge(band) })
	}
	own := bandAt(position)
	earlier := own.Sub(bandBits.Eq(0).Select(3, 2)) // any nearer, and the block would start to poll late
	gate := begin(earlier).Add(position.Sub(begin(own))).Min(begin(earlier.Add(1)).Sub(1))
	gates.Store(block, earlier.Ge(0).Select(index.Follow(starts, gate.Max(0)), none))
}

// Link writes the slots' links, and where their coefficients come from.
type Link struct{}

// Name implements [kernels.Variant].
func (Link) Name() string { return "sparse-link" }

// Write implements [kernels.Variant].
func (Link) Write(k *builder.Kernel, _ ptx.Class) {
	slot, _ := index.Each(k, "Writes the record of each slot.", "slots, a multiple of 32")
	s := declareSteps(k)
	entries, unit := k.Param("entries", ptx.S32, entriesDoc), k.Param("unit", ptx.S32, "1 if the diagonal counts as ones, else 0")
	input := func(name, doc string) builder.Ptr { return k.Ptr(name, ptx.S32, doc).Cached(ptx.CacheReadOnly) }
	colIdx, origin := input("col_idx", "each entry's column"), input("origin", "where each entry's value is, or null if at its own index")
	order, spans, starts, homes := input("order", orderDoc), input("spans", spansDoc), input("starts", startsDoc), input("homes", homesDoc)
	links := record(k.Ptr("links", ptx.S32, "written; "+linksDoc), slot, entries)
	sources := record(k.Ptr("sources", ptx.S32, "written; "+sourcesDoc), slot, entries)
	pieces := k.Ptr("pieces", ptx.S32, "written; "+piecesDoc)

	k.Comment("Find the slot's row. Padding goes on past the end of the last one.")
	position := positionOf(k, slot, s.n, starts)
	inUse := position.Lt(s.n)
	position = position.Min(s.n.Sub(1))
	start, home := index.Follow(starts, position), index.Follow(starts, position.Add(1)).Sub(1)
	own := loadSpan(spans, index.Follow(order, position))
	sourceOf := func(entry builder.Value, exists builder.Pred) builder.Value {
		return exists.Select(index.Follow(origin.When(exists), entry), none)
	}

	k.Comment("Look up all the entries before storing any, so that the loads overlap.")
	first := slot.Sub(start).Mul(entries)
	records := kernels.Unroll(maxEntries, func(e int) [2]builder.Value {
		entry, exists := first.Add(e).MulAdd(s.direction, own.first), first.Add(e).Lt(own.count).And(entries.Gt(e))
		return [2]builder.Value{homes.When(exists).LoadOr(s.flip(colIdx.When(exists).Load(entry)), none), sourceOf(entry, exists)}
	})
	for e, linkAndSource := range records {
		links.When(entries.Gt(e)).Store(e*warpSize, linkAndSource[0])
		sources.When(entries.Gt(e)).Store(e*warpSize, linkAndSource[1])
	}
	isHome, last := slot.Eq(home), entries.Mul(warpSize)
	links.Store(last, isHome.Select(own.row, inUse.Select(none, padding)))
	sources.Store(last, isHome.And(unit.Eq(0)).Select(sourceOf(own.diagonal, own.diagonal.Ne(none)), one))

	warp := slot.Shr(kernels.WarpBits)
	pieces.When(k.Lane().Eq(0)).Store(warp, home.Shr(kernels.WarpBits).Eq(warp).Select(warp.Sub(start.Shr(kernels.WarpBits)), 0))
}
