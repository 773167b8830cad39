// Package lapack factors dense matrices on a GPU: LU, Cholesky, QR, the SVD and the Hermitian eigendecomposition,
// with the solves, inverses and norms that go with them.
//
// Routines follow package blas: they take batches and any view, check their
// arguments, queue their work and return without waiting for the device. What
// they find out about the numbers goes to info, an int32 on the device for each
// member, where 0 means success. Like every output with one number a member, it
// may be a vector as long as the batch or a batch of 1×1 matrices.
//
// To leave out an info or an output piv that is not wanted, pass the zero Matrix,
// device.Matrix[int32]{}. Packages blas and sparse do the same.
//
// Shapes and formulas are written as in package blas. Pivots count from 0.
package lapack

import (
	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
)

// Float is a real element type that the routines compute in.
type Float = blas.Float

// infoOrTemporary returns info as a batch of 1×1 matrices, or a temporary if it is left out.
func infoOrTemporary(w *launch.Scratch, info device.Matrix[int32], batch int) device.Matrix[int32] {
	return check.PerMember(launch.OrTemporary(w, info, batch, 1, 1))
}
