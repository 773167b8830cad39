package fused

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// EachStep is the count of a loop over the steps of the sequences.
const EachStep = -1

// Loop is a device loop. Its state passes from turn to turn in variables, in the standard layout.
//
// A loop over steps moves its sequences a chunk of steps at a time, so that even a short vector
// makes whole sectors. An input has a double buffer, and its next chunk arrives while the present one is used.
type Loop struct {
	outer      *Loop
	count      int
	start, end *node
	state      []View // as it is before the loop
	buffers    []*buffer
	chunk      int
}

// buffer holds chunks of a sequence, as the rows of a matrix. A chunk of one step has that step's shape instead.
type buffer struct {
	*Operand
	storage    *value
	step       *value // of an input: the present step's matrix, within storage
	rows, cols int    // of a chunk
}

// loopWriter is what the nodes of a loop share.
type loopWriter struct {
	state [][][]builder.Var
	homes map[*buffer]home // of the present step
}

// Ended reports whether [Graph.End] has been called.
func (l *Loop) Ended() bool { return l.end != nil }

// Begin opens a loop of count turns, and returns the state as a turn finds it.
func (g *Graph) Begin(count int, state []View) (*Loop, []View) {
	l := &Loop{outer: g.innermost(), count: count, state: state, chunk: 1}
	l.start = &node{name: "the start of a loop", aligned: state, essential: true, elements: share(state...), write: l.write}
	g.add(l.start)
	g.open = append(g.open, l)
	return l, g.carried(l)
}

// End closes the innermost loop, whose turn leaves the state as next. It returns the state after the loop.
func (g *Graph) End(next []View) []View {
	l := g.innermost()
	l.end = &node{name: "the end of a turn", aligned: next, essential: true, elements: share(next...), write: func(w *writer) {
		for s, v := range next {
			for i, row := range w.load(v, w.layoutOf(v)) {
				kernels.Set(w.loops[l].state[s][i], row)
			}
		}
	}}
	g.add(l.end)
	g.open = g.open[:len(g.open)-1]
	l.shapeBuffers(g.Type)
	return g.carried(l)
}

// Retrace calls body in a loop like l, which has just ended, and then forgets all that body has added. body returns
// the next state. Retrace reports whether it has read the same values from before the loop as l does.
func (g *Graph) Retrace(l *Loop, state []View, body func(l *Loop, state []View) (next []View, ok bool)) (alike bool) {
	nodes := len(g.nodes)
	again, inside := g.Begin(l.count, state)
	next, ok := body(again, inside)
	if !ok {
		return false
	}
	g.End(next)
	alike = slices.Equal(g.invariants(l), g.invariants(again))
	g.nodes = g.nodes[:nodes]
	return alike
}

// invariants lists what a turn reads from outside its loop, or takes from there for the next state.
func (g *Graph) invariants(l *Loop) (views []View) {
	for _, n := range g.nodes[slices.Index(g.nodes, l.start)+1 : slices.Index(g.nodes, l.end)] {
		views = append(views, n.reads()...)
	}
	return slices.DeleteFunc(append(views, l.end.aligned...), View.Escaped)
}

// carried adds the nodes that take the state out of its variables.
func (g *Graph) carried(l *Loop) []View {
	return kernels.Unroll(len(l.state), func(s int) View {
		v := g.newValue(l.state[s].Rows, l.state[s].Cols)
		g.add(&node{name: "the state of a loop", results: []*value{v}, standard: true, elements: share(l.state[s:]...), write: func(w *writer) {
			grid := w.layoutOf(v.whole())
			w.keep(v, grid, tabulate(grid, func(i, j int) builder.Value { return w.loops[l].state[s][i][j].Get() }))
		}})
		return v.whole()
	})
}

func (l *Loop) bufferOf(o *Operand) *buffer {
	i := slices.IndexFunc(l.buffers, func(b *buffer) bool { return b.Operand == o })
	if i < 0 {
		i = len(l.buffers)
		l.buffers = append(l.buffers, &buffer{Operand: o, step: &value{rows: o.Rows, cols: o.Cols, loop: l, staged: true}})
	}
	return l.buffers[i]
}

// At returns an InputSequence's matrix for the present step of l.
func (l *Loop) At(o *Operand) View { return l.bufferOf(o).step.whole() }

// IsInnermost reports whether nodes are being added to l itself.
func (g *Graph) IsInnermost(l *Loop) bool { return l == g.innermost() }

