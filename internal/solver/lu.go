package solver

import (
	"errors"
	"math"
	"slices"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/lapack"
)

// LU owns what [lapack.Getrf] makes of a batch, and what else its determinants and condition numbers need.
type LU[T Number] struct {
	Factors  device.Matrix[T]
	Piv      device.Matrix[int32]
	Failures []status.Failure
	norm     device.Matrix[T] // the 1-norm of each member
	doubtful doubtful[T]
}

// NewLU factors a copy of a. After an error there is nothing to free.
func NewLU[T Number](s *device.Stream, a device.Matrix[T]) (LU[T], error) {
	rehearse(s, "linalg.NewLU", a, a, func(w *launch.Scratch, a, _ device.Matrix[T]) { new(LU[T]).queue(w, a) })
	var f LU[T]
	w := launch.Scratch{Stream: s}
	reports := diagnose(f.queue(&w, a), a)
	f.Failures, f.doubtful = withoutDoubts(reports), setAside(&w, a, reports)
	if err := w.Close(); err != nil {
		return LU[T]{}, errors.Join(err, f.Free())
	}
	return f, nil
}

func (f *LU[T]) queue(w *launch.Scratch, a device.Matrix[T]) status.Status {
	batch, n := a.Batch(), a.Rows()
	f.Factors, f.Piv, f.norm = lasting[T](w, batch, n, n), lasting[int32](w, batch, n, 1), lasting[T](w, batch, 1, 1)
	return factor(w, a, results[T]{lu: f.Factors, piv: f.Piv, norm: f.norm})
}

// lasting allocates a matrix that outlasts w.
func lasting[T device.Scalar](w *launch.Scratch, shape ...int) (m device.Matrix[T]) {
	w.Do(func() (err error) {
		m, err = device.New[T](w.Stream, shape...)
		return err
	})
	return m
}

// Free releases f's memory.
func (f *LU[T]) Free() error {
	return errors.Join(f.Factors.Free(), f.Piv.Free(), f.norm.Free(), f.doubtful.a.Free())
}

// Det returns what the function [Det] does for A.
func (f *LU[T]) Det(s *device.Stream, form Form) (Dets[T], []status.Failure, error) {
	w := launch.Scratch{Stream: s}
	d := newDeviceDets[T](&w, f.Factors.Batch(), form)
	w.Do(func() error {
		if form == Logarithmic {
			return reals[T]().SlogDet(s, f.Factors, f.Piv, d.det, d.logAbs)
		}
		return lapack.Det(s, f.Factors, f.Piv, d.det)
	})
	dets := d.download(&w)
	failures := f.doubtful.correctDets(&w, form, dets)
	return dets, failures, w.Close()
}

// Rcond estimates the reciprocal of each member's condition number in the 1-norm. Members fail as in [Det].
func (f *LU[T]) Rcond(s *device.Stream) ([]T, []status.Failure, error) {
	w := launch.Scratch{Stream: s}
	rconds := estimate(&w, f.Factors, f.norm)
	if slices.ContainsFunc(f.Failures, func(e status.Failure) bool { return e.Cause == failure.NotFinite }) {
		for member, norm := range download(&w, f.norm) {
			if math.IsInf(realPart(norm), 0) { // and if that is from overflow, the member is doubtful
				rconds[member] = 0
			}
		}
	}
	failures := f.doubtful.correctRconds(&w, rconds)
	return rconds, failures, w.Close()
}

// estimate returns what [lapack.GeconOf] gives.
func estimate[T Number](w *launch.Scratch, lu, norm device.Matrix[T]) []T {
	rcond := launch.Temporary[T](w, lu.Batch(), 1, 1)
	w.Do(func() error { return reals[T]().Gecon(w.Stream, lu, norm, rcond) })
	return clearImaginary(download(w, rcond))
}
