package pool

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"sync"

	"github.com/ptxla/ptxla/internal/driver"
)

// Allocator takes memory from the system and gives it back, with no regard to streams.
type Allocator interface {
	Allocate(bytes int) (driver.Address, error)
	Release(driver.Address) error
}

// Events tell when a stream has got as far as freeing a block.
type Events interface {
	NewEvent(timed bool) (driver.Event, error)
	DestroyEvent(driver.Event) error
	Record(driver.Stream, driver.Event) error
	IsDone(driver.Event) bool
}

// Blocks is a [Source] made of plain allocations. A freed block serves the same
// stream at once, and another only when the first is done with it.
type Blocks struct {
	allocator Allocator
	events    Events

	mu       sync.Mutex
	all      map[driver.Address]*plainBlock
	idle     map[int][]*plainBlock // by size, oldest first
	reserved int
}

type plainBlock struct {
	block
	stream driver.Stream // that it was last freed on
	freed  driver.Event
}

// NewBlocks returns a source that has taken nothing yet.
func NewBlocks(allocator Allocator, events Events) *Blocks {
	return &Blocks{allocator: allocator, events: events, all: map[driver.Address]*plainBlock{}, idle: map[int][]*plainBlock{}}
}

// sizeClass rounds up by at most an eighth, so that similar sizes share blocks, and
// by at most 2 MiB, so that rounding does not keep a large matrix from fitting.
func sizeClass(bytes int) int {
	step := min(max(256, 1<<bits.Len(uint(bytes))/16), 2<<20)
	return (bytes + step - 1) / step * step
}

// Alloc reuses a block, or else takes a new one.
func (b *Blocks) Alloc(s driver.Stream, bytes int) (driver.Address, error) {
	size := sizeClass(bytes)
	if address, found := b.reuse(s, size); found {
		return address, nil
	}
	freed, err := b.events.NewEvent(false)
	if err != nil {
		return 0, err
	}
	address, err := b.allocator.Allocate(size)
	if err != nil {
		return 0, errors.Join(err, b.events.DestroyEvent(freed))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.all[address], b.reserved = &plainBlock{block: block{address, size}, freed: freed}, b.reserved+size
	return address, nil
}

func (b *Blocks) reuse(s driver.Stream, size int) (_ driver.Address, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	idle := b.idle[size]
	i := slices.IndexFunc(idle, func(block *plainBlock) bool { return block.stream == s })
	if i < 0 {
		i = slices.IndexFunc(idle, func(block *plainBlock) bool { return b.events.IsDone(block.freed) })
	}
	if i < 0 {
		return 0, false
	}
	address := idle[i].address
	b.idle[size] = slices.Delete(idle, i, i+1)
	return address, true
}

// Free keeps the block for reuse.
func (b *Blocks) Free(s driver.Stream, address driver.Address) error {
	b.mu.Lock()
	block := b.all[address]
	b.mu.Unlock()
	if err := b.events.Record(s, block.freed); err != nil { // which waits if the stream's queue is full
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	block.stream, b.idle[block.bytes] = s, append(b.idle[block.bytes], block)
	return nil
}

// Reserved returns the size of all blocks.
func (b *Blocks) Reserved() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reserved
}

// Trim releases idle blocks. That may wait for the whole device, so it holds no lock meanwhile.
func (b *Blocks) Trim(keep int) (err error) {
	var released []*plainBlock
	b.mu.Lock()
	for size, idle := range b.idle {
		b.idle[size] = slices.DeleteFunc(idle, func(block *plainBlock) bool {
			if b.reserved <= keep || !b.events.IsDone(block.freed) {
				return false
			}
			delete(b.all, block.address)
			released, b.reserved = append(released, block), b.reserved-size
			return true
		})
	}
	b.mu.Unlock()
	for _, block := range released {
		err = cmp.Or(err, b.allocator.Release(block.address), b.events.DestroyEvent(block.freed))
	}
	return err
}
