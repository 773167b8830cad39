package device

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ptxla/ptxla/internal/driver"
)

// buffer is an allocation, which any number of views share.
type buffer struct {
	device  *Device
	address driver.Address
	bytes   int
	freed   atomic.Bool

	mu     sync.Mutex
	users  int      // calls that are queueing work on it: a Free meanwhile is left to the last
	queues []*queue // that have used it, starting with the one that allocated it
}

func (s *Stream) allocate(bytes int) (*buffer, error) {
	d := s.device
	b := &buffer{device: d, bytes: bytes, queues: []*queue{s.queue}}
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
		return errors.New("the matrix is on another device than the stream")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.freed.Load() {
		return ErrFreed
	}
	if !slices.Contains(b.queues, s.queue) {
		if err := b.device.order(b.queues[0], s.queue); err != nil {
			return err
		}
		b.queues = append(b.queues, s.queue)
	}
	b.users++
	return nil
}

func (b *buffer) release() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.users--
	return b.returnIfUnused()
}

func (b *buffer) free() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.freed.Swap(true) {
		return nil
	}
	return b.returnIfUnused()
}

// returnIfUnused gives freed memory back to the pool, after the work of every stream that used it.
func (b *buffer) returnIfUnused() error {
	if !b.freed.Load() || b.users > 0 || b.bytes == 0 {
		return nil
	}
	owner := b.queues[0]
	for _, q := range b.queues[1:] {
		if err := b.device.order(q, owner); err != nil {
			return err
		}
	}
	b.device.bytesInUse.Add(-int64(b.bytes))
	return b.device.backend.Free(owner.handle, b.address)
}
