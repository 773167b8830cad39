package solver

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/lu/refine"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
)

// SolveRefined is [Solve] by factors of type Low and iterative refinement. Members for which that fails go to Solve.
func SolveRefined[Low, T Number](s *device.Stream, a, b, x device.Matrix[T]) ([]status.Failure, error) {
	if x.Len() == 0 {
		return Solve(s, a, b, x)
	}
	w := launch.Scratch{Stream: s}
	failed, _ := refined[Low](&w, a, b, x).Members()
	switch err := w.Close(); {
	case err != nil || len(failed) == 0:
		return nil, err
	case len(failed) == a.Batch():
		return Solve(s, a, b, x)
	}
	return solveMembers(s, failed, a, b, x)
}

// refined iterates until every column of x is solved or given up, and returns the status that names the members of the latter.
func refined[Low, T Number](w *launch.Scratch, a, b, x device.Matrix[T]) status.Status {
	s, batch, n, cols := w.Stream, x.Batch(), x.Rows(), x.Cols()
	rounded := launch.Temporary[Low](w, a.Batch(), n, n)
	factors := results[Low]{lu: launch.Temporary[Low](w, a.Batch(), n, n), piv: launch.Temporary[int32](w, a.Batch(), n, 1)}
	w.Do(func() error { return blas.Convert(s, a, rounded) })
	rowSums, colSizes := measure(w, a, rounded, factors.lu)
	st := factor(w, rounded, factors)

	residual, wide := launch.Temporary[T](w, batch, n, cols), launch.Temporary[T](w, batch, n, cols)
	narrow, correction := launch.Temporary[Low](w, batch, n, cols), launch.Temporary[Low](w, batch, n, cols)
	perColumn, more := launch.Temporary[T](w, batch, 7, cols), launch.Temporary[int32](w, refine.MostSteps+1)
	misfit, size := perColumn.Slice(0, 2, 0, cols), perColumn.Slice(2, 4, 0, cols)
	backward, scale, unscale := perColumn.Row(4), perColumn.Row(5), perColumn.Row(6)
	w.Do(func() error { return blas.Fill(s, 0, perColumn) })
	w.Do(func() error { return blas.Fill(s, 0, more) })
	w.Do(func() error { return blas.Fill(s, 0, x) })

	for step := 0; ; step++ {
		w.Do(func() error { return blas.Copy(s, b, residual) })
		if step > 0 {
			w.Do(func() error { return blas.Gemm(s, blas.NoTrans, blas.NoTrans, -1, a, x, 1, residual) })
		}
		for i := range 2 {
			w.Do(func() error { return blas.Div(s, residual, rowSums.Col(i), wide) })
			w.Do(func() error { return blas.MaxAbs(s, wide, misfit.Row(i)) })
		}
		w.Do(func() error { return blas.MaxAbs(s, x, size.Row(0)) })
		w.Do(func() error { return blas.Mul(s, x, colSizes, wide) })
		w.Do(func() error { return blas.MaxAbs(s, wide, size.Row(1)) })
		part := device.Real[float64, T]
		w.Queue(refine.Judge{}.Plan(batch, cols, a.Batch(), step), "tolerance", refine.Tolerance(n), "misfit", part(misfit), "size", part(size),
			"error", part(backward), "scale", part(scale), "unscale", part(unscale), "more", more, "status", st.Arg())
		if step > 0 { // the first solve is nearly always needed, and not worth a wait
			var goesOn [1]int32
			w.Do(func() error { return device.DownloadTo(s, more.Row(step), goesOn[:]) })
			if goesOn[0] == 0 {
				return st
			}
		}

		// The residual is scaled so that it neither overflows nor underflows in Low.
		w.Do(func() error { return blas.Mul(s, residual, scale, wide) })
		w.Do(func() error { return blas.Convert(s, wide, narrow) })
		w.Do(func() error { return SolveFactored(s, blas.NoTrans, factors.lu, factors.piv, narrow, correction) })
		w.Do(func() error { return blas.Convert(s, correction, wide) })
		w.Do(func() error { return blas.AddMul(s, x, wide, unscale, x) })
	}
}

// measure returns the largest element of each column of A, as a vector. rowSums has the 1-norms of the rows of A, and beside them
// those of A with each column divided by that element. They are taken from A's rounded copy where they can be, with spare as workspace.
func measure[Low, T Number](w *launch.Scratch, a device.Matrix[T], rounded, spare device.Matrix[Low]) (rowSums, colSizes device.Matrix[T]) {
	s, n := w.Stream, a.Rows()
	all, low := launch.Temporary[T](w, a.Batch(), 3, n).T(), launch.Temporary[Low](w, a.Batch(), 2, n).T()
	w.Do(func() error { return blas.MaxAbs(s, rounded, low.Col(1).T()) })
	w.Do(func() error { return blas.Div(s, rounded, low.Col(1).T(), spare) })
	w.Do(func() error { return blas.SumAbs(s, spare, low.Col(0)) })
	w.Do(func() error { return blas.Convert(s, low, all.Slice(0, n, 1, 3)) })
	w.Do(func() error { return blas.SumAbs(s, a, all.Col(0)) })
	return all.Slice(0, n, 0, 2), all.Col(2)
}

// solveMembers is [Solve] for some members of a.
func solveMembers[T Number](s *device.Stream, members []int32, a, b, x device.Matrix[T]) (failures []status.Failure, err error) {
	w := launch.Scratch{Stream: s}
	index := upload(&w, members, len(members))
	chosen := func(m device.Matrix[T]) device.Matrix[T] {
		if m.Batch() == 1 {
			return m
		}
		some := launch.Temporary[T](&w, len(members), m.Rows(), m.Cols())
		w.Do(func() error {
			return blas.Gather(s, index, MembersAsRows(m), MembersAsRows(some), device.Matrix[int32]{})
		})
		return some
	}
	someA, someB, someX := chosen(a), chosen(b), launch.Temporary[T](&w, len(members), x.Rows(), x.Cols())
	w.Do(func() error {
		failures, err = Solve(s, someA, someB, someX)
		return err
	})
	w.Do(func() error {
		return blas.Scatter(s, index, MembersAsRows(someX), MembersAsRows(x), device.Matrix[int32]{})
	})
	for i := range failures {
		failures[i].Member = int(members[failures[i].Member])
	}
	return failures, w.Close()
}
