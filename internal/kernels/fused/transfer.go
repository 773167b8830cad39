package fused

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// axis is one of the three along which a warp moves matrices between global and shared memory.
type axis struct {
	size         int
	limit        builder.Value // how many positions exist, if that may be fewer; else the zero Value
	globalStride builder.Value
	sharedStride int
	lanes        int // that lie along it
}

// transfer is the members, rows and columns to move, with the first element on each side.
type transfer struct {
	global, shared      builder.Ptr
	members, rows, cols axis
}

// newTransfer describes the rows×cols matrices of the warp's members. shared is that of the first.
func (w *writer) newTransfer(global tile.View, shared home, rows, cols int) transfer {
	stride := func(s builder.Operand) builder.Value { return w.k.Const(ptx.S64, s) }
	return transfer{
		global: global.First, shared: shared.first,
		members: axis{size: w.perWarp(), limit: w.members, globalStride: stride(global.BatchStride), sharedStride: w.arena},
		rows:    axis{size: rows, globalStride: stride(global.RowStride), sharedStride: shared.rowStride},
		cols:    axis{size: cols, globalStride: stride(global.ColStride), sharedStride: shared.colStride},
	}
}

// fetch starts to copy to shared memory.
func (w *writer) fetch(t transfer) {
	w.eachElement(t, func(global, shared builder.Ptr) { w.warp.CopyVector(shared, global, 1) })
}

// flush copies to global memory, between two waits for the whole warp.
func (w *writer) flush(t transfer) {
	w.warp.Sync()
	w.eachElement(t, func(global, shared builder.Ptr) { global.Store(0, shared.Load(0)) })
	w.warp.Sync()
}

// eachElement has neighbouring lanes take neighbours in global memory. The launch's strides say
// along which axis those lie, so there is code for each.
func (w *writer) eachElement(t transfer, move func(global, shared builder.Ptr)) {
	if t.rows.size == 0 || t.cols.size == 0 {
		return
	}
	in := func(order ...axis) func() { return func() { w.walk(t, order, move) } }
	// As an unsigned number this is greatest for a stride of 0, along which nothing is gained.
	distance := func(a axis) builder.Value { return a.globalStride.Abs().Sub(1).Bitcast(ptx.U64) }

	byMembers, nearest := in(t.cols, t.rows, t.members), distance(t.cols)
	switch {
	case t.cols.size == 1:
		nearest = distance(t.rows)
	case t.rows.size > 1:
		byRows := byMembers
		nearest = nearest.Min(distance(t.rows))
		byMembers = func() { w.k.IfElse(distance(t.cols).Eq(nearest), byRows, in(t.rows, t.cols, t.members)) }
	}
	if t.members.size == 1 || t.rows.size*t.cols.size == 1 {
		byMembers()
		return
	}
	w.k.IfElse(nearest.Le(distance(t.members)), byMembers, in(t.members, t.cols, t.rows))
}

// walk lays the warp over the axes, the first of which has the neighbouring lanes, and steps it along each.
// For members of 6×6 by rows, 18 lanes take three rows at a time.
func (w *writer) walk(t transfer, order []axis, move func(global, shared builder.Ptr)) {
	k, room, lane := w.k, builder.WarpSize, w.k.Lane()
	for i := range order {
		a := &order[i]
		a.lanes = kernels.CeilDiv(a.size, kernels.CeilDiv(a.size, room))
		room /= a.lanes
		own := lane.Rem(a.lanes)
		lane = lane.Div(a.lanes)
		t.global, t.shared = t.global.Offset(own, a.globalStride), t.shared.Offset(own, a.sharedStride)
		if a.limit != (builder.Value{}) {
			a.limit = a.limit.Sub(own)
		} else if a.size%a.lanes != 0 {
			a.limit = own.Neg().Add(a.size)
		}
	}
	k.If(lane.Eq(0), func() { w.step(t.global, t.shared, order, move) })
}

func (a axis) turns() int { return kernels.CeilDiv(a.size, a.lanes) }

// step moves along the last of the axes, whose limits count from the lane's own position. Longer runs of accesses become device loops.
func (w *writer) step(global, shared builder.Ptr, axes []axis, move func(global, shared builder.Ptr)) {
	const mostUnrolled = 4
	if len(axes) == 0 {
		move(global, shared)
		return
	}
	inner, a := axes[:len(axes)-1], axes[len(axes)-1]
	accesses := 1
	for _, other := range inner {
		accesses *= other.turns()
	}
	distance := a.globalStride.Mul(a.lanes)
	w.unrolled(a.turns(), max(1, mostUnrolled/accesses), func(first builder.Value, turns int) {
		done := first.Mul(a.lanes)
		global, shared := global.Offset(done, a.globalStride), shared.Offset(done, a.sharedStride)
		for turn := range turns {
			from, to := global, shared.At(turn*a.lanes*a.sharedStride)
			if a.limit != (builder.Value{}) {
				inside := a.limit.Sub(done).Gt(turn * a.lanes)
				from, to = from.When(inside), to.When(inside)
			}
			w.step(from, to, inner, move)
			global = global.At(distance)
		}
	})
}

// unrolled covers count turns by calls of body, each for at most so many from a first one on. Many calls alike are a device loop.
func (w *writer) unrolled(count, most int, body func(first builder.Value, turns int)) {
	looped := 0
	if count >= 2*most {
		looped = count - count%most
		w.k.For(0, looped, most, func(first builder.Value) { body(first, most) })
	}
	if count > looped {
		body(w.k.Const(ptx.S32, looped), count-looped)
	}
}

// loadInputs brings all inputs into shared memory at once, and so before any output can overwrite one. The warps take the common ones in turn.
func (w *writer) loadInputs(block tile.Group) {
	k, commons := w.k, 0
	k.Comment("Load the inputs.")
	var common builder.Ptr
	if w.common > 0 {
		common = k.Shared("common", w.Type, w.common)
	}
	for _, o := range slices.DeleteFunc(slices.Clone(w.Operands), func(o *Operand) bool { return o.value == nil || o.value.uses == 0 }) {
		if o.Role == Input {
			w.homes[o.value] = w.homeIn(w.ownArena, o.value)
			w.fetch(w.newTransfer(w.globals[o], w.homeIn(w.warpArena, o.value), o.Rows, o.Cols))
			continue
		}
		w.homes[o.value] = w.homeIn(common, o.value)
		t := w.newTransfer(w.globals[o], w.homes[o.value], o.Rows, o.Cols)
		t.members.size, t.members.limit = 1, builder.Value{}
		k.If(k.Warp().Eq(commons%w.warps), func() { w.fetch(t) })
		commons++
	}
	waiting := w.warp
	if commons > 0 {
		waiting = block
	}
	waiting.Commit()
	waiting.Wait(0)
}

// Store makes x an Output.
func (g *Graph) Store(o *Operand, x View) {
	staged := g.newValue(x.Rows, x.Cols)
	staged.staged, staged.uses = true, 1
	g.add(&node{name: "an output", aligned: []View{x}, results: []*value{staged}, essential: true, elements: share(x), write: func(w *writer) {
		l := w.layoutOf(x)
		w.keep(staged, l, w.unlessFailed(l, w.load(x, l)))
		w.flush(w.newTransfer(w.globals[o], w.homeIn(w.warpArena, staged), x.Rows, x.Cols))
	}})
}
