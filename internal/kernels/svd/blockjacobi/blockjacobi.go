// Package blockjacobi generates the kernel that makes the columns of a large
// matrix X orthogonal, by one-sided block Jacobi. Each member of a batch is one such matrix.
//
// The columns are cut into panels. In a round the panels meet two by two, and in a sweep
// of rounds each meets every other. With P for the columns of a panel pair, side by side:
//
//	repeat rounds until a whole sweep is within the tolerance         rounds.go
//	    for each panel pair of the round, in parallel
//	        G = Pᴴ·P, the Gram matrix                                 products.go, splitk.go
//	        if a cosine in G is above the tolerance, or above 8ε
//	            Q = the product of an inner sweep's rotations of G    inner.go
//	            P = P·Q, with the longest column first                products.go
//	    wait for the member's other blocks
//
// So nearly all arithmetic is in two matrix products, yet each rotation is chosen from entries as
// accurate as their own two columns, however much the norms differ. G only chooses angles, and
// may be rough. Q must be orthogonal to full precision.
//
// X stays in global memory. Only its first rows count in G: those below are merely
// multiplied by Q, which is how the caller gets the right singular vectors. G and Q
// belong to one block of threads, and lie in its shared memory.
//
// For a complex X, G is Hermitian and Q is unitary. Only the narrow Quick variant is complex: it does as much
// arithmetic for each byte that it moves as a wide real one, and with half the threads it gains a tenth at most.
//
// The kernel has no ragged edges, since the caller pads X with zeros to whole panels and tiles. The caller also scales X so
// that G cannot overflow, and leaves out a member that is not finite: a cosine that is NaN would pass for orthogonal.
//
// Many branches go by a vote on a condition that a warp's lanes share anyway. That
// shows the assembler that they stay together, which makes barriers and shuffles cheaper.
package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// The numbers of columns in a panel pair.
const narrow, wide = 32, 64

// Variants lists the family.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Numbers {
		for _, v := range []Sweeps{{t, narrow, false}, {t, wide, false}, {t, narrow, true}} {
			if v.fits(class) {
				all = append(all, v)
			}
		}
	}
	return all
}

// Sweeps runs all the sweeps of a batch in one cooperative launch.
// Width is the columns in a panel pair. A member has whole panels, and a multiple of Width rows.
type Sweeps struct {
	DType ptx.Type
	Width int
	Quick bool // has twice the threads, for batches that leave room for them
}

// Name implements [kernels.Variant].
func (Sweeps) Name() string { return "jacobi-blocks" }

func (v Sweeps) threads() int {
	if v.Quick {
		return v.Width * v.Width / 8
	}
	return v.Width * v.Width / 16
}

// quickBlocks is how many Quick blocks a multiprocessor has the registers for.
var quickBlocks = map[ptx.Type]int{ptx.F32: 3, ptx.F64: 2, ptx.C64: 2, ptx.C128: 2}

// padding follows each row of G and of Q, so that the left factor of a matrix product is read with no bank conflicts.
const padding = 4

func (v Sweeps) square() tile.Layout { return tile.RowMajor(v.Width, v.Width).Padded(padding) }

// stages returns how many tiles of P fit in shared memory beside G and Q.
func (v Sweeps) stages(class ptx.Class) int {
	const mostStages, smallArrays = 4, 4096
	room := (class.MaxSharedBytes()-smallArrays)/v.DType.Size() - 2*v.square().Len()
	return min(mostStages, (room+v.overlap(class))/v.stageLen(class))
}

// stageLen leaves room for a tile in the layout of either product.
func (v Sweeps) stageLen(class ptx.Class) int {
	return max(tile.LeftFactor(class, v.DType, v.Width, v.Width).Len(), tile.RightFactor(class, v.DType, v.Width, v.Width).Len())
}

// overlap returns how many elements a complex G shares with the ring's last stage, which lets it fit on every card.
// That stage is free from the end of the Gram product to the update's first turn, and G is not needed for longer.
func (v Sweeps) overlap(class ptx.Class) int {
	if !v.DType.IsComplex() {
		return 0
	}
	return min(v.stageLen(class), v.square().Len())
}

func (v Sweeps) fits(class ptx.Class) bool {
	return v.stages(class) >= 2 && (v.Quick || !v.DType.IsComplex())
}

