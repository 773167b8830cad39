package solver

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/triangular/trsm"
	"github.com/ptxla/ptxla/internal/kernels/triangular/trsv"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/internal/tuning"
)

// SolveTriangular sets x so that A·X = B, where A is the uplo triangle of a, or with conj its conjugate.
func SolveTriangular[T Number](s *device.Stream, uplo kernels.Uplo, diag kernels.Diag, conj bool, a, b, x device.Matrix[T]) ([]status.Failure, error) {
	if x.Batch() == 0 {
		return nil, nil
	}
	plan, ok := planTriangular(s, diag, conj, x)
	if !ok {
		return solveTriangularInPlace(s, uplo, diag, conj, a, b, x)
	}
	if uplo == kernels.Upper {
		a, b, x = a.ReverseRows().ReverseCols(), b.ReverseRows(), x.ReverseRows()
	}
	w := launch.Scratch{Stream: s}
	st := status.New(&w, x.Batch())
	w.Queue(plan, "alpha", T(1), "a", a, "b", b, "x", x, "status", st.Arg(), "reversed", uplo == kernels.Upper)
	failures := ofMembers(st.Wait(), a.Batch())
	return failures, w.Close()
}

// planTriangular plans a solve by one kernel that reports, if there is one.
func planTriangular[T Number](s *device.Stream, diag kernels.Diag, conj bool, x device.Matrix[T]) (kernels.Plan, bool) {
	t := device.TypeOf[T]()
	batch, n, cols := x.Shape()
	if x.Len() == 0 {
		return kernels.Plan{}, false
	}
	if cols == 1 {
		if plan, ok := (trsv.Problem{DType: t, Diag: diag, Conj: conj, Batch: batch, N: n}).Checked(launch.Card(s)); ok {
			return plan, true
		}
	}
	return trsm.Problem{DType: t, Diag: diag, Conj: conj, Batch: batch, N: n, Cols: cols}.Checked()
}

// solveTriangularInPlace solves in a copy of b, and inspects A by other kernels.
//
// A large A is not read a second time unless its diagonal or X is suspect: an infinity or NaN
// off the diagonal shows in every column of X. So does one in B, which is no failure.
func solveTriangularInPlace[T Number](s *device.Stream, uplo kernels.Uplo, diag kernels.Diag, conj bool, a, b, x device.Matrix[T]) ([]status.Failure, error) {
	stored, trans, blasUplo, blasDiag := a, blas.NoTrans, blas.Lower, blas.NonUnit
	if conj { // which Trsm does only with a transpose
		stored, trans = a.T(), blas.ConjTrans
	}
	if (uplo == kernels.Upper) != conj {
		blasUplo = blas.Upper
	}
	if diag == kernels.Unit {
		blasDiag = blas.Unit
	}
	w := launch.Scratch{Stream: s}
	st := status.New(&w, a.Batch())
	w.Do(func() error { return blas.Copy(s, b, x) })
	w.Do(func() error { return blas.Trsm(s, blas.Left, blasUplo, trans, blasDiag, 1, stored, x) })
	if x.Len() > 0 && a.Len() > tuning.Solver.For(launch.Card(s)).RereadElements {
		status.Finite(st, x.Members(0, a.Batch()).Col(0), failure.Undecided)
		if diag == kernels.NonUnit {
			status.Finite(st, a.Diag(0), failure.Undecided)
		}
		if !st.Failed() {
			return nil, w.Close()
		}
	}
	status.Triangle(st, uplo, diag, a)
	failures := withoutDoubts(st.Wait())
	return failures, w.Close()
}
