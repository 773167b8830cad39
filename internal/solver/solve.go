package solver

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/lu/laswp"
	"github.com/ptxla/ptxla/internal/kernels/lu/smalllu"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// Solve sets x so that A·X = B.
func Solve[T Number](s *device.Stream, a, b, x device.Matrix[T]) ([]status.Failure, error) {
	if x.Batch() == 0 {
		return nil, nil
	}
	rehearse(s, "linalg.Solve", a, x, func(w *launch.Scratch, a, x device.Matrix[T]) { solve(w, a, launch.StandIn(w.Stream, b), x) })
	w := launch.Scratch{Stream: s}
	failures := diagnose(solve(&w, a, b, x), a)
	return failures, w.Close()
}

func solve[T Number](w *launch.Scratch, a, b, x device.Matrix[T]) status.Status {
	n := a.Rows()
	card, t := launch.Card(w.Stream), device.TypeOf[T]()
	if fitsWarp(a) && x.Cols() <= smalllu.MaxColumns(card, t) && (a.Batch() == x.Batch() || smalllu.RefactoringPays(card, t, x.Batch(), n)) {
		st := status.New(w, x.Batch())
		factorInWarps(w, st, a, results[T]{}, b, x)
		return st
	}
	lu, piv := launch.Temporary[T](w, a.Batch(), n, n), launch.Temporary[int32](w, a.Batch(), n, 1)
	st := factor(w, a, results[T]{lu: lu, piv: piv})
	w.Do(func() error { return SolveFactored(w.Stream, blas.NoTrans, lu, piv, b, x) })
	return st
}

// SolveFactored is [lapack.Getrs] that leaves b alone. It does not wait.
func SolveFactored[T Number](s *device.Stream, trans blas.Transpose, lu device.Matrix[T], piv device.Matrix[int32], b, x device.Matrix[T]) error {
	w := launch.Scratch{Stream: s}
	plan, ok := laswp.PlanCopy(launch.Card(s), device.TypeOf[T](), x.Batch(), x.Rows(), x.Cols())
	if !ok || trans != blas.NoTrans { // with Aᵀ or Aᴴ the interchanges come last
		w.Do(func() error { return blas.Copy(s, b, x) })
		w.Do(func() error { return lapack.Getrs(s, trans, lu, piv, x) })
		return w.Close()
	}
	w.Queue(plan, "piv", piv, "src", b, "dst", x)
	w.Do(func() error { return blas.Trsm(s, blas.Left, blas.Lower, blas.NoTrans, blas.Unit, 1, lu, x) })
	w.Do(func() error { return blas.Trsm(s, blas.Left, blas.Upper, blas.NoTrans, blas.NonUnit, 1, lu, x) })
	return w.Close()
}

// Inv sets inv = A⁻¹.
func Inv[T Number](s *device.Stream, a, inv device.Matrix[T]) ([]status.Failure, error) {
	w := launch.Scratch{Stream: s}
	st := status.New(&w, a.Batch())
	if plan, ok := planInverse(s, a); ok {
		w.Queue(plan, "a", a, "inv", inv, "status", st.Arg())
	} else {
		info := launch.Temporary[int32](&w, a.Batch(), 1, 1)
		w.Do(func() error { return lapack.Inv(s, a, inv, info) })
		status.Finite(st, inv, failure.Overflow) // which a singular member's is not either
		if !st.Failed() {
			return nil, w.Close()
		}
		st.PivotInfo(info, failure.Singular)
	}
	failures := diagnose(st, a)
	return failures, w.Close()
}

// planInverse plans an inverse by one kernel that reports, if there is one.
func planInverse[T Number](s *device.Stream, a device.Matrix[T]) (kernels.Plan, bool) {
	if fitsWarp(a) {
		return smalllu.PlanCheckedWarp(device.TypeOf[T](), smalllu.Invert, a.Batch(), a.Rows()), true
	}
	return smalllu.PlanCheckedTiled(launch.Card(s), device.TypeOf[T](), smalllu.Invert, a.Batch(), a.Rows())
}
