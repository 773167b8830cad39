// Package blockjacobi generates the kernel that makes the columns of a large
// matrix orthogonal, by one-sided block Jacobi.
//
// The columns are cut into panels, which meet in pairs, round after round. For
// each pair the kernel forms the Gram matrix, makes one sweep of plane rotations
// over that in shared memory, and multiplies the columns by the product of the
// rotations. So nearly all arithmetic is in matrix products, yet each rotation
// is chosen from entries as accurate as their own two columns, however much the
// norms differ.
package blockjacobi

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// The numbers of columns in a pair of panels.
const narrow, wide = 32, 64

// Variants lists the family.
func Variants(class ptx.Class) (all []kernels.Variant) {
	for _, t := range kernels.Floats {
		for _, v := range []Sweeps{{t, narrow, false}, {t, wide, false}, {t, narrow, true}} {
			if v.fits(class) {
				all = append(all, v)
			}
		}
	}
	return all
}

// Sweeps runs all the sweeps of a batch in one cooperative launch.
// Width is the columns in a pair of panels. Members have whole panels, and whole multiples of it in rows.
type Sweeps struct {
	DType ptx.Type
	Width int
	Quick bool // has twice the threads, for batches that leave room for them
}

func (v Sweeps) threads() int {
	if v.Quick {
		return v.Width * v.Width / 8
	}
	return v.Width * v.Width / 16
}

// quickBlocks is how many Quick blocks a multiprocessor has the registers for.
var quickBlocks = map[ptx.Type]int{ptx.F32: 3, ptx.F64: 2}

// Name implements [kernels.Variant].
func (Sweeps) Name() string { return "jacobi-blocks" }

// layouts says how a block uses its shared memory.
type layouts struct {
	square                tile.Layout // the Gram matrix, and the product of the rotations
	pitch                 int         // of its rows
	leftChunk, rightChunk tile.Layout // Width rows of a pair, transposed, as either factor of a product
	stages                int         // chunks in the ring
}

func (v Sweeps) layouts(class ptx.Class) layouts {
	const mostStages, smallArrays = 4, 4096
	const padding = 4 // which keeps the reads of a left factor free of bank conflicts
	l := layouts{
		square:     tile.RowMajor(v.Width, v.Width).Padded(padding),
		pitch:      v.Width + padding,
		leftChunk:  tile.LeftFactor(class, v.DType, v.Width, v.Width),
		rightChunk: tile.RightFactor(class, v.DType, v.Width, v.Width),
	}
	room := (class.MaxSharedBytes()-smallArrays)/v.DType.Size() - 2*l.square.Len()
	l.stages = min(mostStages, room/l.rightChunk.Len())
	return l
}

func (v Sweeps) fits(class ptx.Class) bool { return v.layouts(class).stages >= 2 }

// block writes one block's work.
//
// A crew of blocks has one member at a time. In each round they share out the
// pairs, or if there are blocks to spare, slices of the pairs' rows. They meet
// after each round, and in between slices wait for each other's Gram matrices. The
// launch is cooperative, so all of them run.
type block struct {
	k              *builder.Kernel
	class          ptx.Class
	t              ptx.Type
	width, threads int

	panels           builder.Value
	down, up         route
	tolerance, floor builder.Value
	x                tile.View // the member, transposed

	crewSize, rank builder.Value
	slices, slice  builder.Value
	arrivals       builder.Ptr // counts the crew's blocks at all its meetings
	expected       builder.Var
	partial        builder.Ptr // the Gram matrices of the slices of the block's pair

	layouts
	ring            builder.Ptr
	gram, rotations tile.View // a row of rotations makes one new column
	notes, places   builder.Ptr

	shifts []shift
}

// Write implements [kernels.Variant].
func (v Sweeps) Write(k *builder.Kernel, class ptx.Class) {
	k.Doc("Multiplies each pending member of X from the right by an orthogonal matrix\nthat makes the first rows of its columns orthogonal.",
		"crews * crew_size x 1 x 1 blocks, launched cooperatively")
	t, width := v.DType, v.Width
	b := block{k: k, class: class, t: t, width: width, threads: v.threads()}
	k.RequireThreads(b.threads)
	if k.FitBlocks(1); v.Quick {
		k.FitBlocks(quickBlocks[t])
	}

	batch := k.Param("batch", ptx.S32, "number of members")
	height := k.Param("height", ptx.S32, "rows of each, a multiple of the width")
	cols := k.Param("cols", ptx.S32, "columns of each, at least the width and a multiple of half of it")
	rows := k.Param("rows", ptx.S32, "how many rows count in dot products, a multiple of the width")
	sweeps := k.Param("sweeps", ptx.S32, "most sweeps for one member")
	b.tolerance = k.Param("tolerance", t, "the cosine up to which columns are orthogonal")
	x := k.Ptr("x", t, "X, column-major and packed")
	floors := k.Ptr("floors", t, "for each member, the squared norm up to which a column is left alone")
	pending := k.Ptr("pending", ptx.S32, "for each member, whether to work on it; cleared if it converges")
	b.crewSize = k.Param("crew_size", ptx.S32, "blocks that work on one member; with several slices, one for each of each pair")
	b.slices = k.Param("slices", ptx.S32, "blocks that share the rows of a pair")
	counters := k.Ptr("counters", ptx.S32, "batch + crews zeros")
	partial := k.Ptr("partial", t, "with several slices, room for a Gram matrix a block")

	b.panels = cols.Div(width / 2)
	crew := b.joinCrew(counters, batch, partial)
	b.planRoutes(rows, height)
	b.declareShared(v)
	b.shifts = b.assignRoles()
	k.For(crew, batch, k.GridSize(builder.X).Div(b.crewSize), func(member builder.Value) {
		k.ContinueIf(k.All(pending.Load(member).Eq(0)))
		b.x = tile.View{First: x.Offset(member, cols.MulAddWide(height, 0)), RowStride: height, ColStride: 1}
		b.floor = floors.Load(member)
		b.clearSlices()
		converged := b.iterate(sweeps, counters.At(member).Ordered(ptx.Relaxed, ptx.GPU))
		pending.When(converged.And(b.rank.Or(k.ThreadID()).Eq(0))).Store(member, 0)
	})
}

