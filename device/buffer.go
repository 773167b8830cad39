package device

import (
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
	address driver.Address
	bytes   int
	foreign bool // someone else frees it
	freed   atomic.Bool

	scope      atomic.Pointer[scope] // that will free it, if any; changed under the device's scopesMu
	scopeIndex int

	mu     sync.Mutex
	users  int        // calls that are queueing work on it: a Free meanwhile is left to the last
	visits []*tenancy // the latest on each queue that has used it, starting with the one that allocated it
}

func (s *Stream) allocate(bytes int) (*buffer, error) {
	d := s.device
	b := &buffer{device: d, bytes: bytes, visits: []*tenancy{s.tenancy}}
	var err error
	if bytes > d.info.MemoryBytes {
		err = ErrOutOfMemory
	} else if bytes > 0 {
		b.address, err = d.backend.Alloc(s.handle, bytes)
	}
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes, with %d of %d in use: %w", bytes, d.bytesInUse.Load(), d.info.MemoryBytes, err)
	}
	d.bytesInUse.Add(int64(bytes))
	return b, nil
}

// acquire readies b for work on s. Unless it fails, release must follow once that is queued.
func (b *buffer) acquire(s *Stream) error {
	if b.device != s.device {
		return bad.Argument("the matrix is on another device than the stream")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.freed.Load() {
		return ErrFreed
	}
	if c := s.capture.Load(); c != nil {
		if c.hold(b) {
			b.users++
		}
	} else if err := b.share(s); err != nil {
		return err
	}
	b.users++
	return nil
}

// share notes that s uses b, and orders its first use after the work of the queue that made b. b is locked.
func (b *buffer) share(s *Stream) error {
	switch i := slices.IndexFunc(b.visits, func(v *tenancy) bool { return v.queue == s.queue }); {
	case i < 0:
		b.visits = append(b.visits, s.tenancy)
	case b.visits[i] == s.tenancy:
		return nil
	default:
		b.visits[i] = s.tenancy
	}
	return b.device.order(b.visits[0].queue, s.queue)
}

func (b *buffer) release() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.users--
	return b.returnIfUnused()
}

func (b *buffer) free() error {
	b.setScope(nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.freed.Swap(true) {
		return nil
	}
	return b.returnIfUnused()
}

// returnIfUnused gives freed memory back to the pool, after the work of every stream that used it.
func (b *buffer) returnIfUnused() error {
	if !b.freed.Load() || b.users > 0 || b.bytes == 0 || b.foreign {
		return nil
	}
	owner := b.visits[0].queue
	for _, v := range b.visits[1:] {
		if err := b.device.order(v.queue, owner); err != nil {
			return err
		}
	}
	b.device.bytesInUse.Add(-int64(b.bytes))
	return b.device.backend.Free(owner.handle, b.address)
}
