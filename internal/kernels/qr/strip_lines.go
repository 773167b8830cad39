package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

func (s *strip) line(i builder.Value) builder.Ptr {
	vector := kernels.VectorLength(s.elem)
	return s.lines.At(i.Mul(s.groups.MulAdd(s.rows+vector, vector)))
}

// lineOf returns the line through which column j of the matrix enters and leaves the registers.
func (s *strip) lineOf(j builder.Value) builder.Ptr { return s.line(j.Sub(s.first)) }

// part returns where a line has the rows of group g. A vector's gap keeps groups, and lines, in different banks.
func (s *strip) part(line builder.Ptr, g builder.Value) builder.Ptr {
	vector := kernels.VectorLength(s.elem)
	return line.At(g.Mul(s.rows + vector)).At(vector)
}

func storeRun(first builder.Ptr, values []builder.Value) {
	vector := kernels.VectorLength(first.Elem())
	for i := 0; i < len(values); i += vector {
		first.StoreVec(i, values[i:i+vector]...)
	}
}

// errand is a thread's share of moving column j between memory and a line: the parts
// rank, rank+peers, ... Its neighbours have the columns beside j, so that a warp touches few sectors.
type errand struct {
	j, rank, peers builder.Value
	line           builder.Ptr
}

func (s *strip) crewWidth() builder.Value { return s.crew.Shl(s.warpBits) }

// crewFirst returns the first column of the crew that has column j.
func (s *strip) crewFirst(j builder.Value) builder.Value {
	return j.Sub(s.first).And(s.crewWidth().Neg()).Add(s.first)
}

// crewErrand is the thread's share of the columns that its crew holds.
func (s *strip) crewErrand() errand {
	id, span := s.k.ThreadID().And(s.crew.MulAdd(builder.WarpSize, -1)), s.crewWidth()
	j := s.crewFirst(s.warpFirst).Add(id.And(span.Sub(1)))
	return errand{j, id.Shr(span.TrailingZeros()), kernels.Over(s.groups, stripCols), s.lineOf(j)}
}

// elements returns where group g's rows of column j lie in a. Those up to the skipped one read as zero and are not written.
func (s *strip) elements(a tile.View, g, j, skipped builder.Value) func() builder.Ptr {
	r, element, step := -1, a.At(g.Sub(s.padRows), j), s.groups.Convert(ptx.S64).Mul(a.RowStride)
	return func() builder.Ptr {
		if r++; r > 0 {
			element = element.At(step)
		}
		return element.When(skipped.Lt(r))
	}
}

// fill loads a line with what its column of a has below the given row. It puts zeros above that, and a one in it if unit is set.
func (s *strip) fill(e errand, a tile.View, row builder.Value, unit bool) {
	s.k.For(e.rank, s.groups, e.peers, func(g builder.Value) {
		skipped, hasRow := s.lastUpTo(g, row)
		part, next := s.part(e.line, g), s.elements(a, g, e.j, skipped)
		storeRun(part, kernels.Unroll(s.rows, func(int) builder.Value { return next().Load(0) }))
		if unit {
			part.When(hasRow).Store(skipped, 1)
		}
	})
}

// drain stores a line to its column of a, after finish has seen each part.
func (s *strip) drain(e errand, a tile.View, finish func(g builder.Value, part []builder.Value)) {
	s.k.For(e.rank, e.j.Lt(0).Select(0, s.groups), e.peers, func(g builder.Value) {
		part := kernels.LoadRun(s.part(e.line, g), s.rows)
		finish(g, part)
		padding, _ := s.lastUpTo(g, -1)
		next := s.elements(a, g, e.j, padding)
		for _, x := range part {
			next().Store(0, x)
		}
	})
}

// load fills the registers.
func (s *strip) load(a tile.View) {
	e := s.crewErrand()
	s.fill(e, a, e.j.Lt(0).Select(s.m, -1), false)
	s.k.Barrier()
	s.held = kernels.Unroll(stripCols, func(c int) []builder.Var {
		return kernels.Vars(s.k, kernels.LoadRun(s.part(s.lineOf(s.col(c)), s.g), s.rows))
	})
}

// unload empties the registers into their lines, for the crew to drain.
func (s *strip) unload() {
	for c, column := range s.held {
		storeRun(s.part(s.lineOf(s.col(c)), s.g), kernels.Get(column))
	}
}
