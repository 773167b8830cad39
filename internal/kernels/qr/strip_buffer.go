package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// buffer is room in shared memory for one column or one reflector. It has a segment for each lane down a column,
// with that lane's rows side by side, so that they move as vectors. The header and the spacers have
// 16 bytes each, which starts the segments, and the buffers, in different banks. With 8 lanes down:
//
//	| header | rows 0, 8, 16, ... | spacer | rows 1, 9, 17, ... | spacer | ... | rows 7, 15, 23, ... | spacer |
//
// Rows count from the top of the padding here. A reflector has its weight in the header. The buffers serve in turn for:
//
//	buffers 0 to width-1       the strip's columns, on their way into the registers and out again
//	buffers 0 to chunk-1       in between, reflectors from global memory
//	buffers width and width+1  while the strip is factored, the double buffer of [factorization.factorBand]
type buffer struct {
	s      *strip
	header builder.Ptr
}

func (s *strip) buffer(i builder.Value) buffer {
	spacer := kernels.VectorLength(s.elem)
	return buffer{s, s.buffers.At(i.Mul(s.down.MulAdd(s.rows+spacer, spacer)))}
}

// bufferOf returns the buffer through which column j of the matrix enters and leaves the registers.
func (s *strip) bufferOf(j builder.Value) buffer { return s.buffer(j.Sub(s.start)) }

// when returns b with accesses that only the threads where cond holds make.
func (b buffer) when(cond builder.Pred) buffer { return buffer{b.s, b.header.When(cond)} }

// firstSpacer returns room for two real numbers.
func (b buffer) firstSpacer() builder.Ptr {
	return b.header.At(kernels.VectorLength(b.s.elem) + b.s.rows).As(b.s.elem.Real())
}

// storeSeed keeps the arguments of [NewReflector]. A complex alpha may fill the header, so the squares then go to the end of the first spacer.
func (b buffer) storeSeed(alpha, squares builder.Value) {
	if !b.s.elem.IsComplex() {
		b.header.StoreVec(0, alpha, squares)
		return
	}
	b.header.Store(0, alpha)
	b.firstSpacer().Store(1, squares)
}

func (b buffer) loadSeed() (alpha, squares builder.Value) {
	if !b.s.elem.IsComplex() {
		seed := b.header.LoadVec(0, 2)
		return seed[0], seed[1]
	}
	return b.header.Load(0), b.firstSpacer().Load(1)
}

// segment returns the ith segment, from its element top on.
func (b buffer) segment(i builder.Value, top int) tile.Shared {
	spacer := kernels.VectorLength(b.s.elem)
	return tile.ColMajor(b.s.rows-top, 1).In(b.s.k, b.header.At(i.Mul(b.s.rows+spacer)).At(spacer+top))
}

// transfer is a thread's share of a copy between global memory and the buffers: the segments
// first, first+step, ... of column col. Neighbouring threads take neighbouring columns.
//
// A warp may hold as few as two columns, too few to coalesce accesses to a row-major matrix. So copyWarps
// neighbouring warps make a copy group, whose threads share out the transfers of all the group's columns.
type transfer struct {
	col, first, step builder.Value
	buffer           buffer
}

// groupOf returns the first warp of the copy group that holds column j.
func (s *strip) groupOf(j builder.Value) builder.Value {
	return j.Sub(s.start).Shr(s.warpBits).And(s.copyWarps.Neg())
}

// groupTransfer returns the thread's share of the columns that its copy group holds. Each column has down/2 threads, so that is two segments.
func (s *strip) groupTransfer() transfer {
	rank, cols := s.k.ThreadID().And(s.copyWarps.MulAdd(builder.WarpSize, -1)), s.copyWarps.Shl(s.warpBits)
	j := s.startOf(s.groupOf(s.warpStart)).Add(rank.And(cols.Sub(1)))
	return transfer{j, rank.Shr(cols.TrailingZeros()), kernels.Over(s.down, stripCols), s.bufferOf(j)}
}

// segmentIn returns the ith segment of column j of a. Its elements 0 to skipped are outside the view,
// so they load as zeros and are not stored.
func (s *strip) segmentIn(a tile.View, i, j, skipped builder.Value) tile.View {
	return a.From(i.Sub(s.padRows), j).Every(s.k, s.down, 1).Lower(skipped.Neg().Sub(1))
}

// copyIn fills a buffer with what its column of a has below the given row.
// It puts zeros in the other rows, but a one in the given row if unit is set.
func (s *strip) copyIn(t transfer, a tile.View, conj kernels.Conjugation, row builder.Value, unit bool) {
	s.k.For(t.first, s.down, t.step, func(i builder.Value) {
		last, hasRow := s.lastUpTo(i, row)
		segment := t.buffer.segment(i, 0)
		s.thread.Load(s.segmentIn(a, i, t.col, last), dense(s.rows, 1)).Map(conj.Apply).Store(segment)
		if unit {
			segment.At(last, 0).When(hasRow).Store(0, 1)
		}
	})
}

// copyOut stores a buffer to its column of a, unless that is padding. The epilogue may change each segment on its way.
func (s *strip) copyOut(t transfer, a tile.View, epilogue func(i builder.Value, segment tile.Registers)) {
	s.k.For(t.first, t.col.Lt(0).Select(0, s.down), t.step, func(i builder.Value) {
		segment := s.thread.Load(t.buffer.segment(i, 0), dense(s.rows, 1))
		epilogue(i, segment)
		lastPadding, _ := s.lastUpTo(i, -1)
		segment.Store(s.segmentIn(a, i, t.col, lastPadding))
	})
}

// loadStrip brings the strip's columns of a through their buffers into the registers.
func (s *strip) loadStrip(a tile.View) {
	t := s.groupTransfer()
	s.copyIn(t, a, kernels.Conjugation{}, t.col.Lt(0).Select(s.m, -1), false) // a column of padding has nothing below row m
	s.k.Barrier()
	s.held = s.thread.Zeros(s.elem, dense(s.rows, stripCols))
	for c := range stripCols {
		columnOf(s.held, c).Set(s.thread.Load(s.bufferOf(s.matrixCol(c)).segment(s.firstRow, 0), dense(s.rows, 1)))
	}
}

// unloadStrip puts the warp's columns back into their buffers, for [strip.copyOut].
func (s *strip) unloadStrip() {
	for c := range stripCols {
		columnOf(s.held, c).Store(s.bufferOf(s.matrixCol(c)).segment(s.firstRow, 0))
	}
}
