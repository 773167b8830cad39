// Package definite queues the work on positive definite matrices that packages lapack and linalg share.
//
// Operands have been checked, and errors go to the Scratch. Nothing waits. A factor is the lower triangle
// of its view. That of an upper triangle is [Lower] of it, which is the factor of A's conjugate.
package definite

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/cholesky"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/multiply"
)

// Lower returns the view whose lower triangle is the given one of a.
func Lower[T blas.Number](uplo kernels.Uplo, a device.Matrix[T]) device.Matrix[T] {
	if uplo == kernels.Upper {
		return a.T()
	}
	return a
}

// Factor sets l to the factor of a, which it may be. With zeros it clears l's other triangle. info and status may be nil.
func Factor[T blas.Number](s *device.Stream, a, l device.Matrix[T], zeros bool, info, status device.Arg) error {
	if l.Len() == 0 {
		return nil
	}
	_, row, col := l.Strides()
	p := cholesky.Problem{DType: device.TypeOf[T](), Batch: l.Batch(), N: l.Rows(), ByColumns: max(row, -row) < max(col, -col), Zeros: zeros}
	return launch.Queue(s, p.Plan(launch.Card(s)), "a", a, "l", l, "info", info, "status", status)
}

// FactorAndSolve factors the uplo triangle of a in place, and replaces b by A⁻¹·B. A is not empty.
func FactorAndSolve[T blas.Number](w *launch.Scratch, uplo kernels.Uplo, a, b device.Matrix[T], info device.Matrix[int32]) {
	l := Lower(uplo, a)
	if plan, ok := cholesky.PlanSolve(launch.Card(w.Stream), device.TypeOf[T](), a.Batch(), a.Rows(), b.Cols()); ok && b.Len() > 0 {
		w.Queue(plan, "a", l, "l", l, "info", info, "b", b, "x", b, "conj", uplo == kernels.Upper)
		return
	}
	w.Do(func() error { return Factor(w.Stream, l, l, false, info, nil) })
	Solve(w, uplo, a, b, b)
}

// Solve sets x = A⁻¹·B, given the factor in the uplo triangle of a. x may be b.
func Solve[T blas.Number](w *launch.Scratch, uplo kernels.Uplo, a, b, x device.Matrix[T]) {
	if x.Len() == 0 {
		return
	}
	s := w.Stream
	if plan, ok := cholesky.PlanSolve(launch.Card(s), device.TypeOf[T](), x.Batch(), x.Rows(), x.Cols()); ok {
		w.Queue(plan, "a", Lower(uplo, a), "l", nil, "info", nil, "b", b, "x", x, "conj", uplo == kernels.Upper)
		return
	}
	if x != b {
		w.Do(func() error { return blas.Copy(s, b, x) })
	}
	triangle, forward, backward := blas.Lower, blas.NoTrans, blas.ConjTrans
	if uplo == kernels.Upper {
		triangle, forward, backward = blas.Upper, backward, forward
	}
	w.Do(func() error { return blas.Trsm(s, blas.Left, triangle, forward, blas.NonUnit, 1, a, x) })
	w.Do(func() error { return blas.Trsm(s, blas.Left, triangle, backward, blas.NonUnit, 1, a, x) })
}

// Invert sets the lower triangle of inv to that of (L·Lᴴ)⁻¹, and with mirror the upper one too. inv may be l.
//
// It solves Lᴴ·Z = I and multiplies Z·Zᴴ, for the reason that [cholesky.Triangle.Invert] gives.
// Z is upper triangular, and the solve goes by strips to leave out most of its zeros.
func Invert[T blas.Number](w *launch.Scratch, l, inv device.Matrix[T], mirror bool) {
	if inv.Len() == 0 {
		return
	}
	s, t, batch, n := w.Stream, device.TypeOf[T](), inv.Batch(), inv.Rows()
	if plan, ok := cholesky.PlanInverse(launch.Card(s), t, batch, n); ok {
		w.Queue(plan, "l", l, "inv", inv, "mirror", mirror)
		return
	}
	width := cholesky.InverseStrip(launch.Card(s), t, batch, n)
	z := launch.Temporary[T](w, batch, n, kernels.RoundUp(n, kernels.VectorLength(t))).Slice(0, n, 0, n)
	w.Do(func() error { return blas.Fill(s, 0, z) })
	w.Do(func() error { return blas.Fill(s, 1, z.Diag(0)) })
	for left := 0; left < n; left += width {
		right := min(left+width, n)
		w.Do(func() error {
			return blas.Trsm(s, blas.Left, blas.Lower, blas.ConjTrans, blas.NonUnit, 1, l.Slice(0, right, 0, right), z.Slice(0, right, left, right))
		})
	}
	triangles := multiply.Triangles{C: kernels.Lower, RealDiagonal: true, A: kernels.Upper}
	w.Do(func() error {
		return multiply.Product[T]{A: z, B: z.T(), C: inv, ConjB: true, Triangles: triangles}.Queue(s, 1, 0)
	})
	if mirror {
		mirrorLower(w, inv)
	}
}

// Complete sets whole, which is not empty, to the Hermitian matrix whose lower triangle a has, less the imaginary parts of its diagonal.
func Complete[R blas.Float, T blas.Number](w *launch.Scratch, a, whole device.Matrix[T]) {
	w.Do(func() error { return blas.Copy(w.Stream, a, whole) })
	if device.TypeOf[T]().IsComplex() {
		w.Do(func() error { return blas.Fill(w.Stream, 0, device.Imag[R](whole.Diag(0))) })
	}
	mirrorLower(w, whole)
}

func mirrorLower[T blas.Number](w *launch.Scratch, a device.Matrix[T]) {
	w.Queue(kernels.NewPlan(cholesky.HermitianMirror{DType: device.TypeOf[T]()}, "batch", a.Batch(), "n", a.Rows()), "a", a)
}
