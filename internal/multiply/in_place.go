package multiply

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/launch"
)

// QueueInPlace replaces B, which is C and not empty, by alpha·A·B for a triangular A. copyTo is blas.Copy.
func (p Product[T]) QueueInPlace(s *device.Stream, alpha T, copyTo func(s *device.Stream, src, dst device.Matrix[T]) error) error {
	card, problem := launch.Card(s), p.problem()
	if _, inPlace := problem.PlanTriangleTiles(card); inPlace {
		return p.Queue(s, alpha, 0)
	}
	w, batch, n, k := launch.Scratch{Stream: s}, problem.Batch, problem.M, problem.N
	if split := gemm.InPlaceSize; n > split && n <= split+split/2 && card.FilledBy(batch*kernels.CeilDiv(k, split)) {
		// Whole tiles would be mostly empty, and there are enough to repay a third launch.
		// The part that needs the other's rows of B goes first.
		first, second, between := p.onDiagonal(split, n), p.onDiagonal(0, split), p.A.Slice(split, n, 0, split)
		if p.Triangles.A == kernels.Upper {
			first, second, between = second, first, p.A.Slice(0, split, split, n)
		}
		w.Do(func() error { return first.QueueInPlace(s, alpha, copyTo) })
		w.Do(func() error {
			return Product[T]{A: between, B: second.B, C: first.C, ConjA: p.ConjA}.Queue(s, alpha, 1)
		})
		w.Do(func() error { return second.QueueInPlace(s, alpha, copyTo) })
		return w.Close()
	}

	// The copy is aligned, and lies as suits the kernel.
	if vector := kernels.VectorLength(problem.DType); problem.TransA == kernels.Transposed {
		p.B = launch.Temporary[T](&w, batch, n, kernels.RoundUp(k, vector)).Slice(0, n, 0, k)
	} else {
		p.B = launch.Temporary[T](&w, batch, k, kernels.RoundUp(n, vector)).Slice(0, k, 0, n).T()
	}
	w.Do(func() error { return copyTo(s, p.C, p.B) })
	w.Do(func() error { return p.Queue(s, alpha, 0) })
	return w.Close()
}

// onDiagonal returns the product in place of a block on A's diagonal with its rows of B.
func (p Product[T]) onDiagonal(from, to int) Product[T] {
	p.A, p.B = p.A.Slice(from, to, from, to), p.B.Slice(from, to, 0, p.B.Cols())
	p.C = p.B
	return p
}
