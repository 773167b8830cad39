package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// multiplyPadded replaces c with Q·C, where C is zero below its first f.count() rows, whatever c holds
// there. The first block reflector to be applied then needs only a corner of one of its two products.
func (w *qrWork[T]) multiplyPadded(f reflectors[T], c device.Matrix[T]) {
	s, count := w.Stream, f.count()
	j, last := 0, f
	for j, last = range f.runs(w.problem(c).RunLength(), blas.NoTrans) {
		break
	}
	top, bottom := c.Slice(j, count, 0, c.Cols()), c.Slice(count, c.Rows(), 0, c.Cols())
	if _, byStrips := w.problem(c).ApplyStrips(count); byStrips || bottom.Len() == 0 || w.appliesSingly(last, c.Slice(j, c.Rows(), 0, c.Cols())) {
		w.Do(func() error { return blas.Fill(s, 0, bottom) })
		w.multiply(f, blas.NoTrans, c)
		return
	}
	block := w.unpack(last)
	below := block.v.Slice(top.Rows(), block.v.Rows(), 0, last.count())
	block.v = block.v.Slice(0, top.Rows(), 0, last.count())
	weights := w.reuse(&w.weights, c.Batch(), last.count(), c.Cols())
	w.multiplyBlockOn(s, block, blas.NoTrans, top, weights)
	w.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, -1, below, weights, 0, bottom) })
	w.multiply(f.between(0, j), blas.NoTrans, c)
}
