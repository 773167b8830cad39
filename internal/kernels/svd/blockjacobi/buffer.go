package blockjacobi

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// buffer is one half of the double buffer: what step s of a pass leaves for step s+1.
type buffer struct {
	entries builder.Ptr // G off its diagonal, before the rotations of step s
	rough   builder.Ptr // those rotations: a cosine and a sine for each pair
	norms   builder.Ptr // G's diagonal after them, by position
	exact   builder.Ptr // the rotations of step s-1: for each pair, the sine and the tangent of half the angle
}

// declareBuffers borrows Q's memory, which is free until the inner sweep ends. The norms and
// the exact rotations have arrays of their own, in which the second half follows the first.
func (b *block) declareBuffers() {
	entries := 4*across(b.width).submatrices() + b.width/2
	norms, exact := b.k.Shared("norms", b.t.Real(), 2*b.width), b.k.Shared("exact", b.t, 2*b.width)
	for i := range b.buffers {
		first := b.qT.At(i * (entries + b.width))
		b.buffers[i] = buffer{first, first.At(entries), norms.At(i * b.width), exact.At(i * b.width)}
	}
}

// A buffer keeps G's entries by position. Two pairs of a tournament cross in a 2×2 submatrix, which
// needs no other entry to be rotated from both sides. As G is Hermitian, a pair's rows are kept only for the
// half of the tournament's pairs that follow it, going round. These are the submatrices of four pairs:
//
//	pair   0  1  2  3
//	   0   ·  0  4  ·
//	   1   ·  ·  1  5
//	   2   6  ·  ·  2      6 and 7 are redundant: they are the transposes of 4 and 5
//	   3   3  7  ·  ·
//
// Entry (i, j) of submatrix n lies at (2i + j)·submatrices + n, so that neighbouring threads
// use neighbouring banks. The entries between each pair's own two columns come last.
func (o ordering) submatrices() int { return o.pairs() * o.size / 4 }

// pairsOf returns the pair of a submatrix's rows, and that of its columns.
func (o ordering) pairsOf(submatrix builder.Value) (ofRows, ofCols builder.Value) {
	between, ofRows := kernels.Coordinates(submatrix, o.pairs())
	return ofRows, ofRows.Add(between).Add(1).And(o.size/2 - 1).Or(ofRows.And(-o.size / 2))
}

func (o ordering) isRedundant(submatrix builder.Value) builder.Pred {
	return submatrix.Ge(o.submatrices() - o.pairs()).And(submatrix.And(o.size / 4).Ne(0))
}

// mirrored is a bit in the offset of a complex entry. It says that the buffer keeps the
// entry's mirror image across G's diagonal, which is its conjugate.
const mirrored = 1 << 15

// offsets returns, by rows, where a buffer keeps the entries at which some positions of a tournament cross others.
func (b *block) offsets(o ordering, rows, cols []builder.Value) (all []builder.Value) {
	rowSides, colPairs, colSides := each(rows, o.side), each(cols, o.pairAt), each(cols, o.side)
	for i, p := range each(rows, o.pairAt) {
		for j, q := range colPairs {
			between := q.Add(p.Not()).And(o.size/2 - 1)
			submatrix, transpose := between.MulAdd(o.pairs(), p), between.MulAdd(-o.pairs(), q).Add((o.size/2-2)*o.pairs())
			entry := submatrix.Lt(transpose).Select(rowSides[i].MulAdd(2, colSides[j]), colSides[j].MulAdd(2, rowSides[i]))
			offset := p.Eq(q).Select(p.Add(4*o.submatrices()), entry.MulAdd(o.submatrices(), submatrix.Min(transpose)))
			if b.t.IsComplex() {
				offset = p.Eq(q).Select(rowSides[i], submatrix.Lt(transpose).Select(0, 1)).MulAdd(mirrored, offset)
			}
			all = append(all, offset)
		}
	}
	return all
}

// nextOffsets is offsets for the same entries after the columns' next move.
func (b *block) nextOffsets(o ordering, rows, cols []builder.Value) []builder.Value {
	return b.offsets(o, each(rows, o.next), each(cols, o.next))
}

// place is where a buffer keeps an entry of G, and whether as its conjugate.
type place struct {
	offset      builder.Value
	conjugation kernels.Conjugation
}

func (b *block) placeAt(offset builder.Value) place {
	if !b.t.IsComplex() {
		return place{offset: offset}
	}
	return place{offset.And(mirrored - 1), kernels.ConjugationIf(b.k, kernels.Over(offset, mirrored).Bitcast(ptx.U32))}
}

// stepPlaces returns the places that a thread uses in each step.
func (b *block) stepPlaces(a addresses) []place {
	return kernels.Unroll(len(a), func(i int) place { return b.placeAt(a.step(i)) })
}

func (p place) load(entries builder.Ptr) builder.Value {
	return p.conjugation.Apply(entries.Load(p.offset))
}

func (p place) store(entries builder.Ptr, x builder.Value) {
	entries.Store(p.offset, p.conjugation.Apply(x))
}

// addresses is the offsets in a buffer of some entries of G: where a thread reads or writes them in each step, and then
// where the second pass finds them at its start. They are slow to compute, so they are kept, two to a register.
type addresses []builder.Value

func pack(step, start []builder.Value) (a addresses) {
	for two := range slices.Chunk(slices.Concat(step, start), 2) {
		a = append(a, two[1].MulAdd(1<<16, two[0]))
	}
	return a
}

func (a addresses) step(i int) builder.Value  { return a[i/2].Shr(i % 2 * 16).And(1<<16 - 1) }
func (a addresses) start(i int) builder.Value { return a.step(len(a) + i) }

// storeRotation stores the two numbers of a pair's rotation, in one access if they fit.
func storeRotation(all builder.Ptr, pair, first, second builder.Value) {
	to := repeatable(all).At(pair.Mul(2))
	if kernels.VectorLength(all.Elem()) > 1 {
		to.StoreVec(0, first, second)
		return
	}
	to.Store(0, first)
	to.Store(1, second)
}

// repeatable lets several threads store the same value in one place, since a guard would become a branch.
func repeatable(p builder.Ptr) builder.Ptr { return p.Ordered(ptx.Relaxed, ptx.Block) }
