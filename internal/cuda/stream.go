package cuda

import (
	"time"
	"unsafe"

	"github.com/ptxla/ptxla/internal/driver"
)

const (
	streamNonBlocking  = 1 // does not wait for the legacy default stream
	eventDisableTiming = 2
)

// NewStream creates a stream.
func (b *Backend) NewStream(highPriority bool) (driver.Stream, error) {
	var priority int32
	if highPriority {
		if err := b.call(cuCtxGetStreamPriorityRange, 0, uintptr(unsafe.Pointer(&priority))); err != nil {
			return 0, err
		}
	}
	var s driver.Stream
	if err := b.call(cuStreamCreateWithPriority, uintptr(unsafe.Pointer(&s)), streamNonBlocking, uintptr(priority)); err != nil {
		return 0, err
	}
	b.track(func() { b.streams = append(b.streams, s) })
	return s, nil
}

// Sync waits for the work on s.
func (b *Backend) Sync(s driver.Stream) error { return b.call(cuStreamSynchronize, uintptr(s)) }

// IsIdle reports whether the work on s is done.
func (b *Backend) IsIdle(s driver.Stream) bool { return b.call(cuStreamQuery, uintptr(s)) == nil }

// NewEvent creates an event.
func (b *Backend) NewEvent(timed bool) (driver.Event, error) {
	var flags uintptr
	if !timed {
		flags = eventDisableTiming
	}
	var e driver.Event
	if err := b.call(cuEventCreate, uintptr(unsafe.Pointer(&e)), flags); err != nil {
		return 0, err
	}
	b.track(func() { b.events[e] = struct{}{} })
	return e, nil
}

// DestroyEvent releases e once queued work is done with it.
func (b *Backend) DestroyEvent(e driver.Event) error {
	b.track(func() { delete(b.events, e) })
	return b.call(cuEventDestroy, uintptr(e))
}

// Record makes e stand for the work queued on s so far.
func (b *Backend) Record(s driver.Stream, e driver.Event) error {
	return b.call(cuEventRecord, uintptr(e), uintptr(s))
}

// Wait makes later work on s wait for e.
func (b *Backend) Wait(s driver.Stream, e driver.Event) error {
	return b.call(cuStreamWaitEvent, uintptr(s), uintptr(e), 0)
}

// SyncEvent waits for e.
func (b *Backend) SyncEvent(e driver.Event) error { return b.call(cuEventSynchronize, uintptr(e)) }

// IsDone reports whether e has happened.
func (b *Backend) IsDone(e driver.Event) bool { return b.call(cuEventQuery, uintptr(e)) == nil }

// Elapsed returns the time between two timed events that have happened.
func (b *Backend) Elapsed(start, end driver.Event) (time.Duration, error) {
	var milliseconds float32
	err := b.call(cuEventElapsedTime, uintptr(unsafe.Pointer(&milliseconds)), uintptr(start), uintptr(end))
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}
