package device

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ptxla/ptxla/internal/driver"
)

// queue is a back end's stream. It outlives the Stream, to be used by another:
// the pool and pinned memory go on referring to it.
type queue struct {
	handle       driver.Stream
	highPriority bool
	mailbox      mailbox
	capture      atomic.Pointer[capture] // that records the queue's work, if any
	forks        freeList[*queue]        // of closed forks, all of whose work this queue has waited for
}

// tenancy is the use of a queue from NewStream or Fork to Close. A stream shares it with those of its scopes.
type tenancy struct {
	*queue
	parent *tenancy // of a fork

	closed  atomic.Bool
	joined  atomic.Bool // the parent has waited for all its work
	drained atomic.Bool // all its work is done
}

// heir returns the tenancy to wait for in order to come after t's work, or nil if that is done.
// A queue that has passed to another tenant is never waited for on t's account.
func (t *tenancy) heir() *tenancy {
	for t.joined.Load() {
		t = t.parent
	}
	if t.drained.Load() {
		return nil
	}
	return t
}

// freeList holds things for reuse, oldest first.
type freeList[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *freeList[T]) put(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

// take removes the oldest item that suits, which must be told without waiting.
func (l *freeList[T]) take(suits func(T) bool) (item T, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.IndexFunc(l.items, suits)
	if i < 0 {
		return item, false
	}
	item = l.items[i]
	l.items = slices.Delete(l.items, i, i+1)
	return item, true
}

func (d *Device) newQueue(highPriority bool) (*queue, error) {
	handle, err := d.backend.NewStream(highPriority)
	return &queue{handle: handle, highPriority: highPriority}, err
}

// idleQueue returns a queue with no work pending: that of a closed stream, or a new one.
func (d *Device) idleQueue(highPriority bool) (*queue, error) {
	last, found := d.closed.take(func(t *tenancy) bool {
		return t.highPriority == highPriority && t.capture.Load() == nil && d.backend.IsIdle(t.handle)
	})
	if !found {
		return d.newQueue(highPriority)
	}
	last.drained.Store(true)
	return last.queue, nil
}

// order makes later work on then wait for the work so far on first.
func (d *Device) order(first, then *queue) (err error) {
	if first == then {
		return nil
	}
	e, found := d.events.take(func(driver.Event) bool { return true })
	if !found {
		if e, err = d.backend.NewEvent(false); err != nil {
			return err
		}
	}
	defer d.events.put(e) // a queued wait is for the event as it was then
	if err := d.backend.Record(first.handle, e); err != nil {
		return err
	}
	return d.backend.Wait(then.handle, e)
}
