package fuse

import (
	"cmp"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/kernels/fused"
	"github.com/ptxla/ptxla/internal/launch"
)

func (a Matrix) isSquare() bool { return a.fit(a.Rows() == a.Cols(), "a %v matrix is not square") }

// ofSquare returns what an algorithm gives for a, which must be square.
func (a Matrix) ofSquare(algorithm func(*fused.Graph, fused.View) fused.View) Matrix {
	if !a.isSquare() {
		return Matrix{}
	}
	return a.as(algorithm(a.member.graph, a.view))
}

// ofSystem returns what a solver gives for A·X = B.
func (a Matrix) ofSystem(b Matrix, solve func(g *fused.Graph, a, b fused.View) fused.View) Matrix {
	if !a.fit(a.Rows() == b.Rows(), "a %v matrix and a %v right-hand side have different numbers of rows", b) {
		return Matrix{}
	}
	return a.ofSquare(func(g *fused.Graph, a fused.View) fused.View { return solve(g, a, b.view) })
}

// Solve returns X such that A·X = B, by LU with partial pivoting. A member fails with linalg.ErrSingular at
// the first pivot that is zero, and with linalg.ErrNotFinite if A or its factors are not finite. B and X are not checked.
func (a Matrix) Solve(b Matrix) Matrix { return a.ofSystem(b, (*fused.Graph).Solve) }

// Inv returns A⁻¹. A member fails as in [Matrix.Solve], and with linalg.ErrNotFinite if its inverse is not finite.
func (a Matrix) Inv() Matrix { return a.ofSquare((*fused.Graph).Inv) }

// Det returns the determinant, from the LU factors. A singular member is no failure, and one with a NaN gives NaN.
// Unlike linalg.Det it does not balance A, so the factors must be in range.
func (a Matrix) Det() Matrix { return a.ofSquare((*fused.Graph).Det) }

// Cholesky returns the lower triangular L for which A = L·Lᴴ. It reads a's lower triangle, and of the diagonal only the
// real parts. A member fails with linalg.ErrNotPositiveDefinite at the first pivot that is not positive and finite.
func (a Matrix) Cholesky() Matrix { return a.ofSquare((*fused.Graph).Cholesky) }

// SolvePositive is [Matrix.Solve] for a positive definite A, at half the cost. It reads a, and fails, as [Matrix.Cholesky] does.
func (a Matrix) SolvePositive(b Matrix) Matrix { return a.ofSystem(b, (*fused.Graph).SolvePositive) }

// SolveTriangular returns X such that A·X = B, where A is the uplo triangle of a. With [blas.Unit] its diagonal counts as ones.
// A member fails with linalg.ErrNotFinite if the triangle is not finite, and with linalg.ErrSingular if it has a zero on the diagonal.
func (a Matrix) SolveTriangular(uplo blas.Uplo, diag blas.Diag, b Matrix) Matrix {
	triangle, uploErr := launch.Uplo(uplo)
	diagonal, diagErr := launch.Diag(diag)
	if err := cmp.Or(uploErr, diagErr); err != nil {
		cmp.Or(a.member, b.member).require(false, bad.Argument, "%w", err)
		return Matrix{}
	}
	return a.ofSystem(b, func(g *fused.Graph, a, b fused.View) fused.View { return g.SolveTriangular(triangle, diagonal, a, b) })
}

// QR factors the m×n A as linalg.QR does. With k = min(m, n), Q is m×k and R is k×n. Q costs nothing unless it is used.
// A member fails with linalg.ErrNotFinite, or with linalg.ErrOverflow if its R is too large for the type.
func (a Matrix) QR() (q, r Matrix) {
	if !a.isUsable() {
		return q, r
	}
	qView, rView := a.member.graph.QR(a.view)
	return a.as(qView), a.as(rView)
}

// SVD factors the m×n A as U·diag(sigma)·Vᴴ, as linalg.SVD does, and fails as it does. With k = min(m, n), U is m×k, Vᴴ is k×n, and sigma
// is a vector of k real values in descending order. One thread holds A and V, so it suits tiny matrices, and larger ones are refused.
func (a Matrix) SVD() (u, sigma, vh Matrix) {
	if !a.isUsable() {
		return u, sigma, vh
	}
	uView, sigmaView, vhView := a.member.graph.SVD(a.view)
	return a.as(uView), a.as(sigmaView), a.as(vhView)
}

// Eigh factors the symmetric or Hermitian A as V·diag(w)·Vᴴ, as linalg.Eigh does, and fails as it does. It reads a's lower triangle.
// w is a vector of real values in ascending order. Like [Matrix.SVD] it suits tiny matrices, and larger ones are refused.
func (a Matrix) Eigh() (w, v Matrix) {
	if !a.isSquare() {
		return w, v
	}
	wView, vView := a.member.graph.Eigh(a.view)
	return a.as(wView), a.as(vView)
}
