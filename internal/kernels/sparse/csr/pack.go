package csr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A product is bound by the bytes that it reads, so it reads only as many of a column as it
// needs. Near the diagonal the lowest two are enough, since the tile's rows tell the rest.

const (
	lowDoc  = "the lowest two bytes of each entry's column, or null to read col_idx"
	highDoc = "the third byte of each entry's column, or null if all are within 32767 of their tile's first row"
)

// PackedWords returns the sizes of the two arrays that [Pack] writes, for entries
// that lie at most reach from the diagonal. An array that is of no use has size 0.
func PackedWords(entries, cols, reach int) (low, high int) {
	quads := kernels.CeilDiv(entries, 4)
	switch {
	case reach+window < 1<<15:
		return 2 * quads, 0
	case cols <= 1<<24:
		return 2 * quads, quads
	}
	return 0, 0
}

// Pack copies the lower bytes of the columns.
type Pack struct{}

// Name implements [kernels.Variant].
func (Pack) Name() string { return "sparse-pack" }

// Write implements [kernels.Variant].
func (Pack) Write(k *builder.Kernel, _ ptx.Class) {
	quad, _ := index.Each(k, "Copies the lower bytes of a sparse matrix's columns.", "groups of four entries")
	entries, colIdx := k.Param("entries", ptx.S32, "of the matrix"), k.Ptr("col_idx", ptx.S32, "each entry's column")
	low, high := k.Ptr("low", ptx.S32, "written; two bytes for each entry"), k.Ptr("high", ptx.S32, "written unless null; a byte for each entry")

	cols := kernels.Unroll(4, func(i int) builder.Value {
		entry := quad.MulAdd(4, i)
		return colIdx.When(entry.Lt(entries)).Load(entry)
	})
	for i := range 2 {
		low.Offset(quad, 2).Store(i, cols[2*i].And(0xffff).Or(cols[2*i+1].Shl(16)))
	}
	high.When(high.Address().Ne(0)).Store(quad, kernels.Sum(kernels.Unroll(4, func(i int) builder.Value { return cols[i].Shr(16).Shl(8 * i) })...))
}

// share is the entries of a tile that one thread has: first, first + Threads and so on.
type share struct {
	first  builder.Value
	exists []builder.Pred
}

// load returns the elements of p that hold the entries, if each holds 2^packing of them. It
// marks them as used once, so that the caches keep x instead.
func (s share) load(p builder.Ptr, packing int) []builder.Value {
	p = p.Cached(ptx.CacheStreaming).At(s.first.Shr(packing))
	return kernels.Unroll(perThread, func(i int) builder.Value { return p.When(s.exists[i]).Load(i * Threads >> packing) })
}

// loadCols starts to load the columns, and returns how to unpack them. Entries that do not exist get 0.
func (t Tile) loadCols(s share) (unpack func() []builder.Value) {
	a, k := t.a, t.a.k
	isPacked, hasHigh := a.low.Address().Ne(0), a.high.Address().Ne(0)
	words, highs := kernels.Filled(k, ptx.S32, perThread, 0), kernels.Filled(k, ptx.S32, perThread, 0)
	k.IfElse(isPacked, func() { kernels.Set(words, s.load(a.low, 1)) }, func() { kernels.Set(words, s.load(a.ColIdx, 0)) })
	k.If(hasHigh, func() { kernels.Set(highs, s.load(a.high, 2)) })
	return func() []builder.Value {
		low := func(i int) builder.Value { return words[i].Get().Shr(k.ThreadID().And(1).Mul(16)) }
		k.IfElse(hasHigh, func() {
			for i, word := range words {
				word.Set(highs[i].Get().Shr(k.ThreadID().And(3).Mul(8)).And(0xff).MulAdd(1<<16, low(i).And(0xffff)))
			}
		}, func() {
			k.If(isPacked, func() {
				for i, word := range words {
					word.Set(s.exists[i].Select(low(i).Sub(t.first).Shl(16).Shr(16).Add(t.first), 0))
				}
			})
		})
		return kernels.Get(words)
	}
}
