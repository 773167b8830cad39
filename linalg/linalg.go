// Package linalg is NumPy-like linear algebra on a GPU.
//
// Its functions leave their inputs alone and allocate their results, which the
// caller frees. They take batches, in which a batch of one serves every member.
// Scalars come back on the host, one for each member. Shapes and formulas are
// written as in package blas.
//
// Functions that can fail on their numbers wait for the device. If some members
// fail, the error is a [BatchError], and the other members' results
// are returned with it.
package linalg

import (
	"fmt"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/internal/status"
)

// Float is a real element type that the functions compute in.
type Float = blas.Float

// Why a member can fail. Test for them with [errors.Is].
var (
	ErrSingular            = status.ErrSingular            // the matrix is singular
	ErrNotPositiveDefinite = status.ErrNotPositiveDefinite // the matrix is not positive definite
	ErrNotFinite           = status.ErrNotFinite           // the matrix has an infinite or NaN element
	ErrNoConvergence       = status.ErrNoConvergence       // the iteration did not converge
	ErrOverflow            = status.ErrOverflow            // the result is too large for its type
)

// MemberError is the failure of one member of a batch.
type MemberError struct {
	Member int
	Pivot  int // the first pivot that is zero with ErrSingular, or that fails with ErrNotPositiveDefinite; else -1
	Err    error
}

func (e *MemberError) Error() string {
	if e.Pivot >= 0 {
		return fmt.Sprintf("member %d: %v at pivot %d", e.Member, e.Err, e.Pivot)
	}
	return fmt.Sprintf("member %d: %v", e.Member, e.Err)
}

func (e *MemberError) Unwrap() error { return e.Err }

// BatchError lists the members that failed, in order. [errors.As] finds the
// first [MemberError] in it, and [errors.Is] any member's cause.
type BatchError []*MemberError

func (e BatchError) Error() string {
	switch len(e) {
	case 0:
		return "no member failed"
	case 1:
		return e[0].Error()
	}
	return fmt.Sprintf("%v; %d members failed in all", e[0], len(e))
}

func (e BatchError) Unwrap() []error {
	errs := make([]error, len(e))
	for i, member := range e {
		errs[i] = member
	}
	return errs
}

// configured returns settings as the options change them.
func configured[Settings any, Option ~func(*Settings)](settings Settings, options []Option) Settings {
	for _, option := range options {
		if option != nil {
			option(&settings)
		}
	}
	return settings
}
