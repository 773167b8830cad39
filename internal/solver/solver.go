// Package solver does the work of package linalg's LU and triangular functions.
//
// It chooses kernels that read the inputs where they are, write only what is wanted, and report
// to a status; where there is none it calls packages lapack and blas. Operands have been checked.
// Functions wait for the device unless they say otherwise, and list failures by the members of A.
package solver

import (
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
)

// Number is an element type that the functions compute in.
type Number = blas.Number

// diagnose waits for the reports on a. The kernels of an elimination see only
// that its result is not finite, so after a report a is searched for the cause.
func diagnose[T Number](st status.Status, a device.Matrix[T]) []status.Failure {
	if !st.Failed() {
		return nil
	}
	status.Finite(st, a, failure.NotFinite)
	return ofMembers(st.Failures(), a.Batch())
}

// ofMembers drops the reports past the members of A. They repeat that of an A which all systems share.
func ofMembers(reports []status.Failure, members int) []status.Failure {
	return slices.DeleteFunc(reports, func(f status.Failure) bool { return f.Member >= members })
}

// withoutDoubts returns the reports that are failures.
func withoutDoubts(reports []status.Failure) []status.Failure {
	return slices.DeleteFunc(slices.Clone(reports), func(f status.Failure) bool { return f.Cause == failure.Undecided })
}

// optional gives a view that a kernel can do without: nil for the zero Matrix.
func optional[T device.Scalar](m device.Matrix[T]) device.Arg {
	if launch.LeftOut(m) {
		return nil
	}
	return m
}

// rehearse is [launch.RehearseAtAnySize] for the steps that queue makes on a and b.
func rehearse[T Number](s *device.Stream, name string, a, b device.Matrix[T], queue func(w *launch.Scratch, a, b device.Matrix[T])) {
	launch.RehearseAtAnySize(s, name, a, b, func(s *device.Stream) error {
		w := launch.Scratch{Stream: s}
		queue(&w, launch.StandIn(s, a), launch.StandIn(s, b))
		return w.Close()
	})
}
