package device

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
)

// Event marks a place in a stream, for waiting and for timing.
type Event struct {
	device *Device

	mu               sync.RWMutex // read-locked while the handle is in use
	handle           driver.Event
	recorded, closed bool
	mark             *mark // instead of recorded, if that was during a capture
}

// NewEvent returns an event that has not been recorded.
func (d *Device) NewEvent() (*Event, error) {
	e := &Event{device: d}
	err := d.do(func() (err error) {
		e.handle, err = d.backend.NewEvent(true)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("device.NewEvent: %w", err)
	}
	return e, nil
}

var (
	errEventClosed = fmt.Errorf("the event is %w", ErrClosed)
	errNoEvent     = bad.Argument("the event was not made by NewEvent")
)

func (e *Event) isZero() bool { return e == nil || e.device == nil }

// Record makes e stand for the work queued on s so far.
func (s *Stream) Record(e *Event) error {
	return s.do(func() (err error) {
		if e == nil || e.device != s.device {
			return bad.Argument("device: Record needs an event of the stream's device")
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.closed {
			return errEventClosed
		}
		c := s.capture.Load()
		if e.recorded, e.mark = c == nil, nil; c != nil {
			e.mark, err = c.mark(s.queue)
			return err
		}
		return s.device.backend.Record(s.handle, e.handle)
	})
}

// use runs op on the handle of a recorded event of d.
func (e *Event) use(d *Device, op func(driver.Event) error) error {
	if e == nil || e.device != d {
		return bad.Argument("the event is nil or of another device")
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	switch {
	case e.closed:
		return errEventClosed
	case !e.recorded:
		return bad.Argument("the event has not been recorded, or only in a graph")
	}
	return op(e.handle)
}

func (e *Event) marked() *mark {
	if e == nil {
		return nil
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.mark
}

// Wait makes work queued on s from now on wait for e. The host does not wait.
func (s *Stream) Wait(e *Event) error {
	return s.do(func() error {
		if m := e.marked(); m != nil && e.device == s.device {
			return m.await(s.queue)
		} else if s.capture.Load() != nil {
			return errOutsideCapture
		}
		return e.use(s.device, func(handle driver.Event) error { return s.device.backend.Wait(s.handle, handle) })
	})
}

// Sync waits for the work that e stands for.
func (e *Event) Sync() error {
	if e.isZero() {
		return errNoEvent
	}
	return e.device.do(func() error { return e.use(e.device, e.device.backend.SyncEvent) })
}

// Since waits for both events, and returns the device's time from start to e.
func (e *Event) Since(start *Event) (elapsed time.Duration, err error) {
	if e.isZero() || start.isZero() {
		return 0, errNoEvent
	}
	// Two calls that locked the same events in opposite orders could wait for each other.
	d, outer, inner := e.device, start, e
	if outer.handle > inner.handle {
		outer, inner = inner, outer
	}
	err = d.do(func() error {
		if e == start {
			return e.use(d, d.backend.SyncEvent)
		}
		return outer.use(d, func(driver.Event) error {
			return inner.use(d, func(driver.Event) (err error) {
				if err = errors.Join(d.backend.SyncEvent(start.handle), d.backend.SyncEvent(e.handle)); err == nil {
					elapsed, err = d.backend.Elapsed(start.handle, e.handle)
				}
				return err
			})
		})
	})
	return elapsed, err
}

// Close releases the event; queued waits for it still hold. Closing twice, or nil, is harmless.
func (e *Event) Close() error {
	if e.isZero() {
		return nil
	}
	return e.device.release(func() error {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.closed {
			return nil
		}
		e.closed = true
		return e.device.backend.DestroyEvent(e.handle)
	})
}
