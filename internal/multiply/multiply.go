// Package multiply queues the matrix products of blas and lapack, on operands that have been checked. It never waits.
package multiply

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/gemm"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

// Product is C = alpha·A·B + beta·C, for an m×k view A and a k×n view B, either of which may stand for its conjugate.
type Product[T device.Scalar] struct {
	A, B, C      device.Matrix[T]
	ConjA, ConjB bool
	Triangles    Triangles
}

// Queue queues the product. C is not read if beta is 0, nor are A and B if alpha is.
func (p Product[T]) Queue(s *device.Stream, alpha, beta T) error {
	if p.A.Cols() == 0 {
		alpha = 0
	}
	if p.C.Len() == 0 || alpha == 0 && beta == 1 && !p.Triangles.RealDiagonal {
		return nil
	}
	if p.Triangles != (Triangles{}) {
		return p.queueTriangles(s, alpha, beta)
	}
	card := launch.Card(s)
	p.joinVectors(card)
	if gemm.PrefersTranspose(card, p.C.Rows(), p.C.Cols(), p.A.Cols(), Orientation(p.C)) {
		p = p.transposed()
	}
	problem := p.problem()
	if alpha == 0 {
		problem.K = 0
	}
	plan := problem.Plan(card)
	if plan.Int("parts") <= 1 {
		return launch.Queue(s, plan, "alpha", alpha, "beta", beta, "c", p.C, "a", p.A, "b", p.B)
	}
	return p.queueInParts(s, &problem, plan, alpha, beta)
}

// queueInParts has a plan leave its partial products in a workspace, and then updates C with their sum.
func (p *Product[T]) queueInParts(s *device.Stream, problem *gemm.Problem, plan kernels.Plan, alpha, beta T) error {
	w, parts := launch.Scratch{Stream: s}, plan.Int("parts")
	partial := launch.Temporary[T](&w, parts*p.C.Batch(), p.C.Rows(), p.C.Cols())
	w.Do(func() error { return p.launch(s, plan, 1, 0, partial) })
	w.Do(func() error { return p.launchSum(s, problem, parts, partial, alpha, beta) })
	return w.Close()
}

// launch launches any of the kernels that multiply, with c for C.
func (p *Product[T]) launch(s *device.Stream, plan kernels.Plan, alpha, beta T, c device.Matrix[T]) error {
	t := p.Triangles
	return launch.Queue(s, plan, "alpha", alpha, "beta", beta, "c", c, "a", p.A, "b", p.B,
		"c_triangle", gemm.Sign(t.C), "real_diagonal", t.RealDiagonal, "triangle", gemm.Sign(t.A), "unit", t.Unit)
}

func (p *Product[T]) launchSum(s *device.Stream, problem *gemm.Problem, parts int, partial device.Matrix[T], alpha, beta T) error {
	return launch.Queue(s, problem.PlanSum(launch.Card(s), parts), "alpha", alpha, "beta", beta, "c", p.C, "partial", partial,
		"c_triangle", gemm.Sign(p.Triangles.C), "real_diagonal", p.Triangles.RealDiagonal)
}

func (p *Product[T]) problem() gemm.Problem {
	a, b, c := p.A, p.B, p.C
	return gemm.Problem{
		DType: device.TypeOf[T](), Batch: c.Batch(), M: c.Rows(), N: c.Cols(), K: a.Cols(),
		TransA: Orientation(a), TransB: Orientation(b), ConjA: p.ConjA, ConjB: p.ConjB, SingleA: isSingle(a), SingleB: isSingle(b),
		AlignedA: isAligned(a), AlignedB: isAligned(b), AlignedC: isAligned(c),
		OneTriangle: p.Triangles.C != "", Triangular: p.Triangles.A != "",
	}
}

// transposed returns Cᵀ = Bᵀ·Aᵀ. Triangles.A then belongs to the transpose of the right factor.
func (p *Product[T]) transposed() Product[T] {
	t := p.Triangles
	if t.C != "" {
		t.C = t.C.Other()
	}
	return Product[T]{p.B.T(), p.A.T(), p.C.T(), p.ConjB, p.ConjA, t}
}

// joinVectors makes one matrix of a batch of vectors that all meet the same factor, which is then read once.
func (p *Product[T]) joinVectors(card tuning.Card) {
	switch batch := p.C.Batch(); {
	case batch < tuning.Gemm.For(card).JoinedVectors:
	case p.C.Cols() == 1 && isSingle(p.A):
		p.A, p.B, p.C = p.A.Member(0), asColumns(p.B, batch), asColumns(p.C, batch)
	case p.C.Rows() == 1 && isSingle(p.B):
		p.A, p.B, p.C = asColumns(p.A.T(), batch).T(), p.B.Member(0), asColumns(p.C.T(), batch).T()
	}
}
