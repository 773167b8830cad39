package solver

import (
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
)

// Form is how determinants are given.
type Form int

// The forms. Each is the number of values that it has for a member.
const (
	Plain       Form = 1 // the determinant
	Logarithmic Form = 2 // its sign, and the logarithm of its magnitude
)

// Dets are the determinants of a batch. In the Logarithmic form, Values has their signs.
type Dets[T Number] struct{ Values, LogAbs []T }

// Det returns the determinants of a's members. Only one whose factors are out of range at any scale fails.
func Det[T Number](s *device.Stream, a device.Matrix[T], form Form) (Dets[T], []status.Failure, error) {
	queue := func(w *launch.Scratch, a device.Matrix[T]) (deviceDets[T], status.Status) {
		d := newDeviceDets[T](w, a.Batch(), form)
		return d, factor(w, a, results[T]{det: d.det, logAbs: d.logAbs})
	}
	rehearse(s, "linalg.Det", a, a, func(w *launch.Scratch, a, _ device.Matrix[T]) { queue(w, a) })
	w := launch.Scratch{Stream: s}
	d, st := queue(&w, a)
	dets := d.download(&w)
	doubtful := setAside(&w, a, diagnose(st, a))
	w.Defer(doubtful.a.Free)
	failures := doubtful.correctDets(&w, form, dets)
	return dets, failures, w.Close()
}

// deviceDets are [Dets] on the device, side by side for one download.
type deviceDets[T Number] struct{ all, det, logAbs device.Matrix[T] }

func newDeviceDets[T Number](w *launch.Scratch, batch int, form Form) (d deviceDets[T]) {
	d.all = launch.Temporary[T](w, int(form), batch)
	d.det = check.PerMember(d.all.Row(0).T())
	if form == Logarithmic {
		d.logAbs = check.PerMember(d.all.Row(1).T())
	}
	return d
}

func (d deviceDets[T]) download(w *launch.Scratch) Dets[T] {
	all := download(w, d.all)
	batch := min(d.all.Cols(), len(all))
	return Dets[T]{all[:batch:batch], clearImaginary(all[batch:])}
}

// download is [device.Download] as a step of w. After an error it returns nothing.
func download[T Number](w *launch.Scratch, m device.Matrix[T]) (values []T) {
	w.Do(func() (err error) {
		values, err = device.Download(w.Stream, m)
		return err
	})
	return values
}
