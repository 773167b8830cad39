package elementwise

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const tileSize = threads * perThread

// Transpose is a [Copy] whose source is contiguous along j, and its destination along k.
//
// A block reads a tile in the source's order into shared memory, and after one
// barrier writes it in the destination's. The tile's sides are powers of two that
// the launch chooses, so thin matrices and batches of small ones fill it too.
type Transpose struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (Transpose) Name() string { return "elementwise-transpose" }

// ConjTranspose is to [Conj] what [Transpose] is to [Copy].
type ConjTranspose struct{ DType ptx.Type }

// Name implements [kernels.Variant].
func (ConjTranspose) Name() string { return "elementwise-conj-transpose" }

// planTiles returns the launch for a Copy or Conj, if it reads against the grain and gains by tiles.
func (v Map) planTiles(l *Launch, card tuning.Card, s Space) (ok bool) {
	fastest, span := s.axes().grain(0)
	table := tuning.Copy.For(card)
	if fastest == 2 || span <= table.FastSpan.Of(v.DType) {
		return false
	}
	s.axes().swap(fastest, 1)
	tiles := v.tile(l, &s)
	return span > table.CachedSpan.Of(v.DType) || tiles <= 2*kernels.CeilDiv(s.axes().count(), tileSize)
}

// tile chooses the sides of the tiles, and returns how many there are.
func (v Map) tile(l *Launch, s *Space) (tiles int) {
	all, needJ, needK := kernels.CeilLog2(tileSize), kernels.CeilLog2(s.Shape[1]), kernels.CeilLog2(s.Shape[2])
	bitsK := min(needK, all-min(needJ, kernels.WarpBits))
	bitsJ := min(needJ, all-bitsK)
	bitsI := all - bitsJ - bitsK
	tilesJ, tilesK := kernels.CeilDiv(s.Shape[1], 1<<bitsJ), kernels.CeilDiv(s.Shape[2], 1<<bitsK)
	if l.Plan = kernels.NewPlan(Transpose{v.DType}); v.Op == Conj {
		l.Plan = kernels.NewPlan(ConjTranspose{v.DType})
	}
	l.Plan = l.With("size_i", s.Shape[0], "bits_i", bitsI, "size_j", s.Shape[1], "bits_j", bitsJ,
		"size_k", s.Shape[2], "bits_k", bitsK, "tiles_j", tilesJ, "tiles_k", tilesK)
	s.listWalks(&l.Walks)
	return kernels.CeilDiv(s.Shape[0], 1<<bitsI) * tilesJ * tilesK
}

// Write implements [kernels.Variant].
func (v Transpose) Write(k *builder.Kernel, _ ptx.Class) {
	writeTiles(k, v.DType, "a", func(x value) value { return x })
}

// Write implements [kernels.Variant].
func (v ConjTranspose) Write(k *builder.Kernel, _ ptx.Class) {
	writeTiles(k, v.DType, "the conjugate of a", value.Conj)
}

func writeTiles(k *builder.Kernel, elem ptx.Type, what string, apply func(value) value) {
	k.Doc(fmt.Sprintf("Copies %s, which is best read along j, to dst, which is best written along k.\nA tile has %d elements.", what, tileSize),
		"ceil(size_i / 2^bits_i) * tiles_j * tiles_k x 1 x 1 blocks")
	k.RequireThreads(threads)
	src, dst := k.Ptr("a", elem, "the input"), k.Ptr("dst", elem, "the output")
	t := declareTile(k)
	from, to := declareWalk(k, "a"), declareWalk(k, "dst")
	staged := k.Shared("staged", elem, tileSize+tileSize>>kernels.WarpBits)

	k.Comment("Read along j.")
	var values []value
	var slots []builder.Ptr
	t.visit(1, src, from, staged, func(element, slot builder.Ptr) {
		values, slots = append(values, element.Load(0)), append(slots, slot)
	})
	for i, slot := range slots {
		slot.Store(0, values[i])
	}
	k.Barrier()
	k.Comment("Write along k.")
	t.visit(2, dst, to, staged, func(element, slot builder.Ptr) { element.Store(0, apply(slot.Load(0))) })
}

// tile is a block's box of indices.
type tile struct {
	k                  *builder.Kernel
	size, bits, corner index
}

func declareTile(k *builder.Kernel) tile {
	t := tile{k: k}
	for axis, letter := range []string{"i", "j", "k"} {
		t.size[axis] = k.Param("size_"+letter, ptx.U32, "values of "+letter)
		t.bits[axis] = k.Param("bits_"+letter, ptx.U32, "log2 of a tile's side along "+letter)
	}
	tilesJ, tilesK := kernels.DeclareDivisor(k, "tiles_j", "tiles along j"), kernels.DeclareDivisor(k, "tiles_k", "tiles along k")
	line, tileK := tilesK.Divide(k.BlockID(builder.X).Convert(ptx.U32))
	tileI, tileJ := tilesJ.Divide(line)
	t.corner = index{tileI.Shl(t.bits[0]), tileJ.Shl(t.bits[1]), tileK.Shl(t.bits[2])}
	return t
}

// place returns where the tile's nth element lies when axis fastest, j or k,
// counts first, and its slot in shared memory, which is padded against bank conflicts.
func (t tile) place(n value, fastest int) (at index, slot value) {
	for _, axis := range []int{fastest, 3 - fastest} {
		rest := n.Shr(t.bits[axis])
		at[axis], n = n.Sub(rest.Shl(t.bits[axis])), rest
	}
	at[0] = n
	slot = at[0].Shl(t.bits[1]).Add(at[1]).Shl(t.bits[2]).Add(at[2])
	return at, slot.Add(slot.Shr(kernels.WarpBits))
}

// visit gives access the thread's elements and their slots. The thread and the
// turn set different bits of an element's number, so their parts of an address
// simply add, and the turn's part is the same for the whole block.
func (t tile) visit(fastest int, memory builder.Ptr, w walk, staged builder.Ptr, access func(element, slot builder.Ptr)) {
	own, ownSlot := t.place(t.k.ThreadID().Convert(ptx.U32), fastest)
	var room index
	for axis := range own {
		own[axis] = own[axis].Add(t.corner[axis])
		room[axis] = t.size[axis].Max(own[axis]).Sub(own[axis])
	}
	memory, staged = memory.At(w.add(w.start, own)), staged.At(ownSlot)
	for turn := range perThread {
		step, slot := t.place(t.k.Const(ptx.U32, turn*threads), fastest)
		inside := step[0].Lt(room[0]).And(step[1].Lt(room[1])).And(step[2].Lt(room[2]))
		access(memory.At(w.add(t.k.Const(ptx.S64, 0), step)).When(inside), staged.At(slot))
	}
}
