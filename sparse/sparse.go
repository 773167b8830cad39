// Package sparse multiplies, solves and factors with sparse matrices on a GPU.
//
// A [CSR] is a matrix on the device. [Analyze] turns one of its triangles into a
// [Plan], which solves any number of right-hand sides and takes new values without
// a new analysis. With [SpMV], [ILU0] and [IC0], a preconditioned iteration never
// leaves the card.
//
// Uploads, downloads, [Analyze] and [Plan.Check] may wait for the device. Everything
// else checks its arguments, queues its work on the stream and returns, so it can
// be captured in a graph. A call that returns an error about its arguments has
// written nothing. Results are the same bits on every run on one device.
//
// Matrices and plans may be used by any goroutine on any stream of their device.
// As with a dense matrix, order a call that writes one with those that read it.
package sparse

import "gonum.org/v1/gonum/blas"

// Float is a real element type.
type Float interface{ float32 | float64 }

// Number is an element type that the routines compute in.
type Number interface{ Float | complex64 | complex128 }

// Index is a type that indices may be given in. The device holds them as int32.
type Index interface{ int32 | int64 | int }

// Larger matrices are refused before anything is allocated for them.
const (
	// MaxSize is the most rows, and the most columns, of a matrix.
	MaxSize = 1 << 28
	// MaxEntries is the most entries of a matrix, counting duplicates.
	MaxEntries = 1 << 30
)

// The flags are gonum's, and so the same as those of package blas.
type (
	// Uplo is the triangle of a matrix that is read.
	Uplo = blas.Uplo
	// Transpose says whether a matrix is used as it is, transposed, or transposed and conjugated.
	Transpose = blas.Transpose
	// Diag says whether a triangle's diagonal is read or taken to be ones.
	Diag = blas.Diag
)

// The values of the flags. For real elements ConjTrans is the same as Trans.
const (
	Lower = blas.Lower
	Upper = blas.Upper

	NoTrans   = blas.NoTrans
	Trans     = blas.Trans
	ConjTrans = blas.ConjTrans

	NonUnit = blas.NonUnit
	Unit    = blas.Unit
)
