package device

import (
	"errors"
	"fmt"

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
	scope    *scope // that owns what is made through it, if any
	borrowed bool   // it is from Scope, and the tenancy is not its to end
}

// StreamOption configures a new stream.
type StreamOption func(*streamSettings)

type streamSettings struct{ highPriority bool }

// HighPriority makes the stream's blocks start before those of other streams.
func HighPriority() StreamOption { return func(s *streamSettings) { s.highPriority = true } }

func (s streamSettings) with(options []StreamOption) streamSettings {
	for _, apply := range options {
		if apply != nil {
			apply(&s)
		}
	}
	return s
}

// NewStream returns a new stream, which has no work to wait for.
func (d *Device) NewStream(options ...StreamOption) (*Stream, error) {
	t := new(tenancy)
	if err := d.do(func() (err error) {
		t.queue, err = d.idleQueue(streamSettings{}.with(options).highPriority)
		return err
	}); err != nil {
		return nil, named("device.NewStream", err)
	}
	return &Stream{device: d, tenancy: t}, nil
}

// Fork returns a stream for work to run beside that of s. It starts after what s has
// queued so far, and closing it makes s wait for it. It waits for no other stream on
// account of a matrix that s has used. A fork is in the scope and the capture that s is in.
func (s *Stream) Fork(options ...StreamOption) (*Stream, error) {
	var fork *Stream
	if err := s.do(func() (err error) {
		highPriority, c := streamSettings{}.with(options).highPriority, s.capture.Load()
		q, found := s.forks.take(func(q *queue) bool { return q.highPriority == highPriority })
		if !found {
			if q, err = s.device.newQueue(highPriority); err != nil {
				return err
			}
		}
		if c != nil {
			err = c.order(s.queue, q)
		} else {
			err = s.device.order(s.queue, q)
		}
		if err != nil {
			s.forks.put(q)
			return err
		}
		fork = &Stream{device: s.device, tenancy: &tenancy{queue: q, parent: s.tenancy}, scope: s.scope}
		return nil
	}); err != nil {
		return nil, named("device.Fork", err)
	}
	return fork, nil
}

// Device returns the device that s belongs to, or nil for a nil Stream.
func (s *Stream) Device() *Device {
	if s == nil {
		return nil
	}
	return s.device
}

// Handle returns the CUstream, for other libraries to queue work on, or 0 for a nil Stream.
// A capture does not record their work.
func (s *Stream) Handle() uintptr {
	if s.Device() == nil {
		return 0
	}
	if s.capture.Load() != nil {
		s.device.noteUncapturedWork()
	}
	return uintptr(s.handle)
}

// Sync waits until the work queued so far is done, and returns any fault in it.
func (s *Stream) Sync() error {
	return s.do(func() error {
		if s.capture.Load() != nil {
			return bad.Argument("device: Sync waits, and cannot be captured in a graph")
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
	d := s.Device()
	if d == nil || s == d.stream || s.borrowed || s.closed.Swap(true) {
		return nil
	}
	if s.parent == nil {
		d.closed.put(s.tenancy)
		return nil
	}
	return d.release(s.join)
}

// join makes the parent of a fork wait for it, and leaves its queue to the parent's next fork.
func (s *Stream) join() (err error) {
	parent := s.parent
	if !parent.closed.Load() {
		if c := s.capture.Load(); c != nil {
			err = c.order(s.queue, parent.queue)
		}
		// Even in a capture, allocations have been made on the queue itself.
		err = errors.Join(err, s.device.order(s.queue, parent.queue))
	}
	if err != nil || parent.closed.Load() || s.capture.Load() != parent.capture.Load() {
		s.device.closed.put(s.tenancy)
		return err
	}
	s.joined.Store(true)
	parent.forks.put(s.queue)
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

// check returns why s cannot be used, or nil.
func (s *Stream) check() error { return s.do(func() error { return nil }) }

// step queues one piece of work on a back end's stream.
type step func(on driver.Stream) error

// submit queues work or, during a capture, records it.
func (s *Stream) submit(work step) error {
	if c := s.capture.Load(); c != nil {
		c.record(s.queue, work)
		return nil
	}
	return work(s.handle)
}
