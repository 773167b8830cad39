package status

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/elementwise"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/kernels/svd/jacobi"
	"github.com/ptxla/ptxla/internal/launch"
)

// These queue one kernel each, for routines whose own kernels do not report.
// An operand has the status's batch, or one member that stands for all.

// PivotInfo reports cause for each member whose info is not 0, but 1 + a pivot.
func (st Status) PivotInfo(info device.Matrix[int32], cause failure.Cause) {
	st.fromInfo(info, cause, 0, failure.None)
}

// SVDInfo reports what an info like that of lapack.Gesvj says.
func (st Status) SVDInfo(info device.Matrix[int32]) { st.IterationInfo(info, failure.NotFinite) }

// IterationInfo is [Status.SVDInfo] with the cause to report where the iteration's own input was not finite.
func (st Status) IterationInfo(info device.Matrix[int32], notFinite failure.Cause) {
	st.fromInfo(info, failure.NoConvergence, jacobi.NotFinite, notFinite)
}

func (st Status) fromInfo(info device.Matrix[int32], cause failure.Cause, notFinite int, notFiniteCause failure.Cause) {
	info = check.PerMember(info)
	stride, _, _ := info.Strides()
	st.w.Queue(kernels.NewPlan(failure.FromInfo{}), "batch", st.batch, "info", info, "info_batch", stride, "cause", int(cause),
		"not_finite", notFinite, "not_finite_cause", int(notFiniteCause), "status", st.Arg())
}

// Finite reports cause for each member of m that has an infinity or a NaN.
func Finite[T device.Scalar](st Status, m device.Matrix[T], cause failure.Cause) {
	inspect(st, m, elementwise.Walk{}, cause, failure.None)
}

// Pivots reports Singular for the first zero in each member's vector, and cause for an infinity or a NaN.
func Pivots[T device.Scalar](st Status, diagonal device.Matrix[T], cause failure.Cause) {
	inspect(st, diagonal, elementwise.Walk{}, cause, failure.Singular)
}

// Triangle reads what a triangular solve would of m, and reports NotFinite, or Singular for the first zero on the diagonal.
func Triangle[T device.Scalar](st Status, uplo kernels.Uplo, diag kernels.Diag, m device.Matrix[T]) {
	distance, zero := elementwise.Walk{Strides: [3]int{0, 1, -1}}, failure.Singular
	if uplo == kernels.Upper {
		distance.Strides = [3]int{0, -1, 1}
	}
	if diag == kernels.Unit {
		distance.Start, zero = -1, failure.None
	}
	inspect(st, m, distance, failure.NotFinite, zero)
}

func inspect[T device.Scalar](st Status, m device.Matrix[T], distance elementwise.Walk, notFinite, zero failure.Cause) {
	batch, row, col := m.Strides()
	member, pivot := elementwise.Walk{Strides: [3]int{1, 0, 0}}, elementwise.Walk{Strides: [3]int{0, 1, 0}}
	space := elementwise.Space{Shape: [3]int{st.batch, m.Rows(), m.Cols()}}.With(member, distance, pivot, elementwise.Walk{Strides: [3]int{batch, row, col}})
	plan := kernels.NewPlan(elementwise.Inspect{DType: device.TypeOf[T]()}, "not_finite", int(notFinite), "zero", int(zero))
	st.w.Do(func() error {
		return space.Run(launch.Card(st.w.Stream), plan, func(piece elementwise.Launch) error {
			return launch.Queue(st.w.Stream, piece.Plan, "status", st.Arg(), "src", m, "walks", &piece.Walks)
		})
	})
}
