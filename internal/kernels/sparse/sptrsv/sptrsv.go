// Package sptrsv generates the kernels that schedule a sparse triangle and solve with it.
//
// Substitution takes the rows in steps: from the top for a lower triangle, and
// from the bottom for an upper one. A row's level is one more than the highest
// level among the rows that it needs. Sorting the steps stably by band, which is
// a level without its lowest bits, gives each row a position after all it needs.
//
// In that order the rows are cut into slots of a few entries, and a lane of the
// solve owns one slot. A short row has one, and a long row spreads over as many
// lanes, warps and blocks as it takes. The last slot of a row is its home, where
// the solution appears.
//
// Each slot has a record of Entries + 1 links and as many coefficients. A link
// is the home of the row that an entry multiplies; the last link is the slot's own
// row, and the last coefficient is its diagonal. The records of a warp are
// interleaved, so that its loads are coalesced.
package sptrsv

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const (
	warpSize   = builder.WarpSize
	allLanes   = uint32(1<<warpSize - 1)
	maxEntries = 8 // in a slot

	none    = -1 // the link or source of an absent entry, and the row of a slot that is no home
	padding = -2 // the row of a slot that only fills the last warp
	one     = -2 // the source of a diagonal that is not stored and counts as 1
)

// entryCounts are the sizes of a slot.
var entryCounts = []int{2, 3, 4, 6, maxEntries}

// Variants lists the family.
func Variants(ptx.Class) []kernels.Variant {
	all := []kernels.Variant{Levels{}, Widths{}, Homes{}, Gates{}, Link{}}
	for _, t := range kernels.Numbers {
		all = append(all, Gather{t}, Collect{t})
		for _, entries := range entryCounts {
			all = append(all, Solve{t, entries}, SolveColumns{t, entries}, Publish{t, entries})
		}
	}
	return all
}

// Layout is how a triangle is cut into slots and ordered.
type Layout struct {
	Entries  int // in a slot
	Multiple int // every row's number of slots is a multiple of this, which keeps usual rows within a warp
	BandBits int // levels that differ only in this many lowest bits share a band
}

// LayoutFor suits a triangle of n rows with that many entries off the diagonal.
//
// Wide bands put rows that need one another into one warp, which saves trips
// through memory, but they make the warp fire more often. That pays only
// where a row has no more than two needs.
func LayoutFor(card tuning.Card, t ptx.Type, n, entries int) Layout {
	mean := kernels.CeilDiv(entries, max(1, n))
	if mean > maxEntries {
		return Layout{Entries: maxEntries, Multiple: min(kernels.CeilPow2(kernels.CeilDiv(mean, maxEntries)), warpSize)}
	}
	class, _ := slices.BinarySearch(entryCounts, mean)
	l := Layout{Entries: entryCounts[class], Multiple: 1}
	if class == 0 {
		l.BandBits = tuning.Sparse.For(card).BandBits.Of(t)
	}
	return l
}

// record returns the first element of a slot's record. Element e is e·warpSize further on.
func record(records builder.Ptr, slot builder.Value, entries builder.Value) builder.Ptr {
	return records.Offset(slot.And(-warpSize), entries.Add(1)).At(slot.And(warpSize - 1))
}

// Rows is the order of a schedule's rows, for other kernels that follow it.
type Rows struct {
	entries builder.Value
	links   builder.Ptr
}

// DeclareRows declares the arguments entries and links.
func DeclareRows(k *builder.Kernel) Rows {
	return Rows{k.Param("entries", ptx.S32, entriesDoc), k.Ptr("links", ptx.S32, linksDoc)}
}

// At returns the row whose home is the slot, or a negative number if it is no home.
func (r Rows) At(slot builder.Value) builder.Value {
	return record(r.links, slot, r.entries).Load(r.entries.Mul(warpSize))
}

// steps numbers rows in the order of substitution.
type steps struct{ n, direction builder.Value }

func declareSteps(k *builder.Kernel) steps {
	return steps{k.Param("n", ptx.S32, "number of rows"), k.Param("direction", ptx.S32, "1 for the lower triangle, -1 for the upper")}
}

// flip turns a row into its step, or a step into its row.
func (s steps) flip(i builder.Value) builder.Value {
	return i.MulAdd(s.direction, s.direction.Lt(0).Select(s.n.Sub(1), 0))
}

// span is a row's part of the triangle. Its entries are first, first + direction,
// and so on towards the diagonal, so those needed last come last.
type span struct {
	first, count builder.Value
	diagonal     builder.Value // its entry, or none
	row          builder.Value
}

// SpanWords is the size of a span in memory.
const SpanWords = 4

const spansDoc = "for each step: its entry farthest from the diagonal, how many it has off the diagonal,\nits diagonal entry or -1, and its row; 16-byte aligned"

func loadSpan(spans builder.Ptr, step builder.Value) span {
	words := spans.Offset(step, SpanWords).LoadVec(0, SpanWords)
	return span{words[0], words[1], words[2], words[3]}
}

func laneBit(k *builder.Kernel, lane builder.Value) builder.Value {
	return k.Const(ptx.U32, 1).Shl(lane)
}
