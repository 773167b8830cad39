package linalg

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/kernels/reduce"
	"github.com/ptxla/ptxla/internal/kernels/svd/spectrum"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/reduction"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// attempt queues steps with a workspace and a status of their own, and waits for the members that they report.
func attempt(s *device.Stream, batch int, steps func(w *launch.Scratch, st status.Status)) ([]status.Failure, error) {
	w := launch.Scratch{Stream: s}
	st := status.New(&w, batch)
	steps(&w, st)
	failures := st.Wait()
	return failures, w.Close()
}

// scaleIfNeeded is [attempt] on the input as it is, which saves the passes that scale it. If the
// numbers of a member then come near the ends of the range, it takes the steps again with scaling.
func scaleIfNeeded(s *device.Stream, batch int, steps func(w *launch.Scratch, st status.Status, scaled bool)) ([]status.Failure, error) {
	w := launch.Scratch{Stream: s}
	st := status.New(&w, batch)
	steps(&w, st, false)
	var failures []status.Failure
	reported, undecided := st.Members()
	if len(reported) > 0 && undecided == 0 {
		failures = st.Failures()
	}
	if err := w.Close(); err != nil || undecided == 0 {
		return failures, err
	}
	return attempt(s, batch, func(w *launch.Scratch, st status.Status) { steps(w, st, true) })
}

// scales are the powers of four that a matrix was divided by, which is exact, to bring its largest elements near 1.
// Complex ones have imaginary parts of 0.
type scales[T blas.Number] struct{ scale, root device.Matrix[T] }

// scaleDown copies src to dst with one scale for each member or, if count is its width, for each column.
// It marks in info, as [lapack.Gesvj] would, the members that are not finite.
func scaleDown[T blas.Number](w *launch.Scratch, src, dst device.Matrix[T], count int, info device.Matrix[int32]) scales[T] {
	s, batch := w.Stream, dst.Batch()
	by := scales[T]{launch.Temporary[T](w, batch, 1, count), launch.Temporary[T](w, batch, 1, count)}
	if plan, ok := spectrum.ScaleCopyFor(device.TypeOf[T](), batch, dst.Rows(), dst.Cols(), count, launch.Card(s)); ok {
		w.Queue(plan, "src", src, "dst", dst, "scale", by.scale, "root", by.root, "info", info, "not_finite", int32(lapack.InfoNotFinite))
		return by
	}
	per := reduction.EachColumn
	if count == 1 {
		per = reduction.EachMember
	}
	w.Do(func() error { return reduction.Magnitudes(s, reduce.MaxPart, src, per, by.scale) })
	w.Queue(spectrum.ForEach(spectrum.Scale{DType: device.TypeOf[T]()}, batch, count),
		"scale", by.scale, "root", by.root, "info", info, "not_finite", int32(lapack.InfoNotFinite))
	w.Do(func() error { return blas.Div(s, src, by.scale, dst) })
	return by
}

// The parts of a matrix that [unscale] can keep, each as a coordinate that is negative elsewhere.
var (
	wholeMatrix   = elementwise.Walk{}
	upperTriangle = elementwise.Walk{Strides: [3]int{0, -1, 1}}
)

// unscale sets dst to a part of src·root², where root broadcasts, and reports OutOfRange where that is not finite.
// The zero Matrix for root means that nothing was scaled: then it reports Undecided, and for what is near underflow too.
func unscale[T blas.Number](w *launch.Scratch, st status.Status, part elementwise.Walk, src, root, dst device.Matrix[T]) {
	scaled := !launch.LeftOut(root)
	if !scaled {
		root = src // which the kernel ignores
	}
	batch, rows, cols := dst.Shape()
	walk := func(m device.Matrix[T]) elementwise.Walk {
		member, row, col := m.Broadcast(batch, rows, cols).Strides()
		return elementwise.Walk{Strides: [3]int{member, row, col}}
	}
	member := elementwise.Walk{Strides: [3]int{1, 0, 0}}
	space := elementwise.Space{Shape: [3]int{batch, rows, cols}}.With(member, part, walk(root), walk(src), walk(dst))
	plan := kernels.NewPlan(elementwise.Unscale{DType: device.TypeOf[T]()}, "scaled", scaled)
	w.Do(func() error {
		return space.Run(launch.Card(w.Stream), plan, func(piece elementwise.Launch) error {
			return launch.Queue(w.Stream, piece.Plan, "status", st.Arg(), "root", root, "src", src, "dst", dst, "walks", &piece.Walks)
		})
	})
}
