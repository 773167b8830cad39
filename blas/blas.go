// Package blas is dense linear algebra's building blocks on a GPU.
//
// Every routine takes batches: outputs have one batch size, and each input has
// that or a batch of one, which serves every member. Any view will do, and those
// whose rows or columns are contiguous are the fastest.
//
// Shapes and formulas are those of one member, and A is the matrix that the argument
// a holds. A vector is an n×1 matrix. op(A) is A for NoTrans, Aᵀ for Trans
// and Aᴴ for ConjTrans. Elements are real or complex, unless a routine needs their order.
//
// A routine checks its arguments, queues its work on the stream and returns
// without waiting for the device. If it returns an error about its arguments it
// has written nothing. An output that overlaps another operand is such an error
// unless the routine says otherwise. Results are the same bits on every run on
// one device.
package blas

import (
	"gonum.org/v1/gonum/blas"

	"github.com/ptxla/ptxla/device"
)

// Float is a real element type that the routines compute in.
type Float interface{ float32 | float64 }

// Number is a real or complex element type that the routines compute in.
type Number interface{ Float | device.Complex }

// The flags are gonum's.
type (
	// Uplo is the triangle of a matrix that is read.
	Uplo = blas.Uplo
	// Transpose says whether a matrix is used as it is, transposed, or transposed and conjugated.
	Transpose = blas.Transpose
	// Diag says whether a triangle's diagonal is read or taken to be ones.
	Diag = blas.Diag
	// Side is the side from which a matrix multiplies.
	Side = blas.Side
)

// The values of the flags. For real elements, ConjTrans is the same as Trans.
const (
	Lower = blas.Lower
	Upper = blas.Upper

	NoTrans   = blas.NoTrans
	Trans     = blas.Trans
	ConjTrans = blas.ConjTrans

	NonUnit = blas.NonUnit
	Unit    = blas.Unit

	Left  = blas.Left
	Right = blas.Right
)
