package solver

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// KronSolve sets x so that (A₁⊗…⊗A_d)·X = B, and lists the failures of each factor.
func KronSolve[T Number](s *device.Stream, factors []device.Matrix[T], b, x device.Matrix[T]) ([][]status.Failure, error) {
	w := launch.Scratch{Stream: s}
	lu, piv, statuses := make([]device.Matrix[T], len(factors)), make([]device.Matrix[int32], len(factors)), make([]status.Status, len(factors))
	for i, a := range factors {
		lu[i], piv[i] = launch.Temporary[T](&w, a.Batch(), a.Rows(), a.Rows()), launch.Temporary[int32](&w, a.Batch(), a.Rows(), 1)
		statuses[i] = factor(&w, a, results[T]{lu: lu[i], piv: piv[i]})
	}
	w.Do(func() error { return lapack.KronGetrs(s, lu, piv, b, x) })
	failures := make([][]status.Failure, len(factors))
	for i, st := range statuses {
		failures[i] = diagnose(st, factors[i])
	}
	return failures, w.Close()
}
