package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// ApplyStrips multiplies matrices by stored reflectors, one at a time. A block holds a [strip] of C,
// and a thread Rows of its rows. Strips are independent, so no block waits for another.
type ApplyStrips struct {
	DType ptx.Type
	Rows  int
}

// Name implements [kernels.Variant].
func (ApplyStrips) Name() string { return "ormqr-strips" }

// Write implements [kernels.Variant].
func (v ApplyStrips) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Multiplies each m x n member of c from the left by Q or its "+adjoint(v.DType)+".", stripGrid(v.DType, v.Rows))
	s := declareStrip(k, class, v.DType, v.Rows)
	count, transposed, q, c := declareProduct(k, v.DType)

	member, index := kernels.DivMod(k.BlockID(builder.X), s.strips)
	q, c = q.member(member), c.Member(member)
	s.place(index)
	s.loadStrip(c)

	k.Comment("Apply the reflectors, a chunk at a time: first to last for the transpose of Q, and last to first for Q.")
	lastChunk := count.Sub(1).And(s.chunk.Neg())
	k.For(0, count, s.chunk, func(done builder.Value) {
		from := transposed.Select(done, lastChunk.Sub(done))
		fetched := s.chunk.Min(count.Sub(from))
		s.fetchChunk(q, from, fetched)
		k.If(s.warpEnd().Gt(0), func() { // unless the warp holds only padding
			s.applyChunk(from, fetched, func(i builder.Value) builder.Value { return transposed.Select(i, fetched.Sub(1).Sub(i)) })
		})
	})

	k.Comment("Store the product.")
	k.Barrier() // all have read the last chunk
	s.unloadStrip()
	k.Barrier()
	s.copyOut(s.groupTransfer(), c, func(builder.Value, tile.Registers) {})
}

// fetchChunk has the whole block fill the first buffers with count stored reflectors, at most a
// chunk, from number from on. Each gets its zeros and its one, and the weight -tau.
func (s *strip) fetchChunk(q stored, from, count builder.Value) {
	k, chunkBits := s.k, s.chunk.TrailingZeros()
	i := k.ThreadID().And(s.chunk.Sub(1))
	t := transfer{from.Add(i), k.ThreadID().Shr(chunkBits), k.BlockSize().Shr(chunkBits), s.buffer(i)}
	k.Barrier() // all have read what the buffers held before
	k.If(i.Lt(count), func() {
		factor := q.tau.At(t.col, 0).When(t.first.Eq(0)).Load(0)
		s.copyIn(t, q.a, q.conjV, t.col, true)
		t.buffer.header.When(t.first.Eq(0)).Store(0, q.conjTau.Apply(factor).Neg())
	})
	k.Barrier()
}

// applyChunk applies what [strip.fetchChunk] has brought, and takes buffer order(i) as the ith. Warps need not
// wait for each other here. The band that has the diagonal of the chunk's lowest-numbered reflector picks the copy of the loop.
func (s *strip) applyChunk(from, count builder.Value, order func(i builder.Value) builder.Value) {
	k, bandTop := s.k, from.Add(s.padRows).Shr(s.downBits).And(-s.band())
	for top := 0; top < s.rows; top += s.band() {
		k.If(bandTop.Eq(top), func() {
			k.For(0, count, 1, func(i builder.Value) { s.reflect(s.buffer(order(i)), top, nil) })
		})
	}
}
