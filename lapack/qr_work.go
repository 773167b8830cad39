package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/internal/launch"
)

// blockReflector is a run of reflectors as I - V·U⁻¹·Vᴴ. U, the coupling, is the
// upper triangle of Vᴴ·V with the reciprocals of tau on its diagonal.
type blockReflector[T blas.Number] struct{ v, coupling device.Matrix[T] }

// qrWork queues the steps of one call, and keeps temporaries from one block reflector to the next.
type qrWork[T blas.Number] struct {
	lookAhead
	block            blockReflector[T]
	overTau, weights device.Matrix[T]

	// An update that runs beside the next panel keeps its temporaries apart from that panel's.
	sideBlock   blockReflector[T]
	sideWeights device.Matrix[T]
}

func newQRWork[T blas.Number](s *device.Stream) *qrWork[T] {
	return &qrWork[T]{lookAhead: newLookAhead(s)}
}

// reuse returns a matrix with aligned rows in the memory of held, which it replaces if that is too small.
func (w *qrWork[T]) reuse(held *device.Matrix[T], batch, rows, cols int) device.Matrix[T] {
	stride := kernels.RoundUp(cols, kernels.VectorLength(device.TypeOf[T]()))
	if held.Len() < batch*rows*stride {
		*held = launch.Temporary[T](&w.Scratch, batch, rows, stride)
	}
	return held.Strided(0, [3]int{batch, rows, cols}, [3]int{rows * stride, stride, 1})
}

func (w *qrWork[T]) newBlock(batch, m, count int) blockReflector[T] {
	return blockReflector[T]{w.reuse(&w.block.v, batch, m, count), w.reuse(&w.block.coupling, batch, count, count)}
}

// problem describes the members of a for the choosers.
func (w *qrWork[T]) problem(a device.Matrix[T]) qr.Problem {
	return qr.Problem{Card: launch.Card(w.Stream), DType: device.TypeOf[T](), Batch: a.Batch(), M: a.Rows(), N: a.Cols()}
}

// multiply replaces c with op(Q)·C.
func (w *qrWork[T]) multiply(f reflectors[T], trans blas.Transpose, c device.Matrix[T]) {
	if c.Len() == 0 {
		return
	}
	if plan, ok := w.problem(c).ApplyStrips(f.count()); ok {
		w.Queue(plan, "transposed", trans != blas.NoTrans, "a", f.a, "tau", f.tau, "conj", f.conj, "c", c)
		return
	}
	for j, run := range f.runs(w.problem(c).RunLength(), trans) {
		rest := c.Slice(j, c.Rows(), 0, c.Cols())
		if plan, ok := w.problem(rest).Apply(run.count()); ok {
			w.Queue(plan, "transposed", trans != blas.NoTrans, "a", run.a, "tau", run.tau, "conj", run.conj, "c", rest)
		} else {
			w.multiplyBlock(w.unpack(run), trans, rest)
		}
	}
}

// appliesSingly reports whether a run is better applied to c one reflector at a time.
func (w *qrWork[T]) appliesSingly(f reflectors[T], c device.Matrix[T]) bool {
	_, ok := w.problem(c).Apply(f.count())
	return ok
}

// unpack returns a run as a block reflector, which lasts until the next one is made.
func (w *qrWork[T]) unpack(f reflectors[T]) blockReflector[T] {
	s, batch, m, count := w.Stream, max(f.a.Batch(), f.tau.Batch()), f.a.Rows(), f.count()
	block, overTau := w.newBlock(batch, m, count), w.reuse(&w.overTau, batch, 1, count).T()
	w.Queue(w.problem(block.v).Unpack(), "a", f.a, "tau", f.tau, "conj", f.conj, "v", block.v, "over_tau", overTau)
	w.Do(func() error {
		return blas.Gemm(s, blas.ConjTrans, blas.NoTrans, 1, block.v, block.v, 0, block.coupling)
	})
	w.Do(func() error { return blas.Copy(s, overTau, block.coupling.Diag(0)) })
	return block
}

// multiplyBlock subtracts V·op(U)⁻¹·Vᴴ·C from c.
func (w *qrWork[T]) multiplyBlock(block blockReflector[T], trans blas.Transpose, c device.Matrix[T]) {
	w.multiplyBlockOn(w.Stream, block, trans, c, w.reuse(&w.weights, c.Batch(), block.v.Cols(), c.Cols()))
}

// multiplyBlockOn does so on the given stream, with room for op(U)⁻¹·Vᴴ·C in weights.
func (w *qrWork[T]) multiplyBlockOn(s *device.Stream, block blockReflector[T], trans blas.Transpose, c, weights device.Matrix[T]) {
	w.Do(func() error { return blas.Gemm(s, blas.ConjTrans, blas.NoTrans, 1, block.v, c, 0, weights) })
	w.Do(func() error {
		return blas.Trsm(s, blas.Left, blas.Upper, trans, blas.NonUnit, 1, block.coupling, weights)
	})
	w.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, -1, block.v, weights, 1, c) })
}
