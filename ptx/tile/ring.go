package tile

import (
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Ring passes a sequence of tiles through a few stages of shared memory, so that later ones are
// on their way while one is used. Each stage has a tile of each of the ring's layouts.
//
//	ring := block.Ring("stages", t, 3, layout)
//	ring.Start(a.Cols, 16, func(at builder.Value, stage []tile.Shared) { block.Copy(stage[0], a.From(0, at)) })
//	ring.Each(func(at builder.Value, stage []tile.Shared) { sums.MulAdd(stage[0], x) })
//
// A turn has one barrier. It shows both that the turn's tiles have arrived, and that every
// thread is done with those of the turn before, whose stage is then filled again.
type Ring struct {
	group   Group
	memory  builder.Ptr
	stages  int
	layouts []Layout
	starts  []int // of each tile in a stage
	length  int   // of a stage

	staggered bool
	isLate    builder.Pred // whether the warp copies at the end of a turn

	end            builder.Value
	step           int
	fill           func(at builder.Value, stage []Shared)
	current, spent builder.Var // the stages of the next turn and of the last
}

// Ring declares an array in shared memory for a ring of two or more stages. A block
// has one such array, so several groups with a ring each need [Group.RingIn].
func (g Group) Ring(name string, t ptx.Type, stages int, layouts ...Layout) *Ring {
	r := g.newRing(t, stages, layouts)
	r.memory = g.kernel().Shared(name, t, r.stages*r.length)
	return r
}

// RingIn is [Group.Ring] in memory that the caller has, aligned to 16 bytes. It takes stages
// times the sum of the layouts' lengths, each rounded up to 16 bytes.
func (g Group) RingIn(memory builder.Ptr, stages int, layouts ...Layout) *Ring {
	r := g.newRing(memory.Elem(), stages, layouts)
	r.memory = memory
	return r
}

func (g Group) newRing(t ptx.Type, stages int, layouts []Layout) *Ring {
	if stages < 2 || len(layouts) == 0 {
		g.kernel().Fail("a ring needs 2 or more stages of 1 or more tiles, not %d of %d", stages, len(layouts))
	}
	r := &Ring{group: g, stages: max(stages, 2)}
	for _, l := range layouts {
		l = l.checked(g.kernel())
		r.layouts, r.starts = append(r.layouts, l), append(r.starts, r.length)
		r.length += roundUp(l.Len(), vectorLength(t))
	}
	return r
}

// Staggered returns the ring with warps 4 to 7 of every 8 starting their copies after they have used a stage, and
// the rest before. Each of a multiprocessor's four schedulers then has arithmetic to issue while a warp copies.
// That pays for three or more stages in a block that has the multiprocessor to itself. The code of fill, which
// must have no barrier, is written once more.
func (r *Ring) Staggered() *Ring {
	staggered := *r
	staggered.staggered, staggered.fill = true, nil
	return &staggered
}

// Start begins the sequence at = 0, step, 2·step, ... below end, an S32 that is the same in all threads.
// fill starts the copies of one stage. Start calls it for the first stages, and [Ring.Each] for the rest.
func (r *Ring) Start(end builder.Operand, step int, fill func(at builder.Value, stage []Shared)) {
	if step < 1 || fill == nil {
		r.group.kernel().Fail("a ring needs a positive step, and a function that fills a stage")
		return
	}
	r.end, r.step, r.fill = r.group.index(end), step, fill
	k := r.group.kernel()
	var filled builder.Operand = r.stages - 1
	if r.staggered { // late warps leave the last of these to the first turn
		const schedulers = 4
		r.isLate = k.Warp().Uniform().And(schedulers).Ne(0)
		filled = r.isLate.Select(r.stages-2, r.stages-1)
	}
	start := func(stage builder.Value) {
		at := stage.Mul(step)
		r.load(stage, at, at.Lt(r.end))
	}
	if isOne(filled) { // the assembler does not see through a loop of one turn
		start(r.group.index(0))
	} else {
		k.For(0, filled, 1, start)
	}
	r.current, r.spent = k.Var(ptx.S32, 0), k.Var(ptx.S32, r.stages-1)
}

// load makes a batch of copies, which is empty unless it is wanted: Each counts on one for every turn.
func (r *Ring) load(stage, at builder.Value, wanted builder.Pred) {
	r.group.kernel().If(wanted, func() { r.fill(at, r.stage(stage)) })
	r.group.Commit()
}

func (r *Ring) stage(index builder.Value) []Shared {
	first := r.memory.Offset(index, r.length)
	return unroll(len(r.layouts), func(i int) Shared { return r.layouts[i].In(r.group.kernel(), first.At(r.starts[i])) })
}

// Each calls use with each stage of the sequence in turn. When it returns, the ring is free for another [Ring.Start].
func (r *Ring) Each(use func(at builder.Value, stage []Shared)) {
	if !r.isStarted() || !r.group.given(use == nil) {
		return
	}
	r.group.kernel().For(0, r.end, r.step, func(at builder.Value) { use(at, r.Next(at)) })
	r.group.Sync()
	r.fill = nil
}

// Next takes one turn, for a kernel whose turns are not all alike. at is the next place in the
// sequence. The stage that it returns is valid until the next turn. Another [Ring.Start] needs a [Group.Sync] first.
func (r *Ring) Next(at builder.Value) []Shared {
	if !r.isStarted() {
		return r.stage(r.group.index(0))
	}
	k, stage := r.group.kernel(), r.current.Get()
	loadAhead := func(stage builder.Value, turns int) {
		r.load(stage, at.Add(turns*r.step), r.end.Sub(at).Gt(turns*r.step))
	}
	refill := func() { loadAhead(r.spent.Get(), r.stages-1) }
	if r.staggered { // late warps make up the turn before, so all have the same batches when they wait
		k.If(r.isLate, func() { loadAhead(r.spent.Get().Eq(0).Select(r.stages-1, r.spent.Get().Sub(1)), r.stages-2) })
		r.group.Wait(r.stages - 2)
		k.If(r.isLate.Not(), refill)
	} else {
		r.group.Wait(r.stages - 2)
		refill()
	}
	r.spent.Set(stage)
	r.current.Set(stage.Eq(r.stages-1).Select(0, stage.Add(1)))
	return r.stage(stage)
}

func (r *Ring) isStarted() bool {
	if r.fill == nil {
		r.group.kernel().Fail("a ring needs a Start before each Each, and before Next")
	}
	return r.fill != nil
}
