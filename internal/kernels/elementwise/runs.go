package elementwise

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Finding an index by division, and an address from three strides, takes more instructions than
// memory leaves time for when elements are small. So where it can, a thread finds only its first
// element in that way, and goes on by equal steps.

// run is a thread's elements where they are equally spaced.
type run struct {
	first, step index
	length      value // U32; may be more than the thread takes
}

func (r run) element(turn int) element {
	return element{index: r.first, step: r.step, steps: turn, active: r.length.Gt(turn)}
}

// line returns the thread's run, and whether it is right: that is so if the block's indices differ only in k.
func (l *loop) line() (_ run, holds builder.Pred) {
	k, corner := l.k, l.locate(l.first(0)).index
	own, zero := k.ThreadID().Convert(ptx.U32), k.Const(ptx.U32, 0)
	share := l.count.Sub(l.first(0)).Min(threads * l.depth)
	r := run{index{corner[0], corner[1], corner[2].Add(own)}, index{zero, zero, k.Const(ptx.U32, threads)}, share.Add(threads - 1).Sub(own).Div(threads)}
	return r, corner[2].Add(share).Le(l.inner.Value)
}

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
	j, zero := column.index[1].MulAdd(bandLanes*l.depth, row.Convert(ptx.U32)), k.Const(ptx.U32, 0)
	length := column.active.Select(l.bandRows.Max(j).Sub(j).Add(bandLanes-1).Div(bandLanes), 0)
	return run{index{column.index[0], j, column.index[2]}, index{zero, k.Const(ptx.U32, bandLanes), zero}, length}
}

// walker returns what visits the thread's elements, as a run if it can. All threads of a block take the same way.
func (l *loop) walker() (each func(visit func(turn int, e element))) {
	r, isRun := l.line()
	if l.mayBand {
		band, banded := l.band(), l.bandRows.Ne(0)
		for axis := range r.first {
			r.first[axis], r.step[axis] = banded.Select(band.first[axis], r.first[axis]), banded.Select(band.step[axis], r.step[axis])
		}
		r.length, isRun = banded.Select(band.length, r.length), isRun.Or(banded)
	}
	return func(visit func(int, element)) {
		l.k.IfElse(isRun, func() {
			for turn := range l.depth {
				visit(turn, r.element(turn))
			}
		}, func() {
			for turn := range l.depth {
				visit(turn, l.locate(l.first(l.k.ThreadID()).Add(turn*threads)))
			}
		})
	}
}

// read returns the element of a matrix, or the number of a coordinate.
func (e element) read(o *operand) value {
	if o.isMatrix {
		return e.in(o).Load(0)
	}
	return e.number(o)
}

// apply declares the geometry, and sets the outputs to f of what it reads from the sources.
func (l *loop) apply(sources, outputs []*operand, f func(active builder.Pred, x []value) []value) {
	k := l.k
	l.declare()
	each := l.walker()

	k.Comment("Load.")
	length := k.Var(ptx.S32, 0)
	loaded := kernels.Unroll(l.depth, func(int) []builder.Var {
		return kernels.Unroll(len(sources), func(i int) builder.Var {
			if sources[i].isMatrix {
				return k.Var(sources[i].memory.Elem(), 0)
			}
			return k.Var(ptx.S64, 0)
		})
	})
	each(func(turn int, e element) {
		length.Set(e.active.Select(turn+1, length))
		for i, source := range sources {
			loaded[turn][i].Set(e.read(source))
		}
	})
	k.ReturnIf(length.Get().Eq(0))

	k.Comment("Compute.")
	results := kernels.Unroll(l.depth, func(turn int) []value { return f(length.Get().Gt(turn), kernels.Get(loaded[turn])) })

	k.Comment("Store.")
	each(func(turn int, e element) {
		for i, output := range outputs {
			e.in(output).Store(0, results[turn][i])
		}
	})
}
