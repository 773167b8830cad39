// Package lapack factors dense matrices on a GPU: LU, QR and the SVD, with the
// solves, inverses and norms that go with them.
//
// Routines follow package blas: they take batches and any view, check their
// arguments, queue their work and return without waiting for the device. What
// they find out about the numbers goes to info, an int32 on the device for each
// member, where 0 means success. Like every output with one number a member, it
// may be a vector as long as the batch or a batch of 1×1 matrices.
//
// Shapes and formulas are written as in package blas. Pivots count from 0.
package lapack

import "github.com/ptxla/ptxla/blas"

// Float is an element type that the routines compute in.
type Float = blas.Float
