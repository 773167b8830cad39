package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/qr"
	"github.com/ptxla/ptxla/internal/launch"
)

// blockReflector is a run of reflectors as I - V·U⁻¹·Vᵀ. U, the coupling, is the
// upper triangle of Vᵀ·V with the reciprocals of tau on its diagonal.
type blockReflector[T Float] struct{ v, coupling device.Matrix[T] }

// qrWork queues the steps of one call, and keeps temporaries from one block reflector to the next.
type qrWork[T Float] struct {
	launch.Scratch
	v, coupling, overTau, weights device.Matrix[T]

	// An update that runs beside the next panel has a stream, and keeps its reflectors from that panel's.
	side  *device.Stream
	sideV device.Matrix[T]
}

func newQRWork[T Float](s *device.Stream) *qrWork[T] {
	return &qrWork[T]{Scratch: launch.Scratch{Stream: s}}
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
	return blockReflector[T]{w.reuse(&w.v, batch, m, count), w.reuse(&w.coupling, batch, count, count)}
}

// multiply replaces c with op(Q)·C.
func (w *qrWork[T]) multiply(f reflectors[T], trans blas.Transpose, c device.Matrix[T]) {
	if c.Len() == 0 || w.multiplyStrips(f, trans, c) {
		return
	}
	for j, run := range f.runs(trans) {
		w.multiplyRun(run, trans, c.Slice(j, c.Rows(), 0, c.Cols()))
	}
}

// appliesSingly reports whether a run is better applied to c one reflector at
// a time, by a single kernel, than by the several launches of matrix products.
func (w *qrWork[T]) appliesSingly(f reflectors[T], c device.Matrix[T]) bool {
	const shortRows, fewSteps = qr.MaxWidth, 64
	batch, m, n := c.Shape()
	if m <= shortRows || m > qr.MaxApplyRows {
		return m <= shortRows
	}
	_, team := qr.ApplyFor(device.TypeOf[T](), m, n)
	waves := kernels.CeilDiv(batch*kernels.CeilDiv(n, team.Width()), w.Stream.Device().Info().Multiprocessors)
	return f.count() <= qr.FewReflectors || waves*f.count() <= fewSteps
}

func (w *qrWork[T]) multiplyRun(f reflectors[T], trans blas.Transpose, c device.Matrix[T]) {
	batch, m, n := c.Shape()
	if !w.appliesSingly(f, c) {
		w.multiplyBlock(w.unpack(f), trans, c)
		return
	}
	variant, team := qr.ApplyFor(device.TypeOf[T](), m, n)
	grid := device.Grid{X: team.Blocks(batch * kernels.CeilDiv(n, team.Width())), Threads: team.Threads()}
	w.Do(func() error {
		return launch.Run(w.Stream, variant, grid, team.Lanes, team.Groups, batch, m, n, f.count(), launch.Flag(trans != blas.NoTrans),
			f.a, f.tau, c)
	})
}

// unpack returns a run as a block reflector, which lasts until the next one is made.
func (w *qrWork[T]) unpack(f reflectors[T]) blockReflector[T] {
	s, batch, m, count := w.Stream, max(f.a.Batch(), f.tau.Batch()), f.a.Rows(), f.count()
	block, overTau := w.newBlock(batch, m, count), w.reuse(&w.overTau, batch, 1, count).T()
	variant, team := qr.UnpackFor(device.TypeOf[T](), m, count)
	w.Do(func() error {
		return launch.Run(s, variant, device.Grid{X: team.Blocks(batch)}, team.Lanes, team.Groups, m, count,
			f.a, f.tau, block.v, overTau)
	})
	w.Do(func() error { return blas.Gemm(s, blas.Trans, blas.NoTrans, 1, block.v, block.v, 0, block.coupling) })
	w.Do(func() error { return blas.Copy(s, overTau, block.coupling.Diag(0)) })
	return block
}

// multiplyBlock subtracts V·op(U)⁻¹·Vᵀ·C from c.
func (w *qrWork[T]) multiplyBlock(block blockReflector[T], trans blas.Transpose, c device.Matrix[T]) {
	w.subtract(w.Stream, block.v, w.weigh(block, trans, c), c)
}

// weigh returns op(U)⁻¹·Vᵀ·C, which lasts until the next call.
func (w *qrWork[T]) weigh(block blockReflector[T], trans blas.Transpose, c device.Matrix[T]) device.Matrix[T] {
	s, weights := w.Stream, w.reuse(&w.weights, c.Batch(), block.v.Cols(), c.Cols())
	w.Do(func() error { return blas.Gemm(s, blas.Trans, blas.NoTrans, 1, block.v, c, 0, weights) })
	w.Do(func() error {
		return blas.Trsm(s, blas.Left, blas.Upper, trans, blas.NonUnit, 1, block.coupling, weights)
	})
	return weights
}

func (w *qrWork[T]) subtract(s *device.Stream, v, weights, c device.Matrix[T]) {
	w.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, -1, v, weights, 1, c) })
}
