package device

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
)

// buffer is an allocation, which any number of views share.
type buffer struct {
	device  *Device
	maker   *tenancy
	address driver.Address
	bytes   int
	foreign bool // someone else frees it
	freed   atomic.Bool

	scope      atomic.Pointer[scope] // that will free it, if any; changed under the device's scopesMu
	scopeIndex int

	// holds counts the calls that are queueing work on it and the graphs that own it,
	// and one more until it is freed. Whoever brings it to 0 returns the memory.
	holds atomic.Int64

	mu       sync.Mutex
	guests   []*tenancy // the other streams that have used it
	attached []*buffer  // that are freed with it
}

func (s *Stream) newBuffer(address driver.Address, bytes int) *buffer {
	b := &buffer{device: s.device, maker: s.tenancy, address: address, bytes: bytes}
	b.holds.Store(1)
	return b
}

func (s *Stream) allocate(bytes int) (*buffer, error) {
	d := s.device
	var address driver.Address
	var err error
	if bytes > d.info.MemoryBytes {
		err = ErrOutOfMemory
	} else if bytes > 0 {
		address, err = d.backend.Alloc(s.handle, bytes)
	}
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes, with %d of %d in use: %w", bytes, d.bytesInUse.Load(), d.info.MemoryBytes, err)
	}
	d.bytesInUse.Add(int64(bytes))
	return s.newBuffer(address, bytes), nil
}

// acquire readies b for work on s. Unless it fails, release must follow once that is queued.
func (b *buffer) acquire(s *Stream) error {
	if b.device != s.device {
		return bad.Argument("the matrix is on another device than the stream")
	} else if !b.hold() {
		return ErrFreed
	}
	if c := s.capture.Load(); c != nil {
		if c.hold(b) {
			b.holds.Add(1)
		}
		return nil
	}
	b.device.noteUncapturedWork()
	if err := b.share(s); err != nil {
		return errors.Join(err, b.release())
	}
	return nil
}

// hold keeps b's memory from being returned, unless b has been freed.
func (b *buffer) hold() bool {
	for {
		holds := b.holds.Load()
		if holds == 0 || b.freed.Load() {
			return false
		} else if b.holds.CompareAndSwap(holds, holds+1) {
			return true
		}
	}
}

// share notes that s uses b, and orders its first use after the work of the stream that made b.
func (b *buffer) share(s *Stream) error {
	if s.tenancy == b.maker {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Contains(b.guests, s.tenancy) {
		return nil
	}
	b.updateGuests()
	first := b.maker.heir()
	for ancestor := s.parent; ancestor != nil && ancestor != first; ancestor = ancestor.parent {
		if slices.Contains(b.guests, ancestor) { // which has waited for the maker already
			first = ancestor
			break
		}
	}
	if first != nil {
		if err := b.device.order(first.queue, s.queue); err != nil {
			return err
		}
	}
	b.guests = append(b.guests, s.tenancy)
	return nil
}

// updateGuests replaces each guest by its heir, so that streams that come and go do not pile up.
func (b *buffer) updateGuests() {
	heirs := b.guests[:0]
	for _, guest := range b.guests {
		if heir := guest.heir(); heir != nil && heir != b.maker && !slices.Contains(heirs, heir) {
			heirs = append(heirs, heir)
		}
	}
	b.guests = heirs
}

func (b *buffer) free() error {
	b.setScope(nil)
	if b.freed.Swap(true) {
		return nil
	}
	return errors.Join(b.freeAttached(), b.release())
}

// release ends a hold. After the last, the memory goes back to the pool behind the work of every stream that used it.
func (b *buffer) release() error {
	if b.holds.Add(-1) > 0 || b.bytes == 0 || b.foreign {
		return nil
	}
	d, home := b.device, cmp.Or(b.maker.heir(), b.maker).queue
	d.bytesInUse.Add(-int64(b.bytes))
	b.updateGuests()
	busy := slices.DeleteFunc(b.guests, func(guest *tenancy) bool { return guest.queue == home || d.backend.IsIdle(guest.handle) })
	if len(busy) == 0 {
		return d.backend.Free(home.handle, b.address)
	}
	last := cmp.Or(d.reclaimer.queueFor(d, b.bytes), home)
	for _, t := range append(busy, b.maker.heir()) {
		if t != nil {
			if err := d.order(t.queue, last); err != nil {
				return err
			}
		}
	}
	return d.backend.Free(last.handle, b.address)
}

// reclaimer is a queue on which memory waits for the several streams that are still using it,
// so that none of those has to wait for another.
type reclaimer struct {
	mu      sync.Mutex
	queue   *queue
	waiting int // bytes
}

// queueFor returns the queue, or nil if too much is waiting there. Otherwise a loop that runs
// ahead of the device, passing matrices from stream to stream, would fill all its memory.
func (r *reclaimer) queueFor(d *Device, bytes int) *queue {
	const share = 8
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.queue == nil {
		q, err := d.newQueue(false)
		if err != nil {
			return nil
		}
		r.queue = q
	}
	if d.backend.IsIdle(r.queue.handle) {
		r.waiting = 0
	} else if r.waiting > d.info.MemoryBytes/share {
		return nil
	}
	r.waiting += bytes
	return r.queue
}
