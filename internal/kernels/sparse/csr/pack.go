package csr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/sparse/index"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// A product near the diagonal is bound by the bytes that it reads. There the lower
// half of a column is enough, since the tile's rows tell the rest.

const lowDoc = "the lower 16 bits of each entry's column, if all are within 32767 of their tile's first row; or null"

// PackedWords returns the size of what [Pack] writes, for entries that lie at most reach from the diagonal. It is 0 if that is too far.
func PackedWords(entries, reach int) int {
	if reach+window >= 1<<15 {
		return 0
	}
	return kernels.CeilDiv(entries, 2)
}

// Pack copies the lower halves of the columns.
type Pack struct{}

// Name implements [kernels.Variant].
func (Pack) Name() string { return "sparse-pack" }

// Write implements [kernels.Variant].
func (Pack) Write(k *builder.Kernel, _ ptx.Class) {
	pair, _ := index.Each(k, "Copies the lower 16 bits of a sparse matrix's columns.", "pairs of entries")
	entries, cols := k.Param("entries", ptx.S32, "of the matrix"), k.Ptr("col_idx", ptx.S32, "each entry's column").Offset(pair, 2)
	second := cols.When(pair.MulAdd(2, 1).Lt(entries)).Load(1)
	k.Ptr("low", ptx.S32, "written").Store(pair, cols.Load(0).And(0xffff).Or(second.Shl(16)))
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
	isPacked, words := a.low.Address().Ne(0), kernels.Filled(k, ptx.S32, perThread, 0)
	k.IfElse(isPacked, func() { kernels.Set(words, s.load(a.low, 1)) }, func() { kernels.Set(words, s.load(a.ColIdx, 0)) })
	return func() []builder.Value {
		k.If(isPacked, func() {
			toTop, origin := k.ThreadID().And(1).Eq(0).Select(1<<16, 1), t.first.Shl(16).Neg()
			for i, word := range words {
				word.Set(s.exists[i].Select(word.Get().MulAdd(toTop, origin).Shr(16).Add(t.first), 0))
			}
		})
		return kernels.Get(words)
	}
}
