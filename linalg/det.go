package linalg

import (
	"errors"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
)

// Det returns the determinant of each n×n member of a. A singular
// member is no failure, and one with a NaN gives NaN. Determinants of large
// matrices easily overflow or underflow, and [SlogDet] is for that.
func Det[T Float](s *device.Stream, a device.Matrix[T]) (dets []T, err error) {
	f, err := factorLU(s, a)
	if err == nil {
		dets, err = f.det(s)
		err = errors.Join(err, f.free())
	}
	return dets, check.Named("linalg.Det", err)
}

// SlogDet is [Det] in the form sign·exp(logAbs), which overflows only if an element of
// A's factors does. The sign is 1 or -1, but a singular member has sign 0 and logAbs -Inf.
func SlogDet[T Float](s *device.Stream, a device.Matrix[T]) (sign, logAbs []T, err error) {
	f, err := factorLU(s, a)
	if err == nil {
		sign, logAbs, err = f.slogDet(s)
		err = errors.Join(err, f.free())
	}
	return sign, logAbs, check.Named("linalg.SlogDet", err)
}