// Set makes x an OutputSequence's matrix for the present step of the innermost loop.
func (g *Graph) Set(o *Operand, x View) {
	l := g.innermost()
	b := l.bufferOf(o)
	g.add(&node{name: "a step's output", aligned: []View{x}, essential: true, elements: share(x), write: func(w *writer) {
		grid := w.layoutOf(x)
		w.store(w.loops[l].homes[b], grid, w.unlessFailed(grid, w.load(x, grid)))
	}})
}

// shapeBuffers chooses the chunk. The buffers are results of the loop's first node, which its last one reads.
func (l *Loop) shapeBuffers(t ptx.Type) {
	const chunkBytes = 128
	largest := 1
	for _, b := range l.buffers {
		largest = max(largest, b.Rows*b.Cols)
	}
	for len(l.buffers) > 0 && 2*l.chunk*largest*t.Size() <= chunkBytes {
		l.chunk *= 2
	}
	for _, b := range l.buffers {
		if b.rows, b.cols = b.Rows, b.Cols; l.chunk > 1 {
			b.rows, b.cols = l.chunk, b.Rows*b.Cols
		}
		if b.storage = (&value{rows: b.rows, cols: b.cols, loop: l.outer, staged: true}); !b.IsWritten() {
			b.storage.rows *= 2
		}
		l.start.results, l.end.args = append(l.start.results, b.storage), append(l.end.args, b.storage.whole())
	}
}

func (l *Loop) write(w *writer) {
	lw := &loopWriter{homes: map[*buffer]home{}}
	for _, v := range l.state {
		grid := w.layoutOf(v)
		element := w.reader(v, grid)
		lw.state = append(lw.state, tabulate(grid, func(i, j int) builder.Var { return w.k.Var(w.Type, element(i, j)) }))
	}
	w.loops[l] = lw
	turn := func(builder.Value) { w.writeUntil(l.end) }
	switch {
	case l.count != EachStep:
		w.k.For(0, l.count, 1, turn)
	case len(l.buffers) == 0:
		w.k.For(0, w.steps, 1, turn)
	default:
		l.writeChunks(w, turn)
	}
}

func (l *Loop) writeChunks(w *writer, turn func(builder.Value)) {
	k := w.k
	prefetch := func(chunk builder.Value) {
		for _, b := range l.buffers {
			if !b.IsWritten() {
				w.fetch(l.transfer(w, b, chunk))
			}
		}
		w.warp.Commit()
	}
	chunks := w.steps.Sub(1).Shr(kernels.CeilLog2(l.chunk)).Add(1)
	w.warp.Sync() // the buffers may lie where the state did
	k.If(chunks.Gt(0), func() { prefetch(k.Const(ptx.S32, 0)) })
	k.For(0, chunks, 1, func(chunk builder.Value) {
		w.warp.Wait(0) // this chunk has arrived, and every lane is done with the other half
		k.If(chunk.Add(1).Lt(chunks), func() { prefetch(chunk.Add(1)) })
		w.repeat(l.stepsIn(w, chunk), l.chunk, func(step builder.Value) {
			for _, b := range l.buffers {
				h := b.chunkIn(w, w.ownArena, chunk)
				if l.chunk > 1 {
					h = home{h.first.Offset(step, h.rowStride), b.Cols, 1}
				}
				w.homes[b.step], w.loops[l].homes[b] = h, h
			}
			turn(step)
		})
		for _, b := range l.buffers {
			if b.IsWritten() {
				w.flush(l.transfer(w, b, chunk))
			}
		}
	})
	w.warp.Sync()
}

// repeat runs body count times, which is from 1 to most.
func (w *writer) repeat(count builder.Value, most int, body func(builder.Value)) {
	if most == 1 {
		body(w.k.Const(ptx.S32, 0))
	} else {
		w.k.For(0, count, 1, body)
	}
}

func (l *Loop) stepsIn(w *writer, chunk builder.Value) builder.Value {
	return w.steps.Sub(chunk.Mul(l.chunk)).Min(l.chunk)
}

// chunkIn returns where a chunk lies in an arena.
func (b *buffer) chunkIn(w *writer, arena builder.Ptr, chunk builder.Value) home {
	h := w.homeIn(arena, b.storage)
	if !b.IsWritten() {
		h.first = h.first.Offset(chunk.And(1), b.rows*h.rowStride)
	}
	return h
}

func (l *Loop) transfer(w *writer, b *buffer, chunk builder.Value) transfer {
	t := w.newTransfer(w.globals[b.Operand].From(chunk.Mul(l.chunk), 0), b.chunkIn(w, w.warpArena, chunk), b.rows, b.cols)
	if l.chunk == 1 {
		t.rows.globalStride = t.cols.globalStride.Mul(b.Cols)
	} else {
		t.rows.limit = l.stepsIn(w, chunk)
	}
	return t
}