// block writes the work of one block of threads.
type block struct {
	k              *builder.Kernel
	class          ptx.Class
	all            tile.Group
	t              ptx.Type
	width, threads int

	panels, tolerance, floor builder.Value
	down, up                 tileOrder // of the Gram product, and of the update
	xT                       tile.View // the member, transposed: a row of this is a column of X

	blocks, rank  builder.Value // how many blocks share the member, and which of them this is
	splits, split builder.Value // likewise for those that share the rows of a panel pair
	arrivals      builder.Ptr   // counts the member's blocks at all their barriers
	expected      builder.Var   // its value once all have reached the latest
	partial       builder.Ptr   // a part of G from each split of the panel pair

	// Shared memory.
	square        tile.Layout // of G and Q
	pitch, stages int         // from one of their rows to the next, and in the ring
	ring          builder.Ptr
	gram, qT      builder.Ptr // G, and the transpose of Q
	places        builder.Ptr // for each column of P·Q, the column of P that it overwrites
	buffers       [2]buffer

	passes [2]pass // of the inner sweep
}

// Write implements [kernels.Variant].
func (v Sweeps) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Multiplies each pending member of X from the right by an orthogonal matrix\nthat makes the first rows of its columns orthogonal.",
		"members_at_once * member_blocks x 1 x 1 blocks, launched cooperatively")
	t := v.DType
	b := block{k: k, class: class, all: tile.Block(k, class, v.threads()), t: t, width: v.Width, threads: v.threads()}
	if k.FitBlocks(1); v.Quick {
		k.FitBlocks(quickBlocks[t])
	}

	batch := k.Param("batch", ptx.S32, "number of members")
	height := k.Param("height", ptx.S32, "rows of each, a multiple of the width")
	cols := k.Param("cols", ptx.S32, "columns of each, at least the width and a multiple of half of it")
	rows := k.Param("rows", ptx.S32, "how many rows count in dot products, a multiple of the width")
	sweeps := k.Param("sweeps", ptx.S32, "most sweeps for one member")
	b.tolerance = k.Param("tolerance", t.Real(), "the cosine up to which columns are orthogonal")
	x := k.Ptr("x", t, "X, column-major and packed")
	floors := k.Ptr("floors", t.Real(), "for each member, the squared norm up to which a column is left alone")
	pending := k.Ptr("pending", ptx.S32, "for each member, whether to work on it; cleared if it converges")
	b.blocks = k.Param("member_blocks", ptx.S32, "blocks that work on one member; with several splits, one for each of each pair of panels")
	b.splits = k.Param("splits", ptx.S32, "blocks that share the rows of a pair of panels")
	counters := k.Ptr("counters", ptx.S32, "batch + members_at_once zeros")
	partial := k.Ptr("partial", t, "with several splits, room for a Gram matrix a block")

	// The counters are a lastChange for each member (see runRounds), and then the arrivals of each set of blocks that share members.
	id := k.BlockID(builder.X)
	firstMember, membersAtOnce := id.Div(b.blocks), k.GridSize(builder.X).Div(b.blocks)
	b.panels, b.rank = cols.Div(b.width/2), id.Rem(b.blocks)
	b.split = b.rank.Rem(b.splits)
	b.arrivals, b.expected = counters.At(batch).At(firstMember), k.Var(ptx.S32, 0)
	b.partial = partial.Offset(id.Sub(b.split), b.width*b.width)
	b.orderTiles(rows, height)
	b.declareShared(v)
	b.preparePasses()

	k.For(firstMember, batch, membersAtOnce, func(member builder.Value) {
		k.ContinueIf(k.All(pending.Load(member).Eq(0)))
		b.xT = tile.View{First: x.Offset(member, cols.MulAddWide(height, 0)), RowStride: height, ColStride: 1}.AssumeAligned(kernels.VectorLength(t))
		b.floor = floors.Load(member)
		b.resetPartial()
		converged := b.runRounds(sweeps, counters.At(member).Ordered(ptx.Relaxed, ptx.GPU))
		pending.When(converged.And(b.rank.Or(k.ThreadID()).Eq(0))).Store(member, 0)
	})
}

func (b *block) declareShared(v Sweeps) {
	b.square, b.pitch, b.stages = v.square(), b.width+padding, v.stages(b.class)
	if ringLen, overlap := b.stages*v.stageLen(b.class), v.overlap(b.class); overlap > 0 {
		b.ring = b.k.Shared("ring", b.t, ringLen-overlap+b.square.Len())
		b.gram = b.ring.At(ringLen - overlap)
	} else {
		b.ring, b.gram = b.k.Shared("ring", b.t, ringLen), b.k.Shared("gram", b.t, b.square.Len())
	}
	b.qT = b.k.Shared("q", b.t, b.square.Len())
	b.declareBuffers()
	b.places = b.k.Shared("places", ptx.S32, b.width)
}
