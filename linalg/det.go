package linalg

import (
	"slices"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/scalar"
	"github.com/ptxla/ptxla/internal/solver"
	"github.com/ptxla/ptxla/internal/status"
)

// Det returns the determinant of each n×n member of a, at any scale of the member or of its
// rows or columns. A singular member is no failure, and one with a NaN gives NaN.
// Determinants of large matrices easily overflow or underflow, and [SlogDet] and [SlogDetOf] are for that.
//
// A member fails, and gives NaN, only if its factors are out of range even once it is balanced: with
// [ErrNotFinite] if they grow that much, or with [ErrNoConvergence] if it is too large to balance well enough.
func Det[T blas.Number](s *device.Stream, a device.Matrix[T]) (dets []T, err error) {
	d, err := det(s, a, solver.Plain)
	return d.Values, check.Named("linalg.Det", err)
}

// SlogDet is [Det] in the form sign·exp(logAbs), which does not overflow.
// The sign is 1 or -1, but a singular member has sign 0 and logAbs -Inf.
func SlogDet[T Float](s *device.Stream, a device.Matrix[T]) (sign, logAbs []T, err error) {
	d, err := det(s, a, solver.Logarithmic)
	return d.Values, d.LogAbs, check.Named("linalg.SlogDet", err)
}

// SlogDetOf is [SlogDet] for a real or complex a, where R is the type of the parts of T. A complex sign has modulus 1.
func SlogDetOf[R Float, T blas.Number](s *device.Stream, a device.Matrix[T]) (sign []T, logAbs []R, err error) {
	var d solver.Dets[T]
	if err = check.PartsOf[R, T]("logAbs"); err == nil {
		d, err = det(s, a, solver.Logarithmic)
	}
	return d.Values, realParts[R](d.LogAbs), check.Named("linalg.SlogDetOf", err)
}

// realParts returns the real part of each value, and nil for none.
func realParts[R Float, T blas.Number](values []T) (parts []R) {
	parts = slices.Grow(parts, len(values))
	for _, v := range values {
		parts = append(parts, R(real(scalar.Wide(v))))
	}
	return parts
}

func det[T blas.Number](s *device.Stream, a device.Matrix[T], form solver.Form) (solver.Dets[T], error) {
	if err := checkSquare(s, a); err != nil {
		return solver.Dets[T]{}, err
	}
	return unlessFatal(solver.Det(s, a, form))
}

// unlessFatal returns values with the members' failures, or else nothing with err.
func unlessFatal[V any](values V, failures []status.Failure, err error) (none V, _ error) {
	if err != nil {
		return none, err
	}
	return values, errorOf(failures, nil)
}
