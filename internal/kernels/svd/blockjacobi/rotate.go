package blockjacobi

import (
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
)

// board is what a step of the sweep leaves for the next. Two of them take turns.
type board struct {
	cells builder.Ptr // the Gram matrix off its diagonal, before the rotations in turns
	norms builder.Ptr // its diagonal after them, by seat
	turns builder.Ptr // a rough cosine and sine for each table
	exact builder.Ptr // the sine and half tangent of the step before
}

// board returns one of the two. They lie partly where the product of the rotations goes in the end.
func (b *block) board(i int) board {
	size := across(b.width).cells()
	cells, notes := b.rotations.First.At(i%2*(size+b.width)), b.notes.At(i%2*2*b.width)
	return board{cells: cells, turns: cells.At(size), norms: notes, exact: notes.At(b.width)}
}

// pass is one of the two parts of a sweep. It takes one more step than its seating, since
// the first has no rotations to apply. Those that the last chooses are not used.
type pass struct {
	seating
	firstBoard int

	// Where it finds the Gram matrix: entries and norms, at offsets given by their columns.
	entries, norms builder.Ptr
	entriesOf      func(rows, cols []builder.Value) []builder.Value
	normOf         func(col builder.Value) builder.Value
}

func (b *block) passes() [2]pass {
	first := pass{seating: across(b.width), entries: b.gram.First, norms: b.gram.First}
	first.normOf = func(col builder.Value) builder.Value { return col.Mul(b.pitch + 1) }
	first.entriesOf = func(rows, cols []builder.Value) []builder.Value {
		return kernels.Unroll(len(rows)*len(cols), func(i int) builder.Value { return rows[i/len(cols)].MulAdd(b.pitch, cols[i%len(cols)]) })
	}

	second := pass{seating: within(b.width), firstBoard: first.steps() + 1, entries: b.board(first.steps()).cells, norms: b.lastNorms(first)}
	second.normOf = first.seatOf
	second.entriesOf = first.nextCells // the extra step has moved them on
	return [2]pass{first, second}
}

// lastNorms returns the squared norms that a pass leaves, by seat.
func (b *block) lastNorms(p pass) builder.Ptr { return b.board(p.firstBoard + p.steps() - 1).norms }

// firstEntries returns the offsets of what some seats share with others at the start.
func (p pass) firstEntries(rows, cols []builder.Value) []builder.Value {
	return p.entriesOf(each(rows, p.columnAt), each(cols, p.columnAt))
}

// offsets gives a thread some offsets into shared memory, which are the same in all sweeps.
type offsets func() []builder.Value

// pack keeps offsets from sweep to sweep, two to a register.
func pack(all []builder.Value) offsets {
	var packed []builder.Value
	for two := range slices.Chunk(all, 2) {
		packed = append(packed, two[len(two)-1].MulAdd(1<<16, two[0]))
	}
	return func() []builder.Value {
		return kernels.Unroll(len(all), func(i int) builder.Value { return packed[i/2].Shr(i % 2 * 16).And(1<<16 - 1) })
	}
}

// keep packs where a pass starts from, unless that is quickly worked out again. Registers are short.
func (p pass) keep(sources offsets) offsets {
	if p.firstBoard == 0 {
		return sources
	}
	return pack(sources())
}

// role is some warps' work in a pass. It works out the thread's addresses once for all
// sweeps, and returns a function that starts the pass.
type role func(pass) (start func() part)

// part writes a board, and reads it after a barrier. write and finish may be nil.
type part struct {
	write, read func(board)
	finish      func()
}

// shift is some warps, and how they start each of the passes.
type shift struct {
	first, warps int
	starts       [2][]func() part
}

// assignRoles shares a sweep out among the warps.
func (b *block) assignRoles() []shift {
	assign := func(first, warps int, roles ...role) shift {
		s := shift{first: first, warps: warps}
		for i, p := range b.passes() {
			s.starts[i] = kernels.Unroll(len(roles), func(r int) func() part { return roles[r](p) })
		}
		return s
	}
	warps, gathering := b.threads/builder.WarpSize, b.width/builder.WarpSize
	last := assign(warps-gathering, gathering, (&gatherer{block: b}).role)
	if updating := warps / 2; updating < last.first {
		return []shift{assign(0, updating, b.updater), assign(updating, 1, b.chooser), last}
	}
	return []shift{assign(0, last.first, b.chooser, b.updater), last}
}

// rotate sweeps over the Gram matrix, and leaves the product of the rotations.
//
// A step has one barrier. One warp chooses its rotations, while others apply those
// of the step before to the Gram matrix, and of the one before that to the product.
func (b *block) rotate() {
	k, warps := b.k, 0
	k.Comment("Sweep over the Gram matrix.")
	for _, s := range b.shifts {
		warps += s.warps
	}
	for _, s := range b.shifts {
		k.If(k.All(k.Warp().Ge(s.first).And(k.Warp().Lt(s.first+s.warps))), func() {
			for i, p := range b.passes() {
				parts := kernels.Unroll(len(s.starts[i]), func(r int) part { return s.starts[i][r]() })
				b.play(p, parts, func() { k.NamedBarrier(1, warps*builder.WarpSize) })
			}
		})
	}
	k.Barrier()
}

func (b *block) play(p pass, parts []part, barrier func()) {
	step := func(on board) {
		for _, part := range parts {
			if part.write != nil {
				part.write(on)
			}
		}
		barrier()
		for _, part := range parts {
			part.read(on)
		}
	}
	b.k.For(0, p.steps()+1, 2, func(i builder.Value) {
		step(b.board(p.firstBoard))
		if p.steps()%2 == 0 {
			b.k.BreakIf(i.Eq(p.steps()))
		}
		step(b.board(p.firstBoard + 1))
	})
	barrier()
	for _, part := range parts {
		if part.finish != nil {
			part.finish()
		}
	}
}
