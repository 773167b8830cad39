package tile

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Group is the threads that work together with the calling one: some lanes of a warp, a warp,
// or several. Its verbs are collective. For a group of [Lanes], all lanes of the warp must make
// each call, and for one of several warps all the threads that its barrier waits for.
type Group struct {
	k     *builder.Kernel
	class ptx.Class

	span, stride builder.Operand // the threads lie within span, and stride apart
	masks        []int           // the distances at which lanes meet in a reduction, if they are constants

	firstWarp builder.Operand // nil for a group within a warp
	barrier   int
	isBlock   bool
	scratch   map[scratchKey]builder.Ptr // that the reductions of several warps share
}

// Lanes divides each warp into groups of n neighbours, a power of two that is at most
// [builder.WarpSize]. If n is no constant, the group can reduce and broadcast, but holds no tiles.
func Lanes(k *builder.Kernel, class ptx.Class, n builder.Operand) Group {
	if c, ok := constant(n); ok && (!isPow2(c) || c > builder.WarpSize) {
		k.Fail("a group has 1, 2, 4, 8, 16 or 32 lanes, not %d", c)
		n = builder.WarpSize
	}
	return Group{k: k, class: class, span: narrow(n), stride: 1}.withMasks()
}

// Block returns the group of the whole block, and requires that to have so many threads,
// a multiple of [builder.WarpSize]. With 0 each launch chooses such a number.
func Block(k *builder.Kernel, class ptx.Class, threads int) Group {
	if threads < 0 || threads%builder.WarpSize != 0 {
		k.Fail("a block's group needs whole warps, not %d threads", threads)
		threads = builder.WarpSize
	}
	g := Group{k: k, class: class, span: threads, stride: 1, firstWarp: 0, isBlock: true, scratch: map[scratchKey]builder.Ptr{}}
	if threads == 0 {
		g.span = k.BlockSize()
	} else {
		k.RequireThreads(threads)
	}
	return g
}

// Warps returns the group of count warps of the block from the first on, as for warp specialisation.
// They meet at a named barrier, from 1 to 15, or with 0 at the block's, which all its threads must then reach.
func Warps(k *builder.Kernel, class ptx.Class, first, count builder.Operand, barrier int) Group {
	if c, ok := constant(count); ok && (c < 1 || c > builder.WarpSize) {
		k.Fail("a group has 1 to 32 warps, not %d", c)
		count = 1
	}
	return Group{k: k, class: class, span: times(narrow(count), builder.WarpSize), stride: 1, firstWarp: narrow(first), barrier: barrier, scratch: map[scratchKey]builder.Ptr{}}
}

// Warp returns the group of the thread's own warp.
func (g Group) Warp() Group { return Lanes(g.kernel(), g.class, builder.WarpSize) }

// Interleaved deals a group of [Lanes] out to n groups, a lane to each in turn. n is a power of two.
func (g Group) Interleaved(n builder.Operand) Group {
	span, known := constant(g.span)
	if c, ok := constant(n); g.firstWarp != nil || !isOne(g.stride) || ok && (!isPow2(c) || known && c > span) {
		g.kernel().Fail("only neighbouring lanes of a warp can be interleaved, into a power of two of groups with a lane or more each")
		return g
	}
	g.stride = narrow(n)
	return g.withMasks()
}

func (g Group) withMasks() Group {
	g.masks = nil
	if span, stride, ok := g.constants(); ok {
		for mask := span / 2; mask >= stride; mask /= 2 {
			g.masks = append(g.masks, mask)
		}
	}
	return g
}

func (g Group) constants() (span, stride int, ok bool) {
	span, knowsSpan := constant(g.span)
	stride, knowsStride := constant(g.stride)
	return span, stride, knowsSpan && knowsStride
}

func (g Group) kernel() *builder.Kernel { return kernelOr(g.k) }

// given reports whether a function argument is there, and fails if not.
func (g Group) given(isNil bool) bool {
	if k := g.kernel(); isNil {
		k.Fail("a function argument is nil")
	}
	return !isNil
}

func (g Group) index(o builder.Operand) builder.Value { return indexAs(g.kernel(), ptx.S32, o) }

// over returns i / d for a power of two d.
func (g Group) over(i builder.Value, d builder.Operand) builder.Value {
	if c, ok := constant(d); !ok {
		return i.Shr(g.index(d).TrailingZeros())
	} else if c > 1 {
		return i.Shr(log2(c))
	}
	return i
}

// Size returns the number of threads in the group.
func (g Group) Size() builder.Value { return g.over(g.index(g.span), g.stride) }

// Rank returns the thread's number in its group, from 0.
func (g Group) Rank() builder.Value {
	if g.firstWarp != nil {
		return g.kernel().ThreadID().Sub(times(g.firstWarp, builder.WarpSize))
	}
	return g.over(g.kernel().ThreadID().And(minus(g.span, 1)), g.stride)
}

// Index returns the number of a group of [Lanes] in its block, from 0. It is 0 for other groups.
func (g Group) Index() builder.Value {
	if g.firstWarp != nil {
		return g.index(0)
	}
	id := g.kernel().ThreadID()
	if isOne(g.stride) {
		return g.over(id, g.span)
	}
	return g.over(id, g.span).MulAdd(g.stride, id.And(minus(g.stride, 1)))
}

// Sync waits for the group's threads, and orders their accesses to memory.
func (g Group) Sync() {
	switch k := g.kernel(); {
	case g.firstWarp == nil:
		k.SyncWarp()
	case g.barrier == 0:
		k.Barrier()
	default:
		k.NamedBarrier(g.barrier, g.span)
	}
}

// Broadcast returns v as the thread of the given rank has it. In a group of
// several warps, all threads must give the same rank.
func (g Group) Broadcast(v builder.Value, rank builder.Operand) builder.Value {
	k := g.kernel()
	switch span, stride, ok := g.constants(); {
	case g.firstWarp != nil:
		slot := k.Scratch(v.Type(), builder.WarpSize).At(g.firstWarp)
		slot.When(g.Rank().Eq(rank)).Store(0, v)
		g.Sync()
		defer g.Sync() // before the slot is written again
		return slot.Load(0)
	case ok && span == stride:
		return v
	case ok && stride == 1:
		return v.Shuffle(rank, span)
	}
	first := k.Lane().And(g.index(minus(g.span, g.stride)).Not()) // the lane's number without the bits of its rank
	return v.Shuffle(g.index(rank).MulAdd(g.stride, first), builder.WarpSize)
}
