package launch

import (
	"errors"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/kernels"
)

// Scratch owns the temporary matrices of one call, and keeps its first error,
// so that a routine of many steps reads as those steps:
//
//	w := launch.Scratch{Stream: s}
//	work := launch.Temporary[T](&w, n, n)
//	w.Do(func() error { return blas.Copy(s, a, work) })
//	return w.Close()
type Scratch struct {
	Stream *device.Stream
	free   []func() error
	err    error
}

// Temporary allocates a matrix that lasts until Close. After an error it returns the zero Matrix.
func Temporary[T device.Scalar](w *Scratch, shape ...int) (m device.Matrix[T]) {
	w.Do(func() (err error) {
		m, err = device.New[T](w.Stream, shape...)
		w.Defer(m.Free)
		return err
	})
	return m
}

// OrTemporary returns the output m, or a [Temporary] in its place if the caller has left it out.
func OrTemporary[T device.Scalar](w *Scratch, m device.Matrix[T], shape ...int) device.Matrix[T] {
	if LeftOut(m) {
		return Temporary[T](w, shape...)
	}
	return m
}

// LeftOut reports whether m is the zero Matrix, by which a caller says that an output is not wanted.
func LeftOut[T device.Scalar](m device.Matrix[T]) bool { return m == device.Matrix[T]{} }

// Defer has Close call free.
func (w *Scratch) Defer(free func() error) { w.free = append(w.free, free) }

// Do runs step unless an earlier one has failed.
func (w *Scratch) Do(step func() error) {
	if w.err == nil {
		w.err = step()
	}
}

// Queue is [Queue] on w's stream, unless an earlier step has failed.
func (w *Scratch) Queue(plan kernels.Plan, named ...any) {
	if w.err == nil {
		w.err = Queue(w.Stream, plan, named...)
	}
}

// Err returns the first error so far.
func (w *Scratch) Err() error { return w.err }

// Close frees the temporaries, in order with the queued work, and returns the first error.
func (w *Scratch) Close() error {
	err := w.err
	for _, free := range w.free {
		err = errors.Join(err, free())
	}
	w.free = nil
	return err
}
