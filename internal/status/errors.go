package status

import (
	"errors"
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels/failure"
)

// Why a member can fail. Package linalg exports and documents them.
var (
	ErrSingular            = errors.New("the matrix is singular")
	ErrNotPositiveDefinite = errors.New("the matrix is not positive definite")
	ErrNotFinite           = errors.New("the matrix has an infinite or NaN element")
	ErrNoConvergence       = errors.New("the iteration did not converge")
	ErrOverflow            = errors.New("the result is too large for its type")
)

// causes has the error for each thing that a kernel can report.
var causes = map[failure.Cause]error{
	failure.OutOfRange:    ErrOverflow,
	failure.Unresolved:    errors.New("the rows or columns differ too much in scale to resolve the smallest singular value"),
	failure.Overflow:      fmt.Errorf("elimination overflows, and then %w", ErrNotFinite),
	failure.NoConvergence: ErrNoConvergence,
	failure.Singular:      ErrSingular,
	failure.NotPositive:   ErrNotPositiveDefinite,
	failure.NotFinite:     ErrNotFinite,
}

// Err returns the cause as an error, or nil for one that no caller of the library sees.
func (f Failure) Err() error { return causes[f.Cause] }