// joinCrew finds the block's place in its crew, and returns the crew's number.
// The crews' counters follow those of the batch's members.
func (b *block) joinCrew(counters builder.Ptr, batch builder.Value, partial builder.Ptr) builder.Value {
	id := b.k.BlockID(builder.X)
	crew := id.Div(b.crewSize)
	b.rank = id.Rem(b.crewSize)
	b.slice = b.rank.Rem(b.slices)
	b.arrivals, b.expected = counters.At(batch).At(crew), b.k.Var(ptx.S32, 0)
	b.partial = partial.Offset(id.Sub(b.slice), b.width*b.width)
	return crew
}

func (b *block) declareShared(v Sweeps) {
	k, t := b.k, v.DType
	b.layouts = v.layouts(b.class)
	square := func(name string) tile.View {
		return tile.View{First: k.Shared(name, t, b.square.Len()), RowStride: b.pitch, ColStride: 1}
	}
	b.ring = k.Shared("ring", t, b.stages*b.rightChunk.Len())
	b.gram, b.rotations = square("gram"), square("rotations")
	b.notes, b.places = k.Shared("notes", t, 4*b.width), k.Shared("places", ptx.S32, b.width)
}

// iterate goes through rounds until a whole sweep of them has changed nothing,
// and returns whether that happened. changed holds the number of rounds up to
// the last that did change something. A block that runs ahead may raise it while
// another reads it, but only if the rounds go on either way.
func (b *block) iterate(sweeps builder.Value, changed builder.Ptr) builder.Pred {
	k, rounds := b.k, b.rounds()
	done, idle, round := k.Var(ptx.S32, 0), k.Var(ptx.S32, 0), k.Var(ptx.S32, 0)
	firstPair, pairStep := b.rank.Div(b.slices), b.crewSize.Div(b.slices)
	k.While(func() builder.Pred { return k.All(idle.Get().Lt(rounds).And(done.Get().Lt(sweeps.Mul(rounds)))) }, func() {
		done.Set(done.Get().Add(1))
		k.For(firstPair, b.panels.Shr(1), pairStep, func(index builder.Value) {
			p := b.pairOf(round.Get(), index)
			k.ContinueIf(b.formGram(p, done.Get()).Eq(0))
			changed.When(k.ThreadID().Eq(0)).Store(0, done)
			b.transform(p, func() {
				b.rotate()
				b.sort()
			})
		})
		round.Set(kernels.Wrap(round.Get().Add(1), rounds))
		b.meet()
		idle.Set(idle.Get().Add(1)) // at most; memory is only asked if that would end the rounds
		k.If(idle.Get().Ge(rounds), func() { idle.Set(done.Get().Sub(changed.Load(0))) })
	})
	return idle.Get().Ge(rounds)
}

// pair is the numbers of two panels, the lower first.
type pair [2]builder.Value

// rounds returns how many make a sweep: an odd number.
func (b *block) rounds() builder.Value { return b.panels.Sub(1).Or(1) }

// pairOf returns a pair of a round robin. The numbers of the panels that meet add up to the round's,
// modulo the rounds. The panel left over meets the last, or sits out if the number of panels is odd.
func (b *block) pairOf(round, index builder.Value) pair {
	last, index := b.rounds(), index.Add(b.panels.And(1))
	middle := round.And(1).MulAdd(last, round).Shr(1)
	one, other := kernels.Wrap(middle.Add(index), last), index.Eq(0).Select(last, kernels.Wrap(middle.Add(last).Sub(index), last))
	return pair{one.Min(other), one.Max(other)}
}

// meet is a barrier for the whole crew, which also orders its accesses to global memory.
func (b *block) meet() {
	k := b.k
	k.Barrier()
	k.If(b.crewSize.Gt(1), func() {
		b.expected.Set(b.crewSize.Add(b.expected))
		b.arrivals.Ordered(ptx.Release, ptx.GPU).When(k.ThreadID().Eq(0)).AtomicAdd(0, 1)
		k.If(k.ThreadID().Eq(builder.WarpSize), func() { // of another warp, which need not wait for the addition
			mailbox.AwaitCount(k, b.arrivals, b.expected.Get(), k.Const(ptx.S32, 0))
		})
	})
	k.Barrier()
}
