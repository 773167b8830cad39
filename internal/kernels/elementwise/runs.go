package elementwise

import (
	"cmp"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Finding an index by division, and an address from three strides, takes more instructions than
// memory leaves time for when elements are small. So where it can, a thread finds only its first
// element in that way, and goes on by equal steps.

// run is a thread's elements where they are equally spaced.
type run struct {
	first  index
	stride func(walk) value // from one element to the next
	length value            // U32; may be more than the thread takes
}

// cursor is where a thread is in an operand: at an element of a matrix, or at the number of a coordinate.
type cursor struct {
	*operand
	element builder.Ptr
	number  value
}

func (o *operand) at(i index) cursor {
	c := cursor{operand: o, number: o.walk.add(o.walk.start, i)}
	if o.isMatrix {
		c.element = o.memory.At(c.number)
	}
	return c
}

func (c *cursor) advance(stride value) {
	if c.isMatrix {
		c.element = c.element.At(stride)
	} else {
		c.number = c.number.Add(stride)
	}
}

// visitor is called for the ith of some operands, at each of the thread's elements in turn.
type visitor func(turn, i int, active builder.Pred, c cursor)

func (r run) visit(depth int, operands []*operand, visit visitor) {
	cursors := kernels.Unroll(len(operands), func(i int) cursor { return operands[i].at(r.first) })
	strides := kernels.Unroll(len(operands), func(i int) value { return r.stride(operands[i].walk) })
	for turn := range depth {
		active := r.length.Gt(turn)
		for i := range cursors {
			visit(turn, i, active, cursors[i])
			cursors[i].advance(strides[i])
		}
	}
}

// line returns the thread's run, and whether it is right: that is so if the block's indices differ only in k.
func (l *loop) line() (_ run, holds builder.Pred) {
	corner, own := l.locate(l.first(0)).index, l.k.ThreadID().Convert(ptx.U32)
	first := index{corner[0], corner[1], corner[2].Add(own)}
	return run{first, func(w walk) value { return w.strides[2].Mul(threads) }, l.share().Add(threads - 1).Sub(own).Div(threads)}, corner[2].Add(l.share()).Le(l.inner.Value)
}

// share returns how many indices the block has, in a launch without bands.
func (l *loop) share() value { return l.count.Sub(l.first(0)).Min(threads * l.depth) }

// band returns the thread's run in a launch whose operands lie different ways, some along j and some along k. A band is
// bandLanes·depth values of j. A warp takes 8 of its columns, and goes down them bandLanes rows at a time:
//
//	lane   0  1 …  7    → k
//	       8  9 … 15
//	      16 17 … 23    ↓ j
//	      24 25 … 31
//
// Either kind of operand thus costs it few cache lines, and its next turns use the rest of what it has fetched.
func (l *loop) band() run {
	const across = builder.WarpSize / bandLanes
	k := l.k
	row, col := kernels.Coordinates(k.Lane(), across)
	column := l.locate(k.BlockID(builder.X).MulAdd(threads/bandLanes, k.Warp().MulAdd(across, col)).Convert(ptx.U32))
	j := column.index[1].MulAdd(bandLanes*l.depth, row.Convert(ptx.U32))
	length := column.active.Select(l.bandRows.Max(j).Sub(j).Add(bandLanes-1).Div(bandLanes), 0)
	return run{index{column.index[0], j, column.index[2]}, func(w walk) value { return w.strides[1].Mul(bandLanes) }, length}
}

// or returns r where it holds, and the other run elsewhere.
func (r run) or(holds builder.Pred, other run) run {
	for axis := range r.first {
		r.first[axis] = holds.Select(r.first[axis], other.first[axis])
	}
	return run{r.first, func(w walk) value { return holds.Select(r.stride(w), other.stride(w)) }, holds.Select(r.length, other.length)}
}

// apply declares the geometry, and sets the outputs to f of the elements or numbers of the sources.
func (l *loop) apply(sources, outputs []*operand, f func(active builder.Pred, x []value) []value) {
	k := l.k
	l.declare()
	r, isRun := l.line() // whose length is right in any case
	if l.mayBand {
		banded := l.bandRows.Ne(0)
		r, isRun = l.band().or(banded, r), isRun.Or(banded)
	}
	k.ReturnIf(r.length.Eq(0))
	each := func(operands []*operand, visit visitor) { // all threads of a block take the same branch
		k.IfElse(isRun, func() { r.visit(l.depth, operands, visit) }, func() {
			for turn := range l.depth {
				e := l.locate(l.first(k.ThreadID()).Add(turn * threads))
				for i, o := range operands {
					visit(turn, i, e.active, o.at(e.index))
				}
			}
		})
	}

	k.Comment("Load.")
	loaded := kernels.Unroll(l.depth, func(int) []builder.Var {
		return kernels.Unroll(len(sources), func(i int) builder.Var { return k.Var(cmp.Or(sources[i].memory.Elem(), ptx.S64), 0) })
	})
	if len(sources) > 0 {
		each(sources, func(turn, i int, active builder.Pred, c cursor) {
			if c.isMatrix {
				c.number = c.element.When(active).Load(0)
			}
			loaded[turn][i].Set(c.number)
		})
	}

	k.Comment("Compute.")
	results := kernels.Unroll(l.depth, func(turn int) []value { return f(r.length.Gt(turn), kernels.Get(loaded[turn])) })

	k.Comment("Store.")
	each(outputs, func(turn, i int, active builder.Pred, c cursor) { c.element.When(active).Store(0, results[turn][i]) })
}
