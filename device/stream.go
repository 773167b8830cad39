package device

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
)

// Stream is a queue of work, which the device does in order while the host goes
// on. Work on different streams may overlap.
//
// A matrix may be used on any stream of its device. Its first use on another
// stream than the one that made it waits for what that one has queued by then;
// after that, order the streams with [Stream.WaitFor] or an [Event].
type Stream struct {
	device *Device
	*tenancy
	scope *scope // nil unless the stream is from Scope
}

// tenancy is the use of a queue from NewStream to Close. A stream shares it with those of its scopes.
type tenancy struct {
	*queue
	closed atomic.Bool
}

// queue is a back end's stream. It outlives the Stream, to be used by the next:
// matrices that were used on it must still be freed in order with it.
type queue struct {
	handle       driver.Stream
	highPriority bool
	mailbox      mailbox
	capture      atomic.Pointer[capture] // that records the queue's work, if any
}

// StreamOption configures a new stream.
type StreamOption func(*queue)

// HighPriority makes the stream's blocks start before those of other streams.
func HighPriority() StreamOption { return func(q *queue) { q.highPriority = true } }

// NewStream returns a new stream.
func (d *Device) NewStream(options ...StreamOption) (*Stream, error) {
	q := &queue{}
	for _, apply := range options {
		apply(q)
	}
	err := d.do(func() (err error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		if i := slices.IndexFunc(d.idle, func(idle *queue) bool {
			return idle.highPriority == q.highPriority && idle.capture.Load() == nil
		}); i >= 0 {
			q = d.idle[i]
			d.idle = slices.Delete(d.idle, i, i+1)
			return nil
		}
		q.handle, err = d.backend.NewStream(q.highPriority)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("device.NewStream: %w", err)
	}
	return &Stream{device: d, tenancy: &tenancy{queue: q}}, nil
}

// Device returns the device that s belongs to.
func (s *Stream) Device() *Device { return s.device }

// Handle returns the CUstream, for other libraries to queue work on.
func (s *Stream) Handle() uintptr { return uintptr(s.handle) }

// Sync waits until the work queued so far is done, and returns any fault in it.
func (s *Stream) Sync() error {
	return s.do(func() error {
		if s.capture.Load() != nil {
			return errors.New("device: Sync waits, and cannot be captured in a graph")
		}
		return s.device.backend.Sync(s.handle)
	})
}

// WaitFor makes work queued on s from now on wait for what other has queued so far.
// The host does not wait.
func (s *Stream) WaitFor(other *Stream) error {
	return s.do(func() error {
		if other == nil || other.device != s.device {
			return bad.Argument("device: WaitFor needs a stream of the same device")
		} else if other.closed.Load() { // its queue may be another stream's by now
			return fmt.Errorf("the stream to wait for is %w", ErrClosed)
		}
		if c := other.capture.Load(); c != nil {
			return c.order(other.queue, s.queue)
		} else if s.capture.Load() != nil {
			return errOutsideCapture
		}
		return s.device.order(other.queue, s.queue)
	})
}

// Close gives the stream up without waiting: queued work still runs, and
// matrices made on it stay valid. It does nothing to the device's own stream,
// to that of a scope, to nil, or when called again.
func (s *Stream) Close() error {
	if s == nil || s.device == nil {
		return nil
	}
	if d := s.device; s != d.stream && s.scope == nil && !s.closed.Swap(true) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.idle = append(d.idle, s.queue)
	}
	return nil
}

func (s *Stream) do(op func() error) error {
	switch {
	case s == nil:
		return bad.Argument("the stream is nil")
	case s.device == nil:
		return bad.Argument("the stream was not made by a Device")
	case s.scope != nil && s.scope.ended.Load():
		return errScopeEnded
	case s.closed.Load():
		return fmt.Errorf("the stream is %w", ErrClosed)
	}
	return s.device.do(op)
}

// submit queues work or, during a capture, records it.
func (s *Stream) submit(work func() error) error {
	if c := s.capture.Load(); c != nil {
		c.record(work)
		return nil
	}
	return work()
}

// order makes later work on then wait for the work so far on first.
func (d *Device) order(first, then *queue) error {
	if first == then {
		return nil
	}
	e, err := d.backend.NewEvent(false)
	if err != nil {
		return err
	}
	if err = d.backend.Record(first.handle, e); err == nil {
		err = d.backend.Wait(then.handle, e)
	}
	return errors.Join(err, d.backend.DestroyEvent(e))
}
